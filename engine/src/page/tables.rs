//! Converts rows to the JSON that a page's scripts read.

use chrono::{DateTime, SecondsFormat};
use serde_json::{Map, Value, json};
use xparq_lake::Row;
use xparq_queries::arrow::datatypes::{DataType, Field};

use crate::error::Result;

/// Rounds to three decimals, so that a time in milliseconds keeps its microseconds. More would only make the page
/// larger.
pub fn rounded(value: f64) -> Value {
    match (value * 1e3).round() / 1e3 {
        whole if whole.fract() == 0.0 && whole.abs() < 1e15 => (whole as i64).into(),
        fraction => fraction.into(),
    }
}

fn cell(row: &Row, field: &Field) -> Result<Value> {
    let column = field.name();
    Ok(match field.data_type() {
        DataType::Boolean => row.optional::<bool>(column)?.into(),
        DataType::Int32 | DataType::Int64 => row.optional::<i64>(column)?.into(),
        DataType::UInt64 => row.optional::<u64>(column)?.into(),
        DataType::Float64 => row.optional(column)?.map(rounded).into(),
        DataType::List(_) => row.optional::<Vec<Option<String>>>(column)?.into(),
        DataType::Timestamp(..) => {
            let time = row.optional(column)?.and_then(DateTime::from_timestamp_micros);
            time.map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true)).into()
        }
        _ => row.optional::<&str>(column)?.into(),
    })
}

/// Converts one row to an object with a key for each column.
pub fn record(row: &Row) -> Result<Map<String, Value>> {
    row.schema().fields().iter().map(|field| Ok((field.name().clone(), cell(row, field)?))).collect()
}

/// Converts rows to a table, without the columns that identify the trace. Returns `None` if there are no rows.
pub fn table(id: &str, title: &str, rows: &[Row]) -> Result<Option<Value>> {
    let Some(first) = rows.first() else { return Ok(None) };
    let fields =
        first.schema().fields().iter().filter(|field| !["trace_id", "trace_name"].contains(&field.name().as_str()));
    let columns: Vec<&String> = fields.clone().map(|field| field.name()).collect();
    let cells = |row: &Row| fields.clone().map(|field| cell(row, field)).collect::<Result<Value>>();
    let rows: Value = rows.iter().map(cells).collect::<Result<_>>()?;
    Ok(Some(json!({ "id": id, "title": title, "columns": columns, "rows": rows })))
}
