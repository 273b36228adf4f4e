use std::path::PathBuf;

use anyhow::bail;
use clap::Args;
use xparq_engine::CompareOptions;

use super::compare::ComparisonFlags;
use crate::exit::{UsageError, note, print_warnings};
use crate::output::write_to;
use crate::source::SourceOptions;

/// Write a self-contained HTML page that shows one trace, trends over several traces, or a comparison
#[derive(Args)]
#[command(after_help = "Example:\n  xparq html lake --last 1 -o trace.html")]
pub struct HtmlArguments {
    /// A lake, or a trace file
    source: PathBuf,
    /// Write the page to this file
    #[arg(short, long = "output", value_name = "FILE")]
    output_file: PathBuf,
    /// The tag whose values form the x-axis of the trends [default: build, or else one step for each trace]
    #[arg(long, value_name = "TAG", conflicts_with = "base")]
    across: Option<String>,
    #[command(flatten, next_help_heading = "Comparisons, and filters for them and for trends")]
    sides: ComparisonFlags,
    #[command(flatten)]
    options: SourceOptions,
}

pub fn run(HtmlArguments { source: path, output_file, across, sides, options }: HtmlArguments) -> anyhow::Result<()> {
    let CompareOptions { report: filters, within, .. } = sides.options()?;
    let page = if sides.base.is_empty() {
        let lake = options.open(&path)?;
        if lake.traces().len() > 1 || across.is_some() || !within.is_empty() {
            lake.trends_page(across.as_deref(), &within, &filters)?
        } else if filters.is_filtered() {
            bail!(UsageError("the page of a single trace cannot be filtered; zoom in on the page instead".to_owned()))
        } else {
            lake.trace_page()?
        }
    } else {
        let (lake, comparison) = sides.compare(&path, options)?;
        lake.comparison_page(&comparison)?
    };
    print_warnings(&page.warnings);
    write_to(Some(&output_file), |out| Ok(out.write_all(page.html.as_bytes())?))?;
    note(format_args!("wrote {}", output_file.display()));
    Ok(())
}
