use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::bail;
use clap::Args;
use indicatif::HumanCount;

use crate::arguments::{Selection, Symbols};
use crate::exit::{note, say, sum_up, warn};
use crate::progress::Progress;

/// Add function names to traces in a lake; it needs no .etl file, and no name is lost
#[derive(Args)]
#[command(after_help = "Example:\n  xparq symbolize lake --symbols pdbs")]
pub struct Arguments {
    lake: PathBuf,
    #[command(flatten)]
    symbols: Symbols,
    /// Threads to use [default: one for each CPU]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Where downloads and expanded PDBs go meanwhile
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let mut options = arguments.symbols.options();
    (options.threads, options.temp_dir) = (arguments.threads.map(NonZeroUsize::get), arguments.temp_dir.clone());
    let lake = arguments.selection.open_readable(&arguments.lake)?;
    let folders: Vec<PathBuf> = lake.traces().iter().map(|trace| trace.folder.clone()).collect();
    if folders.is_empty() {
        bail!("{}: holds no ingested trace", arguments.lake.display());
    } else if options.symbols.is_none() {
        warn("there is no symbol path; give --symbols, or set _NT_SYMBOL_PATH");
    }
    let (progress, mut failed, mut lacks_names) = (Progress::new(true), 0, false);
    xparq_ingest::symbolize(&folders, &options, &progress, &mut |result| {
        progress.suspend(|| match result {
            Ok(trace) => {
                let [named, frames, added] =
                    [trace.named, trace.frames, trace.named - trace.named_before].map(|count| HumanCount(count as u64));
                say(
                    "symbolized",
                    format_args!("{}: {named} of {frames} frames have names, {added} of them new", trace.name),
                );
                trace
                    .diagnostics
                    .iter()
                    .for_each(|diagnostic| warn(format_args!("{}: {}", trace.name, diagnostic.message)));
                lacks_names |= trace.named < trace.frames;
            }
            Err(error) => {
                say("error", error);
                failed += 1;
            }
        });
    });
    drop(progress);
    if lacks_names {
        note("`xparq report symbols LAKE` says why names are missing");
    }
    sum_up(failed, folders.len())
}
