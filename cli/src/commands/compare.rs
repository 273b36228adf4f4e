use std::path::{Path, PathBuf};

use anyhow::bail;
use clap::Args;
use xparq_engine::{CompareOptions, Comparison, Lake, Verdict};

use crate::arguments::{Filters, parse_tag};
use crate::exit::{Reported, is_closed_pipe, note, say, tell_once, with_flags};
use crate::output::{Output, TableStyle, escape_markdown};
use crate::source::SourceOptions;

/// Numbers for people have this many decimals.
const DECIMALS: u8 = 2;
const TABLE_ROWS: usize = 25;

/// Set two groups of runs side by side, and rank what changed
#[derive(Args)]
#[command(
    after_help = "Exit status with --fail-over: 0 passed, 3 a regression or a broken run, 4 too few runs to tell.\n\nExample:\n  xparq compare lake --base build=1233 --new build=1234 --fail-over 5",
    override_usage = "xparq compare <LAKE> --base <K=V>... --new <K=V>... [OPTIONS]",
    mut_arg("base", |base| base.required(true))
)]
pub struct Arguments {
    lake: PathBuf,
    #[command(flatten)]
    sides: CompareArguments,
    /// At most N rows
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    options: SourceOptions,
}

#[derive(Args)]
pub struct CompareArguments {
    /// A tag of the earlier runs; repeat a key to allow several values
    #[arg(long, value_name = "K=V", value_parser = parse_tag, num_args = 1.., requires = "new")]
    pub base: Vec<(String, String)>,
    /// A tag of the later runs
    #[arg(long, value_name = "K=V", value_parser = parse_tag, num_args = 1.., requires = "base")]
    new: Vec<(String, String)>,
    /// Keep apart the runs that have different values for these tags
    #[arg(long, value_name = "K,K", value_delimiter = ',')]
    within: Vec<String>,
    /// What --fail-over judges: a metric of `xparq report metrics`, or METRIC:ITEM; can be repeated [default: cpu]
    #[arg(long = "metric", value_name = "M", requires = "base")]
    metrics: Vec<String>,
    /// Fail if such a metric is surely worse by more than this
    #[arg(long, value_name = "PERCENT", value_parser = parse_amount, requires = "base")]
    fail_over: Option<f64>,
    /// Its changes up to this size never count: a bare number, in its unit [default: 5 ms, 1 MiB, or 10 of a count]
    #[arg(long, value_name = "AMOUNT", value_parser = parse_amount, requires = "base")]
    floor: Option<f64>,
    /// Regions run from each event or mark of this name
    #[arg(long, value_name = "NAME", requires = "stop")]
    start: Option<String>,
    /// To its stop, which has this name
    #[arg(long, value_name = "NAME", requires = "start")]
    stop: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

fn parse_amount(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
        .ok_or("write a number, 0 or more")
}

impl CompareArguments {
    pub fn options(&self) -> anyhow::Result<CompareOptions> {
        let mut options = CompareOptions::default();
        options.base = self.base.clone();
        options.new = self.new.clone();
        options.within = self.within.iter().map(|key| key.trim().to_owned()).collect();
        // An item's name can have commas.
        let split = |text: &String| {
            if text.contains(':') { vec![text.clone()] } else { text.split(',').map(str::to_owned).collect() }
        };
        options.metrics = self.metrics.iter().flat_map(split).collect();
        options.fail_over_pct = self.fail_over;
        options.floor = self.floor;
        options.report = self.filters.options()?;
        let ends = [("start", &self.start), ("stop", &self.stop)];
        options
            .report
            .parameters
            .extend(ends.into_iter().filter_map(|(flag, name)| Some((flag.to_owned(), name.clone()?))));
        Ok(options)
    }

    pub fn compare(&self, lake: &Path, mut source: SourceOptions) -> anyhow::Result<(Lake, Comparison)> {
        let options = self.options()?;
        source.groups = vec![self.base.clone(), self.new.clone()];
        let lake = source.open(lake)?;
        let comparison = lake.compare(&options)?;
        tell_once(&comparison.warnings);
        Ok((lake, comparison))
    }
}

fn write(mut comparison: Comparison, limit: Option<usize>, output: &Output) -> anyhow::Result<()> {
    let compared = comparison.changes.len();
    comparison.changes.truncate(limit.unwrap_or(usize::MAX));
    if output.is_markdown() {
        comparison
            .changes
            .retain(|change| change.is_chosen || change.verdict < Verdict::TooFewRuns || change.verdict.is_broken());
        let mut lead = format!("**{}**", escape_markdown(&comparison.headline));
        for warning in &comparison.warnings {
            lead += &format!("\n\n> {}", escape_markdown(&with_flags(&warning.message)));
        }
        let shown = comparison.changes.len();
        lead += &format!("\n\nThese are the sure changes and the judged metrics, {shown} of {compared} comparisons.");
        return output.write_markdown(&lead, comparison.rounded_rows(DECIMALS)?);
    }
    let rows = if output.is_table() { comparison.rounded_rows(DECIMALS)? } else { comparison.rows()? };
    output.write(rows, &TableStyle { max_rows: limit.is_none().then_some(TABLE_ROWS), ..TableStyle::default() })
}

pub fn run(Arguments { lake, sides, limit, output, options }: Arguments) -> anyhow::Result<()> {
    let (_, comparison) = sides.compare(&lake, options)?;
    // A reader that stops early must not turn a regression into a pass.
    write(comparison.clone(), limit, &output)
        .or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
    say("result", &comparison.headline);
    match comparison.verdict {
        Verdict::Regression => bail!(Reported::REGRESSION),
        Verdict::TooFewRuns if sides.fail_over.is_some() => bail!(Reported::TOO_FEW_RUNS),
        Verdict::TooFewRuns => note("the medians are shown all the same"),
        _ => {}
    }
    Ok(())
}
