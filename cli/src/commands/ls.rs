use std::path::PathBuf;

use clap::Args;

use crate::arguments::TraceChoice;
use crate::output::{OutputOptions, TableStyle};

/// List the traces in a lake, oldest first
#[derive(Args)]
#[command(after_help = "Example:\n  xparq ls lake --tag build=1234")]
pub struct LsArguments {
    lake: PathBuf,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    traces: TraceChoice,
}

pub fn run(arguments: &LsArguments) -> anyhow::Result<()> {
    let rows = xparq_engine::list_traces(&arguments.lake, &arguments.traces.selection())?;
    arguments.output.write(rows, &TableStyle::default())
}
