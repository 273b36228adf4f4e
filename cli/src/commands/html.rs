use std::path::PathBuf;

use anyhow::bail;
use clap::Args;
use xparq_queries::CompareOptions;

use super::compare::Sides;
use crate::exit::{Usage, note};
use crate::html::{comparison_page, trace_page, trends_page, write_page};
use crate::output::write_to;
use crate::source::SourceOptions;

/// Write one page that opens offline: of a trace, of the trends of several, or of a comparison
#[derive(Args)]
#[command(after_help = "Example:\n  xparq html lake --last 1 -o trace.html")]
pub struct Arguments {
    /// A lake, or a trace file
    source: PathBuf,
    /// The page's file
    #[arg(short, long = "output", value_name = "FILE")]
    output_file: PathBuf,
    /// For several traces: the tag along which trends run [default: build, or else each trace]
    #[arg(long, value_name = "TAG", conflicts_with = "base")]
    across: Option<String>,
    #[command(flatten, next_help_heading = "Comparisons, and filters for them and for trends")]
    sides: Sides,
    #[command(flatten)]
    options: SourceOptions,
}

pub fn run(Arguments { source: path, output_file, across, sides, options }: Arguments) -> anyhow::Result<()> {
    let CompareOptions { report: filters, within, .. } = sides.options()?;
    let page = if sides.base.is_empty() {
        let source = options.open(&path)?;
        let is_filtered = filters.range.is_some() || !filters.processes.is_empty() || !filters.threads.is_empty();
        match (source.lake.traces(), across.as_ref().or(within.first())) {
            ([_], None) if is_filtered => {
                bail!(Usage("a trace's page shows all of it; zoom in on the page".to_owned()))
            }
            ([_], None) => trace_page(&source.lake, &path)?,
            _ => trends_page(&source.lake, across.as_deref(), &within, filters)?,
        }
    } else {
        let (source, comparison) = sides.compare(&path, options)?;
        comparison_page(&source.lake, &comparison, &sides.headline(&comparison), &within, filters)?
    };
    write_to(Some(&output_file), |out| write_page(&page, out))?;
    note(format_args!("wrote {}", output_file.display()));
    Ok(())
}
