//! Runs that did not do their work. They take less time, so their numbers alone would pass.

use super::Verdict;
use super::measurements::{Measurements, Metric, TOTAL};
use super::sides::Sides;
use super::statistics::Runs;

/// [`Verdict::Missing`] or [`Verdict::Unfinished`], and in how many of the new runs.
pub struct Breakage {
    pub verdict: Verdict,
    pub runs: usize,
}

/// What the base runs all did with this item, and the new ones did not. `is_named` says that the user asked
/// for this very item.
pub fn breakage(
    measured: &Measurements,
    sides: &Sides,
    metric: Metric,
    item: &str,
    is_named: bool,
) -> Option<Breakage> {
    let values = |metric: &str, item: &str| measured.or_zero(sides, metric, item);
    // Processes come and go in the background, so one that was not named must be broken in most runs.
    let is_strict = is_named || matches!(metric.kind, Some("region" | "marks"));
    let most = sides[1].len() / 2 + 1;
    let found = |verdict, runs: usize, is_steady: bool| {
        (runs >= if is_strict && is_steady { 1 } else { most }).then_some(Breakage { verdict, runs })
    };
    let is_steady = |runs: &Runs| runs.smallest() == runs.largest();

    let Some(kind) = metric.kind else {
        let [base, new] = values(metric.name, item);
        let is_the_test =
            metric.name == "cpu" && base.median() > values(metric.name, TOTAL)[0].median().map(|total| total / 2.0);
        let absent = new.count_where(|value| value == 0.0);
        return found(Verdict::Missing, absent, true)
            .filter(|_| base.smallest() > 0.0 && item != TOTAL && (is_named || is_the_test));
    };
    let [base, new] = values(&format!("{kind}_count"), item);
    base.median().filter(|&median| median > 0.0)?;
    let [base_open, new_open] = values(&format!("{kind}_unfinished"), item);
    let unfinished = new_open.count_where(|count| count > base_open.largest());
    found(Verdict::Unfinished, unfinished, is_steady(&base_open)).or_else(|| match base.smallest() {
        // Where every base run has as many repeats, that number is the test's script.
        always if is_steady(&base) => found(Verdict::Missing, new.count_where(|count| count < always), true),
        0.0 => (new.largest() == 0.0).then(|| Breakage { verdict: Verdict::Missing, runs: new.count() }),
        _ => found(Verdict::Missing, new.count_where(|count| count == 0.0), true),
    })
}
