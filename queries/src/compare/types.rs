//! What a comparison takes and gives.

use xparq_lake::Warning;

use crate::report::ReportOptions;

/// What to compare. Start from the default and set what you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompareOptions {
    /// A side's traces have each key, with one of the values given for it.
    pub base: Vec<(String, String)>,
    pub new: Vec<(String, String)>,
    /// Traces are compared only with those that have the same values for these tags.
    pub within: Vec<String>,
    /// The metrics that can fail it, each `NAME` or `NAME:ITEM`; by default `cpu`. `elapsed` brings `marks`, `region` and
    /// `lifetime` with it, where the runs have them.
    pub metrics: Vec<String>,
    pub fail_over_pct: Option<f64>,
    /// Smaller changes do not count. It is in the unit of each of `metrics`.
    pub floor: Option<f64>,
    /// The range, the filters and the options of `report metrics`.
    pub report: ReportOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Verdict {
    /// Surely worse, by more than the threshold and the floor.
    Regression,
    Worse,
    Better,
    TooFewRuns,
    NoClearChange,
    /// New runs lack the item, or some of the repeats that every base run has.
    Missing,
    /// New runs start it more often than they finish it, unlike the base runs.
    Unfinished,
}

impl Verdict {
    /// The new runs did not do the work, so their numbers say nothing of its speed.
    pub fn is_broken(self) -> bool {
        matches!(self, Self::Missing | Self::Unfinished)
    }
}

/// One item of one metric.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// The values of [`CompareOptions::within`], as in `test=open, machine=a`.
    pub within: String,
    pub metric: &'static str,
    pub item: String,
    pub unit: &'static str,
    pub base_runs: usize,
    pub new_runs: usize,
    pub base_median: Option<f64>,
    pub new_median: Option<f64>,
    /// Where the true change lies, with all comparisons made allowed for.
    pub interval: Option<(f64, f64)>,
    pub verdict: Verdict,
    /// It is among [`CompareOptions::metrics`].
    pub is_chosen: bool,
}

impl Change {
    pub fn change(&self) -> Option<f64> {
        Some(self.new_median? - self.base_median?)
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// Sure changes come first, and among them what explains most.
    pub changes: Vec<Change>,
    /// [`Verdict::Regression`], [`Verdict::TooFewRuns`] or [`Verdict::NoClearChange`], for the chosen metrics.
    /// A chosen item that is missing or unfinished counts as a regression.
    pub verdict: Verdict,
    /// The chosen metrics and items that the runs have, as in [`CompareOptions::metrics`].
    pub judged: Vec<String>,
    pub warnings: Vec<String>,
    #[doc(hidden)]
    pub typed_warnings: Vec<Warning>,
    /// The ids of each side's traces.
    pub base: Vec<String>,
    pub new: Vec<String>,
}
