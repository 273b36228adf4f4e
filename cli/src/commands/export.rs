use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::bail;
use clap::{Args, ValueEnum};
use xparq_engine::{ExportFormat, StackSource};

use crate::arguments::Filters;
use crate::exit::{UsageError, print_warnings};
use crate::output::write_to;
use crate::source::SourceOptions;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Viewer {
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
pub struct ExportArguments {
    format: Viewer,
    /// A lake, or a trace file
    source: PathBuf,
    /// Write to this file, not to standard output
    #[arg(short, long = "output", value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// Export the stacks on which threads waited instead of the CPU samples (folded and pprof only)
    #[arg(long)]
    waits: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    options: SourceOptions,
}

pub fn run(
    ExportArguments { format, source, output_file, waits, filters, options }: ExportArguments,
) -> anyhow::Result<()> {
    let filters = filters.options()?;
    if format != Viewer::Folded && output_file.is_none() && std::io::stdout().is_terminal() {
        bail!(UsageError("this format is binary; name a file with -o".to_owned()));
    }
    let stacks = if waits { StackSource::Waits } else { StackSource::Samples };
    let format = match format {
        Viewer::Folded => ExportFormat::Folded(stacks),
        Viewer::Pprof => ExportFormat::Pprof(stacks),
        Viewer::Perfetto if waits => {
            bail!(UsageError("a Perfetto trace covers the whole machine, and takes no --waits".to_owned()))
        }
        Viewer::Perfetto => ExportFormat::Perfetto,
    };
    let lake = options.open(&source)?;
    write_to(output_file.as_deref(), |out| {
        print_warnings(&lake.export(format, &filters, out)?);
        Ok(())
    })
}
