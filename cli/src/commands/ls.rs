use std::path::PathBuf;

use clap::Args;

use crate::arguments::Selection;
use crate::exit::note;
use crate::output::{Layout, Output};

/// List the traces in a lake, oldest first
#[derive(Args)]
#[command(after_help = "Example:\n  xparq ls lake --tag build=1234")]
pub struct Arguments {
    lake: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    selection: Selection,
}

const LISTING: &str = "
    SELECT t.trace_id, name, start_time, (end_ns - begin_ns) / 1e6 AS duration_ms, cpu_count, os_build,
      record_count, events_lost, g.tags
    FROM traces t
    LEFT JOIN (SELECT trace_id, string_agg(key || '=' || value, ', ' ORDER BY key) AS tags FROM tags GROUP BY trace_id) g
      ON g.trace_id = t.trace_id
    ORDER BY start_time, name, t.trace_id";

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let lake = arguments.selection.open_readable(&arguments.lake)?;
    if lake.traces().is_empty() {
        note(format_args!("{} holds no trace", arguments.lake.display()));
    }
    arguments.output.write_rows(lake.query(LISTING)?, &Layout::default())
}
