//! Runs that did not do their work. They take less time, so their numbers alone would pass.

use super::measurements::Measurements;
use super::sides::Sides;
use super::statistics::Runs;
use super::types::Verdict;
use crate::report::{Metric, TOTAL};

/// Base runs whose numbers of repeats differ by at most this factor follow a script too.
const NEARLY_STEADY: f64 = 1.25;

/// [`Verdict::Missing`] or [`Verdict::Unfinished`], and in how many of the new runs.
pub struct Breakage {
    pub verdict: Verdict,
    pub runs: usize,
    /// No run finishes the region, so no metric of its length has an item that could carry the verdict.
    pub has_no_length: bool,
}

/// How the user came to choose an item.
#[derive(Clone, Copy, PartialEq)]
pub enum Interest {
    /// They named this very item.
    Named,
    /// They chose `elapsed`, which brings the item's metric with it.
    Implied,
    Other,
}

/// The new runs that lack the start or the end of the range, unlike the base runs. `in_range` are those that have both.
pub fn lacking_range(sides: &Sides, in_range: &Sides) -> Option<Breakage> {
    let [base_lacking, runs] = [0, 1].map(|side| sides[side].len() - in_range[side].len());
    let is_broken =
        if base_lacking == 0 { runs > 0 } else { runs > sides[1].len() / 2 && base_lacking <= sides[0].len() / 2 };
    is_broken.then_some(Breakage { verdict: Verdict::Missing, runs, has_no_length: false })
}

/// What the base runs all did with this item, and the new ones did not.
pub fn breakage(
    measured: &Measurements,
    sides: &Sides,
    metric: &Metric,
    item: &str,
    interest: Interest,
) -> Option<Breakage> {
    let is_named = interest == Interest::Named;
    let values = |metric: &str, item: &str| measured.or_zero(sides, metric, item);
    // Processes come and go in the background, so one that was not named must be broken in most runs.
    let is_strict = is_named || matches!(metric.kind, Some("region" | "marks"));
    let most = sides[1].len() / 2 + 1;
    let found = |verdict, runs: usize, is_steady: bool| {
        (runs >= if is_strict && is_steady { 1 } else { most }).then_some(Breakage {
            verdict,
            runs,
            has_no_length: false,
        })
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
    let [base_open, new_open] = values(&format!("{kind}_unfinished"), item);
    let unfinished = new_open.count_where(|count| count > base_open.largest());
    if base.median()? == 0.0 {
        let is_new_hang = metric.name == "region_unfinished" && base_open.largest() == 0.0 && new.largest() == 0.0;
        let hang = found(Verdict::Unfinished, unfinished, false).filter(|_| is_new_hang)?;
        return Some(Breakage { has_no_length: true, ..hang });
    }
    // A mark that is added or renamed changes the pairs, but only a run that stops early has fewer of them.
    if kind == "marks" && interest == Interest::Implied {
        let [base_pairs, new_pairs] = measured.totals(sides, "marks_count");
        if new_pairs.smallest() >= base_pairs.smallest() {
            return None;
        }
    }
    found(Verdict::Unfinished, unfinished, is_steady(&base_open)).or_else(|| match base.smallest() {
        // Where every base run has as many repeats, that number is the test's script.
        always if is_steady(&base) => found(Verdict::Missing, new.count_where(|count| count < always), true),
        0.0 => (new.largest() == 0.0).then(|| Breakage {
            verdict: Verdict::Missing,
            runs: new.count(),
            has_no_length: false,
        }),
        least if base.largest() <= NEARLY_STEADY * least => {
            found(Verdict::Missing, new.count_where(|count| count < least / 2.0), true)
        }
        _ => found(Verdict::Missing, new.count_where(|count| count == 0.0), true),
    })
}
