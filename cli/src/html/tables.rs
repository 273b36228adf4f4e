//! Reports as the page's tables, and as rows to work on.

use anyhow::Result;
use serde_json::{Map, Value, json};
use xparq_queries::arrow::array::RecordBatch;
use xparq_queries::arrow::json::WriterBuilder;
use xparq_queries::arrow::json::writer::JsonArray;
use xparq_queries::{Lake, Report, ReportOptions};

/// A row by its columns' names. A missing one reads as null.
pub type Object = Value;

pub fn objects(batches: impl Iterator<Item = Result<RecordBatch>>) -> Result<Vec<Object>> {
    let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, JsonArray>(Vec::new());
    for batch in batches {
        writer.write(&batch?)?;
    }
    writer.finish()?;
    Ok(serde_json::from_slice(&writer.into_inner())?)
}

pub fn query(lake: &Lake, sql: &str) -> Result<Vec<Object>> {
    objects(lake.query(sql)?.map(|batch| Ok(batch?)))
}

pub fn options(by: &str, limit: Option<usize>) -> ReportOptions {
    let mut options = ReportOptions::default();
    (options.by, options.limit) = (by.split_terminator(',').map(str::to_owned).collect(), limit);
    options
}

/// A report's query. `None` if no trace has the events for it.
pub fn bind(lake: &Lake, name: &str, options: &ReportOptions) -> Result<Option<String>> {
    match Report::named(name)?.bind(lake, options) {
        Err(error) if error.lacks_events() => Ok(None),
        bound => Ok(Some(bound?.sql)),
    }
}

/// No rows if no trace has the events for it.
pub fn report(lake: &Lake, name: &str, options: &ReportOptions) -> Result<Vec<Object>> {
    bind(lake, name, options)?.map_or(Ok(Vec::new()), |sql| query(lake, &sql))
}

pub fn number(row: &Object, column: &str) -> f64 {
    row[column].as_f64().unwrap_or_default()
}

pub fn text<'a>(row: &'a Object, column: &str) -> &'a str {
    row[column].as_str().unwrap_or("Unknown")
}

/// As in `app.exe (100)`.
pub fn process_label(row: &Object) -> String {
    format!("{}{}", text(row, "process_name"), row["pid"].as_i64().map(|pid| format!(" ({pid})")).unwrap_or_default())
}

/// As in `app.exe thread 104 (UI)`.
pub fn thread_label(row: &Object) -> String {
    let name = row["thread_name"].as_str().map(|name| format!(" ({name})")).unwrap_or_default();
    format!("{} thread {}{name}", text(row, "process_name"), row["tid"])
}

/// Three decimals are microseconds, and keep the page small.
pub fn rounded(value: f64) -> Value {
    match (value * 1e3).round() / 1e3 {
        whole if whole.fract() == 0.0 && whole.abs() < 1e15 => (whole as i64).into(),
        fraction => fraction.into(),
    }
}

/// Without the columns that name the trace. `None` without rows.
pub fn table(id: &str, title: &str, rows: &[Object]) -> Option<Value> {
    let is_shown = |name: &&String| !["trace_id", "trace_name"].contains(&name.as_str());
    let columns: Vec<&String> = rows.first()?.as_object().map(Map::keys)?.filter(is_shown).collect();
    let cell = |value: &Value| value.as_f64().filter(|_| value.is_f64()).map_or_else(|| value.clone(), rounded);
    let rows: Vec<Vec<Value>> =
        rows.iter().map(|row| columns.iter().map(|column| cell(&row[column])).collect()).collect();
    Some(json!({ "id": id, "title": title, "columns": columns, "rows": rows }))
}
