use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::bail;
use clap::{Args, ValueEnum};

use crate::arguments::Filters;
use crate::exit::{Usage, warn};
use crate::export::{Profile, folded, perfetto, pprof};
use crate::output::write_to;
use crate::source::SourceOptions;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// Stacks as text, for flame graph tools and speedscope
    Folded,
    /// A profile for pprof
    Pprof,
    /// Each CPU's scheduling, wake-ups, disk I/O and marks, for the Perfetto UI
    Perfetto,
}

/// Write a file for another viewer
#[derive(Args)]
#[command(after_help = "Example:\n  xparq export folded lake --last 1 -o stacks.txt")]
pub struct Arguments {
    format: Format,
    /// A lake, or a trace file
    source: PathBuf,
    /// Write to this file, not to standard output
    #[arg(short, long = "output", value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// folded, pprof: the stacks on which threads waited, in place of the samples
    #[arg(long)]
    waits: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    options: SourceOptions,
}

pub fn run(Arguments { format, source, output_file, waits, filters, mut options }: Arguments) -> anyhow::Result<()> {
    let filters = filters.options()?;
    if format != Format::Folded && output_file.is_none() && std::io::stdout().is_terminal() {
        bail!(Usage("this format is binary; name a file with -o".to_owned()));
    } else if format == Format::Perfetto {
        if waits
            || filters.range.is_some()
            || !filters.processes.is_empty()
            || !filters.threads.is_empty()
            || options.cluster.is_some()
        {
            bail!(Usage("a Perfetto trace is of the whole machine, and takes no --waits, --range, --process, --thread or --cluster".to_owned()));
        }
        options.keeps_row_order = true;
        return write_to(output_file.as_deref(), |out| perfetto::write(&options.open(&source)?.lake, out));
    }
    let source = options.open(&source)?;
    let profile = Profile::of(&source.lake, filters, waits)?;
    profile.report.warnings.iter().for_each(warn);
    let mut stacks = profile.stacks()?.peekable();
    if stacks.peek().is_none() {
        warn("no stack matches the filters");
    }
    let write = if format == Format::Folded { folded::write } else { pprof::write };
    write_to(output_file.as_deref(), |out| write(stacks, waits, out))
}
