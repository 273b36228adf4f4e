use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::bail;
use clap::Args;
use xparq_queries::arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use xparq_queries::{Change, CompareOptions, Comparison, Verdict};

use crate::arguments::{Filters, parse_tag};
use crate::exit::{Reported, is_closed_pipe, note, say, warn};
use crate::output::{Layout, Output, escape_markdown};
use crate::source::{Source, SourceOptions};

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
    sides: Sides,
    /// At most N rows
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    options: SourceOptions,
}

#[derive(Args)]
pub struct Sides {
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

impl Sides {
    pub fn options(&self) -> anyhow::Result<CompareOptions> {
        let mut options = CompareOptions::default();
        (options.base, options.new) = (self.base.clone(), self.new.clone());
        options.within = self.within.iter().map(|key| key.trim().to_owned()).collect();
        // An item's name can have commas.
        let split = |text: &String| {
            if text.contains(':') { vec![text.clone()] } else { text.split(',').map(str::to_owned).collect() }
        };
        options.metrics = self.metrics.iter().flat_map(split).collect();
        (options.fail_over_pct, options.floor, options.report) = (self.fail_over, self.floor, self.filters.options()?);
        let ends = [("start", &self.start), ("stop", &self.stop)];
        options
            .report
            .parameters
            .extend(ends.into_iter().filter_map(|(flag, name)| Some((flag.to_owned(), name.clone()?))));
        Ok(options)
    }

    pub fn compare(&self, lake: &Path, mut source: SourceOptions) -> anyhow::Result<(Source, Comparison)> {
        let options = self.options()?;
        source.groups = vec![self.base.clone(), self.new.clone()];
        let source = source.open(lake)?;
        let comparison = Comparison::of(&source.lake, &options)?;
        comparison.warnings.iter().for_each(warn);
        Ok((source, comparison))
    }

    /// The result in a sentence.
    pub fn headline(&self, comparison: &Comparison) -> String {
        let side = |tags: &[(String, String)], runs: usize| {
            format!(
                "{} ({runs} run{})",
                tags.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" "),
                if runs == 1 { "" } else { "s" }
            )
        };
        let sides =
            format!("{} against {}", side(&self.new, comparison.new.len()), side(&self.base, comparison.base.len()));
        let first = |wanted: &[Verdict]| {
            comparison.changes.iter().find(|change| wanted.contains(&change.verdict)).map(describe)
        };
        let broken = comparison.changes.iter().find(|change| change.is_chosen && change.verdict.is_broken());
        let finding = match (
            comparison.verdict,
            first(&[Verdict::Regression]),
            first(&[Verdict::Regression, Verdict::Worse, Verdict::Better]),
        ) {
            (_, Some(failed), Some(largest)) if failed != largest => {
                format!("Regression in {sides}: {failed}. What explains most: {largest}.")
            }
            (_, Some(failed), _) => format!("Regression in {sides}: {failed}."),
            (Verdict::TooFewRuns, ..) => format!("Too few runs to tell for {sides}."),
            (_, _, Some(largest)) if self.fail_over.is_some() => {
                format!("No regression over the threshold in {sides}. The largest sure change: {largest}.")
            }
            (_, _, Some(largest)) => format!("In {sides}, the largest sure change: {largest}."),
            _ => format!("No clear change in {sides}."),
        };
        let unjudged = comparison.changes.iter().find(|change| change.verdict.is_broken());
        let finding = match (broken, unjudged) {
            (Some(broken), _) => format!("Broken runs in {sides}: {}.", describe(broken)),
            (None, Some(broken)) => format!("{finding} Runs may be broken, since {}.", describe(broken)),
            (None, None) => finding,
        };
        if self.fail_over.is_none() || comparison.judged.is_empty() {
            return finding;
        }
        format!("{finding} Judged: {}.", comparison.judged.join(", "))
    }
}

fn change_pct(change: &Change) -> Option<f64> {
    Some(100.0 * change.change()? / change.base_median.filter(|&base| base != 0.0)?)
}

fn verdict_text(change: &Change) -> &str {
    match change.verdict {
        Verdict::Regression => "regression",
        Verdict::Worse => "worse",
        Verdict::Better => "better",
        Verdict::TooFewRuns => "too few runs",
        Verdict::Missing => "missing",
        Verdict::Unfinished => "unfinished",
        _ => "no clear change",
    }
}

fn describe(change: &Change) -> String {
    let share = change_pct(change).map(|pct| format!(" ({pct:+.1}%)")).unwrap_or_default();
    let place = if change.within.is_empty() { String::new() } else { format!(" for {}", change.within) };
    if change.verdict.is_broken() {
        return format!("{} {} is {}{place}", change.metric, change.item, verdict_text(change));
    }
    format!(
        "{} {} {:+.1} {}{share}{place}",
        change.metric,
        change.item,
        change.change().unwrap_or_default(),
        change.unit
    )
}

/// `decimals` rounds the numbers, for people.
pub fn batch(changes: &[&Change], decimals: Option<i32>) -> anyhow::Result<RecordBatch> {
    let texts = |text: fn(&Change) -> &str| -> ArrayRef {
        Arc::new(StringArray::from_iter_values(changes.iter().map(|change| text(change))))
    };
    let round = |value: f64| {
        decimals.map_or(value, |decimals| (value * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals) + 0.0)
    };
    let numbers = |number: fn(&Change) -> Option<f64>| -> ArrayRef {
        Arc::new(changes.iter().map(|change| number(change).map(round)).collect::<Float64Array>())
    };
    let counts = |count: fn(&Change) -> usize| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(changes.iter().map(|change| count(change) as i64)))
    };
    let has_groups = changes.iter().any(|change| !change.within.is_empty());
    let columns = [
        ("verdict", texts(verdict_text)),
        ("within", texts(|change| &change.within)),
        ("metric", texts(|change| change.metric)),
        ("item", texts(|change| &change.item)),
        ("unit", texts(|change| change.unit)),
        ("base_median", numbers(|change| change.base_median)),
        ("new_median", numbers(|change| change.new_median)),
        ("change", numbers(Change::change)),
        ("change_pct", numbers(change_pct)),
        ("change_low", numbers(|change| Some(change.interval?.0))),
        ("change_high", numbers(|change| Some(change.interval?.1))),
        ("base_runs", counts(|change| change.base_runs)),
        ("new_runs", counts(|change| change.new_runs)),
    ];
    let is_shown = |column: &(&str, ArrayRef)| column.0 != "within" || has_groups || decimals.is_none();
    Ok(RecordBatch::try_from_iter_with_nullable(
        columns.into_iter().filter(is_shown).map(|(name, array)| (name, array, true)),
    )?)
}

fn write(comparison: &Comparison, headline: &str, limit: Option<usize>, output: &Output) -> anyhow::Result<()> {
    let all = comparison.changes.iter().take(limit.unwrap_or(usize::MAX));
    if output.is_markdown() {
        let is_news =
            |change: &&Change| change.is_chosen || change.verdict < Verdict::TooFewRuns || change.verdict.is_broken();
        let shown: Vec<&Change> = all.filter(is_news).collect();
        let mut paragraph = format!("**{}**", escape_markdown(headline));
        comparison.warnings.iter().for_each(|warning| paragraph += &format!("\n\n> {}", escape_markdown(warning)));
        paragraph += &format!(
            "\n\nThese are the sure changes and the judged metrics, {} of {} comparisons.",
            shown.len(),
            comparison.changes.len()
        );
        return output.write_markdown(&paragraph, batch(&shown, Some(2))?);
    }
    let batch = batch(&all.collect::<Vec<_>>(), output.is_table().then_some(2))?;
    let layout = Layout { most_rows: limit.is_none().then_some(TABLE_ROWS), ..Layout::default() };
    output.write(batch.schema(), std::iter::once(Ok(batch)), &layout)
}

pub fn run(Arguments { lake, sides, limit, output, options }: Arguments) -> anyhow::Result<()> {
    let (_, comparison) = sides.compare(&lake, options)?;
    let headline = sides.headline(&comparison);
    // A reader that stops early must not turn a regression into a pass.
    write(&comparison, &headline, limit, &output)
        .or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
    say("result", headline);
    match comparison.verdict {
        Verdict::Regression => bail!(Reported::REGRESSION),
        Verdict::TooFewRuns if sides.fail_over.is_some() => bail!(Reported::TOO_FEW_RUNS),
        Verdict::TooFewRuns => note("the medians are shown all the same"),
        _ => {}
    }
    Ok(())
}
