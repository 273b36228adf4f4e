//! The levels and measures of `report summary`, checked against the table's columns.

use std::collections::BTreeMap;

use minijinja::Value;
use xparq_schema::{Column, ColumnType, TABLES, Table};

use super::ReportOptions;
use crate::error::{Error, Result};
use crate::sql_text::quote_name;

/// Names for `--by` besides the columns: the id that each needs, the table that it leads to, and
/// the value there. `@` stands for the level's own name in the query.
const LOOKED_UP: [(&str, &str, &str, &str); 6] = [
    ("process", "process_key", "process_labels", "coalesce(@_at.process_label, 'Unknown')"),
    ("thread", "thread_key", "thread_labels", "@_at.thread_label"),
    ("module", "frame_id", "frames", "@_at.module"),
    ("function", "frame_id", "frames", "@_at.function"),
    ("stack", "stack_id", "stacks", "@_at.frames"),
    ("ready_stack", "ready_stack_id", "stacks", "@_at.frames"),
];

pub struct Summary {
    pub values: [(&'static str, Value); 4],
    pub columns: Vec<String>,
    /// The column that orders the rows.
    pub weight: String,
    pub table: &'static Table,
}

fn column(table: &Table, name: &str) -> Result<&'static Column> {
    table.columns().find(|column| column.name == name).ok_or_else(|| {
        Error::usage(format!("table {0} has no column '{name}'; `xparq schema {0}` lists them", table.name))
    })
}

fn record<const N: usize>(fields: [(&'static str, Value); N]) -> Value {
    Value::from(BTreeMap::from(fields))
}

impl Summary {
    pub fn new(options: &ReportOptions) -> Result<Self> {
        let parameter = |name: &str| options.parameters.get(name).map_or("", String::as_str);
        let table = xparq_schema::table(parameter("table")).ok_or_else(|| {
            let names: Vec<&str> = TABLES.iter().map(|table| table.name).collect();
            Error::usage(format!("report summary needs --table with one of {}", names.join(", ")))
        })?;
        let filters = [
            ("range", options.range.is_some(), "ts_ns"),
            ("process", !options.processes.is_empty(), "process_name"),
            ("thread", !options.threads.is_empty(), "tid"),
        ];
        if let Some((flag, _, needed)) =
            filters.iter().find(|(_, is_used, needed)| *is_used && column(table, needed).is_err())
        {
            return Err(Error::usage(format!(
                "--{flag} does not apply to table {}, which has no column {needed}",
                table.name
            )));
        }

        let (mut levels, mut measures, mut columns, mut carried) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for name in options.by.iter().filter(|name| !name.starts_with("tag:")) {
            let own = column(table, if name == "file" { "path" } else { name });
            let looked_up = LOOKED_UP.iter().find(|known| known.0 == name && own.is_err());
            let (source, join, value, is_stack) = match looked_up {
                Some(&(_, id, target, value)) => {
                    let key = id.trim_start_matches("ready_");
                    let source = if target == "stacks" { "$stacks" } else { target };
                    let join =
                        format!("{source} @_at ON @_at.trace_id = facts.trace_id AND @_at.{key} = facts.@_source");
                    (column(table, id)?.name, join, value, target == "stacks")
                }
                None => {
                    let own = own?;
                    (own.name, String::new(), "@_source", own.column_type == ColumnType::TextList)
                }
            };
            // These names are the tree's own.
            let shown = if ["path", "count", "trace_id"].contains(&name.as_str()) {
                format!("by_{name}")
            } else {
                name.clone()
            };
            let shown = quote_name(&shown);
            if columns.contains(&shown) {
                return Err(Error::usage(format!("--by names {name} twice")));
            }
            levels.push(record([
                ("name", shown.clone().into()),
                ("source", quote_name(source).into()),
                ("join", join.into()),
                ("value", value.into()),
                ("is_stack", is_stack.into()),
            ]));
            if !is_stack {
                columns.push(shown);
                carried.extend([format!("level_{}", levels.len()), format!("depth_{}", levels.len())]);
            }
        }
        columns.push("count".to_owned());
        let mut weight = None;
        for function in ["sum", "max", "min"] {
            for source in parameter(function).split(',').map(str::trim).filter(|name| !name.is_empty()) {
                if !matches!(column(table, source)?.column_type, ColumnType::Int32 | ColumnType::Int64) {
                    return Err(Error::usage(format!(
                        "--{function} takes columns of numbers, and {source} is not one"
                    )));
                }
                let name = format!("{function}_{source}");
                measures.push(record([
                    ("name", name.clone().into()),
                    ("function", function.into()),
                    ("source", quote_name(source).into()),
                ]));
                weight = weight.or((function == "sum").then(|| name.clone()));
                columns.push(name.clone());
                carried.push(name);
            }
        }
        let values = [
            ("table_name", table.name.into()),
            ("levels", levels.into()),
            ("measures", measures.into()),
            ("carried", carried.into()),
        ];
        Ok(Self { values, columns, weight: weight.unwrap_or_else(|| "count".to_owned()), table })
    }
}
