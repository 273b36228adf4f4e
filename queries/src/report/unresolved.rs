//! How much of the weight has no function name.

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::Float64Type;
use foldhash::HashMap;

use super::{Report, ReportOptions};
use crate::Lake;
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
    let modules = Report::named("symbols")?
        .bind(lake, &ReportOptions { range, processes, threads, ..ReportOptions::default() })?
        .sql;
    let sums = format!(
        "SELECT arrow_cast(trace_id, 'Utf8'), sum(unresolved_ms), sum(weight_ms) FROM (\n{modules}\n) GROUP BY 1 HAVING sum(weight_ms) > 0"
    );
    let (mut by_trace, mut totals) = (HashMap::default(), (0.0, f64::MIN_POSITIVE));
    for batch in lake.query(&sums)? {
        let batch = batch?;
        let [unresolved, weights] = [1, 2].map(|column| batch.column(column).as_primitive::<Float64Type>().values());
        for (id, (unresolved, weight)) in
            batch.column(0).as_string::<i32>().iter().flatten().zip(unresolved.iter().zip(weights))
        {
            by_trace.insert(id.to_owned(), 100.0 * unresolved / weight);
            totals = (totals.0 + unresolved, totals.1 + weight);
        }
    }
    Ok(Unresolved { in_all: 100.0 * totals.0 / totals.1, by_trace })
}

pub fn warning(lake: &Lake, options: &ReportOptions) -> Result<Option<String>> {
    let (share, advice) = (
        unresolved_pct(lake, options)?.in_all,
        "`xparq report symbols` says why, and `xparq symbolize` adds names to a lake",
    );
    Ok((share >= WORTH_A_WARNING_PCT)
        .then(|| format!("{share:.0}% of the weight is unresolved, with no function name; {advice}")))
}
