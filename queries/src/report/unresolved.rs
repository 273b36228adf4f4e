//! How much of the weight has no function name.

use foldhash::HashMap;

use super::{Report, ReportOptions};
use crate::Lake;
use crate::columns::{numbers, texts};
use crate::error::Result;

/// From this share on, a report that shows functions says so.
const WORTH_A_WARNING_PCT: f64 = 10.0;

/// Percentages of the weight, idle time aside.
pub struct Unresolved {
    in_all: f64,
    pub by_trace: HashMap<String, f64>,
}

/// Under the filters of `options`.
pub fn unresolved_pct(lake: &Lake, options: &ReportOptions) -> Result<Unresolved> {
    let ReportOptions { range, processes, threads, .. } = options.clone();
    let filters = ReportOptions { range, processes, threads, ..ReportOptions::default() };
    let mut sums: HashMap<String, (f64, f64)> = HashMap::default();
    for batch in lake.query_report(&Report::named("symbols")?.bind(lake, &filters)?)? {
        let batch = batch?;
        let (unresolved, weights) = (numbers(&batch, "unresolved_ms")?, numbers(&batch, "weight_ms")?);
        for (row, id) in texts(&batch, "trace_id")?.iter().flatten().enumerate() {
            let sum = sums.entry(id.to_owned()).or_default();
            *sum = (sum.0 + unresolved.value(row), sum.1 + weights.value(row));
        }
    }
    sums.retain(|_, (_, weight)| *weight > 0.0);
    let totals = sums.values().fold((0.0, f64::MIN_POSITIVE), |totals, sum| (totals.0 + sum.0, totals.1 + sum.1));
    let share = |(unresolved, weight): (f64, f64)| 100.0 * unresolved / weight;
    Ok(Unresolved { in_all: share(totals), by_trace: sums.into_iter().map(|(id, sum)| (id, share(sum))).collect() })
}

impl Unresolved {
    pub fn warning(&self) -> Option<String> {
        let advice =
            "`xparq report symbols` says why. --symbols gives a trace file its names, and `xparq symbolize` a lake";
        (self.in_all >= WORTH_A_WARNING_PCT)
            .then(|| format!("{:.0}% of the weight is unresolved, with no function name; {advice}", self.in_all))
    }
}
