//! The reports that a page is made of. A page leaves out what its traces have no events for, where a report would fail.

use xparq_lake::{ErrorKind, Row};
use xparq_queries::{BoundReport, ReportOptions};

use crate::error::Result;
use crate::lake::Lake;

/// Turns the error that no trace has the events into `None`.
pub fn if_recorded<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::MissingEvents => Ok(None),
        other => other.map(Some),
    }
}

pub fn rows_if_recorded(lake: &Lake, bound: Result<BoundReport>) -> Result<Vec<Row>> {
    if_recorded(bound)?.map_or(Ok(Vec::new()), |bound| lake.run(&bound)?.into_rows().collect())
}

/// `by` lists the dimensions, separated by commas.
pub fn report(lake: &Lake, name: &str, by: &str, limit: Option<usize>) -> Result<Vec<Row>> {
    let mut options = ReportOptions::default();
    options.limit = limit;
    rows_if_recorded(lake, lake.bind_named(name, by, options))
}

/// The rows of a query over a report. `query` gets the report's SQL in parentheses.
pub fn query_over(lake: &Lake, name: &str, query: impl Fn(String) -> String) -> Result<Vec<Row>> {
    let bound = if_recorded(lake.bind_named(name, "", ReportOptions::default()))?;
    bound.map_or(Ok(Vec::new()), |bound| lake.collect(&query(format!("(\n{}\n)", bound.sql))))
}

/// A number that is about to be summed or ranked. As in SQL's `sum`, NULL adds nothing.
pub fn amount(row: &Row, column: &str) -> Result<f64> {
    Ok(row.optional(column)?.unwrap_or(0.0))
}

pub fn name_in<'a>(row: &'a Row, column: &str) -> Result<&'a str> {
    Ok(row.optional(column)?.unwrap_or("Unknown"))
}

/// Names a row's process, as in `app.exe (100)`.
pub fn process_label(row: &Row) -> Result<String> {
    let pid = row.optional::<i64>("pid")?.map(|pid| format!(" ({pid})"));
    Ok(format!("{}{}", name_in(row, "process_name")?, pid.unwrap_or_default()))
}

/// Names a row's thread, as in `app.exe thread 104 (UI)`.
pub fn thread_label(row: &Row) -> Result<String> {
    let tid = row.optional::<i64>("tid")?.map_or_else(|| "unknown".to_owned(), |tid| tid.to_string());
    let name = row.optional::<&str>("thread_name")?.map(|name| format!(" ({name})"));
    Ok(format!("{} thread {tid}{}", name_in(row, "process_name")?, name.unwrap_or_default()))
}
