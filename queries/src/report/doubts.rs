//! Queries that run before a report, to find what its reader must be warned of.

use super::needs::names;
use super::{Report, ReportOptions};
use crate::columns::{numbers, texts};
use crate::error::Result;
use crate::{Lake, Trace};

/// Each trace's row of one of the queries in `sql/checks`, under the filters of `options`.
fn check<const N: usize>(
    lake: &Lake,
    name: &str,
    options: &ReportOptions,
    columns: [&str; N],
) -> Result<Vec<(String, [f64; N])>> {
    let report = Report::check_named(name)?;
    let mut options = ReportOptions { by: Vec::new(), limit: None, ..options.clone() };
    options.parameters.retain(|name, _| report.options().any(|own| own.name == name));
    let mut rows = Vec::new();
    for batch in lake.query_report(&report.bind(lake, &options)?)? {
        let batch = batch?;
        let columns: Vec<_> = columns.iter().map(|name| numbers(&batch, name)).collect::<Result<_>>()?;
        for (row, id) in texts(&batch, "trace_id")?.iter().flatten().enumerate() {
            rows.push((id.to_owned(), std::array::from_fn(|column| columns[column].value(row))));
        }
    }
    Ok(rows)
}

pub fn truncated_weight(lake: &Lake, options: &ReportOptions) -> Result<Option<String>> {
    let rows = check(lake, "truncated-weight", options, ["truncated_ms", "weight_ms"])?;
    let [truncated_ms, weight_ms] = [0, 1].map(|column| rows.iter().map(|(_, row)| row[column]).sum::<f64>());
    Ok((truncated_ms > 0.0).then(|| {
        format!(
            "{:.*}% of the weight ({truncated_ms:.0} ms) has stacks that Windows cut at its limit of 192 frames; \
             they start with [Truncated], and their outermost callers get none of it",
            if truncated_ms < weight_ms / 100.0 { 2 } else { 0 },
            100.0 * truncated_ms / weight_ms
        )
    }))
}

/// For `--start` and `--stop`.
pub fn region_ends(lake: &Lake, options: &ReportOptions) -> Result<Vec<String>> {
    let rows = check(lake, "region-ends", options, ["starts_left", "stops_left", "series"])?;
    let having = |column: usize, least: f64| -> Option<(f64, String)> {
        let found = rows.iter().filter(|(_, row)| row[column] >= least);
        let traces: Vec<&Trace> =
            lake.traces().iter().filter(|trace| found.clone().any(|(id, _)| *id == trace.id)).collect();
        (!traces.is_empty()).then(|| (found.map(|(_, row)| row[column]).sum(), names(&traces)))
    };
    let [start, stop] = ["start", "stop"].map(|end| &options.parameters[end]);
    let warnings = [
        having(0, 1.0)
            .map(|(count, traces)| format!("left over in {traces}: {count} '{start}' with no '{stop}' afterwards")),
        having(1, 1.0)
            .map(|(count, traces)| format!("left over in {traces}: {count} '{stop}' with no '{start}' before")),
        having(2, 2.0).map(|(_, traces)| {
            format!(
                "several threads of a process log '{start}' in {traces}; each region lasts until the same thread's next"
            )
        }),
    ];
    Ok(warnings.into_iter().flatten().collect())
}
