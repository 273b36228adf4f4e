//! Runs the reports that a page is made of. A report fails if the traces lack its events, but a page just leaves that
//! part out.

use xparq_lake::{ErrorKind, Row};
use xparq_queries::{BoundReport, ReportOptions};

use crate::error::Result;
use crate::lake::Lake;

/// Returns `None` in place of the error that no trace has the needed events.
pub fn if_recorded<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::MissingEvents => Ok(None),
        other => other.map(Some),
    }
}

pub fn rows_if_recorded(lake: &Lake, bound: Result<BoundReport>) -> Result<Vec<Row>> {
    if_recorded(bound)?.map_or(Ok(Vec::new()), |bound| lake.run(&bound)?.into_rows().collect())
}

/// Runs a built-in report, and returns no rows if the traces lack its events. `by` lists the dimensions, separated by
/// commas.
pub fn report(lake: &Lake, name: &str, by: &str, limit: Option<usize>) -> Result<Vec<Row>> {
    let mut options = ReportOptions::default();
    options.limit = limit;
    rows_if_recorded(lake, lake.bind_named(name, by, options))
}

/// Runs a query that has a report as its subquery. `query` builds the SQL from the report's, which it receives in
/// parentheses.
pub fn query_over(lake: &Lake, name: &str, query: impl Fn(String) -> String) -> Result<Vec<Row>> {
    let bound = if_recorded(lake.bind_named(name, "", ReportOptions::default()))?;
    bound.map_or(Ok(Vec::new()), |bound| lake.collect(&query(format!("(\n{}\n)", bound.sql))))
}

/// Reads a number for summing or ranking. NULL counts as 0, so it adds nothing, as in SQL's `sum`.
pub fn float_or_zero(row: &Row, column: &str) -> Result<f64> {
    Ok(row.optional(column)?.unwrap_or(0.0))
}

pub fn name_or_unknown<'a>(row: &'a Row, column: &str) -> Result<&'a str> {
    Ok(row.optional(column)?.unwrap_or("Unknown"))
}

/// Names a row's process, as in `app.exe (100)`.
pub fn process_label(row: &Row) -> Result<String> {
    let pid = row.optional::<i64>("pid")?.map(|pid| format!(" ({pid})"));
    Ok(format!("{}{}", name_or_unknown(row, "process_name")?, pid.unwrap_or_default()))
}

/// Names a row's thread, as in `app.exe thread 104 (UI)`.
pub fn thread_label(row: &Row) -> Result<String> {
    let tid = row.optional::<i64>("tid")?.map_or_else(|| "unknown".to_owned(), |tid| tid.to_string());
    let name = row.optional::<&str>("thread_name")?.map(|name| format!(" ({name})"));
    Ok(format!("{} thread {tid}{}", name_or_unknown(row, "process_name")?, name.unwrap_or_default()))
}
