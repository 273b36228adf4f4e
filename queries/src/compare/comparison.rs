//! Judges each item of each metric, and ranks the changes.

use std::collections::BTreeMap;

use super::breakage::{Breakage, Interest, breakage, lacking_range};
use xparq_lake::{Warning, WarningKind, message};

use super::measurements::Measurements;
use super::measurements::{warn_of_differences, warn_of_empty_filters};
use super::sides::{for_group, groups, sides};
use super::statistics::{Runs, interval};
use super::types::{Change, CompareOptions, Comparison, Verdict};
use crate::error::Result;
use crate::lake::Lake;
use crate::report::{Metric, TOTAL};

/// The chance that identical builds show any change among the metrics that can fail the comparison,
/// and the same again among the others.
const RISK: f64 = 0.02;
/// The runs that a side needs for a change to be sure, and for there surely to be none.
const RUNS_TO_FAIL: usize = 3;
const RUNS_TO_PASS: usize = 5;
const DEFAULT_METRIC: &str = "cpu";
/// A test's own time can be the trace's length, or any of these that it has.
const JUDGED_WITH_ELAPSED: [&str; 3] = ["marks", "region", "lifetime"];

struct Candidate {
    change: Change,
    metric: &'static Metric,
    runs: [Runs; 2],
    floor: f64,
}

impl Candidate {
    fn new(within: &str, metric: &'static Metric, item: &str, runs: [Runs; 2]) -> Self {
        let change = Change {
            within: within.to_owned(),
            metric: metric.name,
            item: item.to_owned(),
            unit: metric.unit,
            base_runs: runs[0].count(),
            new_runs: runs[1].count(),
            base_median: runs[0].median(),
            new_median: runs[1].median(),
            interval: None,
            verdict: Verdict::TooFewRuns,
            is_chosen: false,
        };
        Self { change, metric, runs, floor: default_floor(metric) }
    }
}

fn describe_breakage(Change { metric, item, within, .. }: &Change, broken: &Breakage, new_runs: usize) -> Warning {
    let what = if broken.verdict == Verdict::Missing { "is missing, or has fewer repeats," } else { "does not finish" };
    Warning::new(
        WarningKind::BrokenRun,
        format!("{metric} {item}{} {what} in {} of {new_runs} new runs", for_group(within), broken.runs),
    )
}

impl Comparison {
    pub fn of(lake: &Lake, options: &CompareOptions) -> Result<Self> {
        let chosen = chosen_metrics(options)?;
        let mut warnings = Vec::new();
        let sides = sides(lake, options)?;
        let (groups, lacks_a_side) = groups(&sides, &options.within, &mut warnings)?;
        let measured = Measurements::read(lake, &options.report, &mut warnings)?;
        warn_of_differences(lake, &sides, &measured, options, &mut warnings)?;
        let mut candidates = Vec::new();
        for (within, group) in &groups {
            let in_range =
                group.clone().map(|side| side.into_iter().filter(|run| measured.has(run, "elapsed")).collect());
            let lacking = options.report.range.as_ref().zip(lacking_range(group, &in_range));
            if let Some(((from, until), broken)) = lacking {
                let item = if from == until { format!("range {from}") } else { format!("range {from} {until}") };
                let runs = measured.or_zero(&in_range, "elapsed", TOTAL);
                let mut range = Candidate::new(within, Metric::named("elapsed")?, &item, runs);
                (range.change.is_chosen, range.change.verdict) = (true, broken.verdict);
                warnings.push(describe_breakage(&range.change, &broken, group[1].len()));
                candidates.push(range);
            }
            for (metric, item, runs) in measured.of(group) {
                let mut candidate = Candidate::new(within, metric, item, runs);
                let change = &mut candidate.change;
                let choices: Vec<&JudgedItem> =
                    chosen.iter().filter(|choice| choice.includes(metric.name, item)).collect();
                change.is_chosen = !choices.is_empty();
                candidate.floor = options.floor.filter(|_| change.is_chosen).unwrap_or(candidate.floor);
                let interest = match choices[..] {
                    _ if choices.iter().any(|choice| choice.item.is_some()) => Interest::Named,
                    [only] if only.is_implied => Interest::Implied,
                    // A metric that is not judged should not call broken what a judged one accepts.
                    [] => Interest::Implied,
                    _ => Interest::Other,
                };
                if (metric.kind.is_some() || change.is_chosen)
                    && let Some(broken) = breakage(&measured, &in_range, metric, item, interest)
                {
                    let covers_item =
                        |choice: &JudgedItem| choice.kind == metric.kind && choice.includes(choice.metric, item);
                    change.verdict = broken.verdict;
                    change.is_chosen |= broken.has_no_length && chosen.iter().any(covers_item);
                    if change.is_chosen {
                        warnings.push(describe_breakage(change, &broken, in_range[1].len()));
                    }
                }
                candidates.push(candidate);
            }
        }
        let is_filtered_away = warn_of_empty_filters(&sides, &measured, options, &mut warnings);
        let mut has_too_few = lacks_a_side || is_filtered_away;
        for choice in chosen.iter().filter(|choice| !groups.is_empty() && !choice.is_implied) {
            has_too_few |= warn_of_too_few_runs(choice, groups.keys(), &candidates, &mut warnings);
        }
        let is_there = |choice: &&JudgedItem| {
            candidates.iter().any(|found| choice.includes(found.change.metric, &found.change.item))
        };
        let judged = chosen.iter().filter(is_there).map(JudgedItem::name).collect();
        // What never reaches the floor cannot change by that much, and would only widen the intervals.
        candidates.retain(|Candidate { change, runs, floor, .. }| {
            (change.verdict.is_broken() && (change.is_chosen || change.metric == "region"))
                || runs.iter().any(|side| side.largest() >= *floor)
        });
        judge(&mut candidates, options.fail_over_pct, &mut warnings);
        candidates.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
        let changes: Vec<Change> = candidates.into_iter().map(|candidate| candidate.change).collect();
        let fails = |change: &Change| {
            change.verdict == Verdict::Regression
                || (change.is_chosen && change.verdict.is_broken() && options.fail_over_pct.is_some())
        };
        let verdict = match changes.iter().any(fails) {
            true => Verdict::Regression,
            false if has_too_few => Verdict::TooFewRuns,
            false => Verdict::NoClearChange,
        };
        let [base, new] = sides.map(|side| side.iter().map(|trace| trace.id.clone()).collect());
        Ok(Self {
            changes,
            verdict,
            judged,
            warnings: warnings.iter().map(Warning::to_string).collect(),
            typed_warnings: warnings,
            base,
            new,
        })
    }
}

/// A metric that can fail the comparison, or one item of it.
struct JudgedItem<'a> {
    metric: &'static str,
    /// The metric's [`Metric::kind`].
    kind: Option<&'static str>,
    item: Option<&'a str>,
    /// The user did not name it, so the runs need not have it.
    is_implied: bool,
}

impl JudgedItem<'_> {
    fn name(&self) -> String {
        self.item.map_or(self.metric.to_owned(), |item| format!("{}:{item}", self.metric))
    }

    fn includes(&self, metric: &str, item: &str) -> bool {
        let region_name = item.split_once('/').filter(|_| self.kind == Some("region")).map_or(item, |(_, name)| name);
        let is_meant = |wanted: &str| {
            [item, region_name].iter().any(|name| wanted.eq_ignore_ascii_case(name))
                || format!("{wanted}.exe").eq_ignore_ascii_case(item)
        };
        self.metric == metric && self.item.is_none_or(is_meant)
    }
}

fn chosen_metrics(options: &CompareOptions) -> Result<Vec<JudgedItem<'_>>> {
    let given = options.metrics.iter().map(String::as_str).chain(options.metrics.is_empty().then_some(DEFAULT_METRIC));
    let parts = given.map(|text| text.split_once(':').map_or((text, None), |(name, item)| (name, Some(item))));
    let choice = |(name, item)| {
        let metric = Metric::named(name)?;
        Ok(JudgedItem { metric: metric.name, kind: metric.kind, item, is_implied: false })
    };
    let mut chosen: Vec<JudgedItem> = parts.map(choice).collect::<Result<_>>()?;
    if chosen.iter().any(|choice| choice.metric == "elapsed" && choice.item.is_none()) {
        let implied =
            JUDGED_WITH_ELAPSED.map(|metric| JudgedItem { metric, kind: Some(metric), item: None, is_implied: true });
        let unnamed: Vec<JudgedItem> =
            implied.into_iter().filter(|implied| chosen.iter().all(|choice| choice.metric != implied.metric)).collect();
        chosen.extend(unnamed);
    }
    Ok(chosen)
}

/// Whether any group has too few. One item need not be in every group, as a program is not in every test.
fn warn_of_too_few_runs<'a>(
    choice: &JudgedItem,
    groups: impl Iterator<Item = &'a String>,
    candidates: &[Candidate],
    warnings: &mut Vec<Warning>,
) -> bool {
    let changes = || {
        candidates
            .iter()
            .map(|candidate| &candidate.change)
            .filter(|change| choice.includes(change.metric, &change.item))
    };
    let (before, name) = (warnings.len(), choice.name());
    if choice.item.is_some() && changes().next().is_none() {
        warnings.push(Warning::new(
            WarningKind::NoMatch,
            format!("no run has {name}; `xparq report metrics` lists the items"),
        ));
    }
    for within in groups {
        let runs =
            changes().filter(|change| change.within == *within).map(|change| change.base_runs.min(change.new_runs));
        if let Some(runs @ ..RUNS_TO_PASS) = runs.max().or(choice.item.is_none().then_some(0)) {
            let message = format!(
                "too few runs{}: a side has {runs} with {name}; it takes {RUNS_TO_FAIL} to be sure of a change, and {RUNS_TO_PASS} to pass",
                for_group(within)
            );
            warnings.push(Warning::new(WarningKind::TooFewRuns, message));
        }
    }
    warnings.len() > before
}

/// Bonferroni's rule, with the risk split between the metrics first, so that thousands of functions
/// do not hide a change in a dozen processes.
fn judge(candidates: &mut [Candidate], fail_over_pct: Option<f64>, warnings: &mut Vec<Warning>) {
    let family = |change: &Change| (change.is_chosen, change.metric);
    let mut sizes: BTreeMap<_, f64> = BTreeMap::new();
    candidates.iter().for_each(|candidate| *sizes.entry(family(&candidate.change)).or_default() += 1.0);
    for Candidate { change, runs: [base, new], floor, .. } in candidates {
        if change.verdict.is_broken() {
            continue;
        }
        let families = sizes.keys().filter(|other| other.0 == change.is_chosen).count() as f64;
        change.interval = interval(base, new, RISK / families / sizes[&family(change)])
            .filter(|_| base.count().min(new.count()) >= RUNS_TO_FAIL);
        let limit = fail_over_pct
            .zip(change.base_median)
            .filter(|_| change.is_chosen)
            .map(|(pct, base)| floor.max(base * pct / 100.0));
        change.verdict = match change.interval.zip(change.change()) {
            None => Verdict::TooFewRuns,
            Some(((low, _), _)) if limit.is_some_and(|limit| low > limit) => Verdict::Regression,
            Some(((low, _), size)) if low > 0.0 && size > *floor => Verdict::Worse,
            Some(((_, high), size)) if high < 0.0 && -size > *floor => Verdict::Better,
            Some(_) => Verdict::NoClearChange,
        };
        if change.verdict != Verdict::Regression
            && limit.zip(interval(base, new, 0.05)).is_some_and(|(limit, alone)| alone.0 > limit)
        {
            let what = format!("{} of {}{}", change.metric, change.item, for_group(&change.within));
            let message = message!(
            "{what} looks worse by more than the threshold, but not surely; more runs would tell, "
            "or " ["within"] " if the runs are of several tests or machines"
            );
            warnings.push(Warning::new(WarningKind::TooFewRuns, message));
        }
    }
}

/// Lower is earlier.
fn rank(Candidate { change, metric, .. }: &Candidate) -> (bool, Verdict, bool, bool, f64) {
    let size = change.change().unwrap_or_default().abs() * specificity(metric, &change.item);
    let is_broken = change.verdict.is_broken();
    let sureness = if is_broken { Verdict::Worse } else { change.verdict.max(Verdict::Worse) };
    (!(is_broken && change.is_chosen), sureness, metric.unit != "ms", !metric.is_cause, -size)
}

/// Smaller changes than this do not count, unless the caller sets another floor.
fn default_floor(metric: &Metric) -> f64 {
    match metric.unit {
        "ms" => 5.0,
        "bytes" => f64::from(1 << 20),
        _ => 10.0,
    }
}

/// The factor that puts a function before its module and its process if it holds most of their change.
fn specificity(metric: &Metric, item: &str) -> f64 {
    match item {
        TOTAL => 0.5,
        // The unnamed code of a module says less than the module does, and more than the process.
        _ if item.ends_with("!?") => 1.25,
        _ => metric.specificity,
    }
}
