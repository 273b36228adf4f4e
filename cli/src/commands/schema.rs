use std::sync::Arc;

use anyhow::bail;
use clap::Args;
use xparq_queries::arrow::array::{ArrayRef, RecordBatch, StringArray};
use xparq_queries::{Lake, LakeOptions, views};
use xparq_schema::{TABLES, Table};

use crate::exit::{Usage, say};
use crate::output::{Layout, Output};

/// List the tables and views, or describe one's columns
#[derive(Args)]
#[command(after_help = "Example:\n  xparq schema cswitch")]
pub struct Arguments {
    table: Option<String>,
    #[command(flatten)]
    output: Output,
}

fn texts<'a>(values: impl Iterator<Item = Option<&'a str>>) -> ArrayRef {
    Arc::new(values.collect::<StringArray>())
}

fn overview(wanted: Option<&str>) -> anyhow::Result<RecordBatch> {
    let tables = TABLES.iter().map(|table| (table.name, "table", table.meaning.to_owned()));
    let all: Vec<_> = tables.chain(views().map(|view| (view.name, "view", view.meaning))).collect();
    let rows: Vec<_> = all.iter().filter(|row| wanted.is_none_or(|name| name == row.0)).collect();
    if let Some(name) = wanted.filter(|_| rows.is_empty()) {
        let names: Vec<&str> = all.iter().map(|row| row.0).collect();
        bail!(Usage(format!("there is no table '{name}'; the tables and views are {}", names.join(", "))));
    }
    Ok(RecordBatch::try_from_iter([
        ("table", texts(rows.iter().map(|row| Some(row.0)))),
        ("kind", texts(rows.iter().map(|row| Some(row.1)))),
        ("meaning", texts(rows.iter().map(|row| Some(row.2.as_str())))),
    ])?)
}

fn columns(table: &Table) -> anyhow::Result<RecordBatch> {
    Ok(RecordBatch::try_from_iter([
        ("column", texts(table.columns().map(|column| Some(column.name)))),
        ("type", texts(table.columns().map(|column| Some(column.column_type.sql_name())))),
        ("unit", texts(table.columns().map(|column| column.unit()))),
        ("meaning", texts(table.columns().map(|column| Some(column.meaning)))),
    ])?)
}

pub fn describe(name: Option<&str>, output: &Output) -> anyhow::Result<()> {
    let batch = name.and_then(xparq_schema::table).map_or_else(|| overview(name), columns)?;
    output.write(batch.schema(), std::iter::once(Ok(batch)), &Layout::default())?;
    if let Some(view) = views().find(|view| Some(view.name) == name) {
        let empty = tempfile::tempdir()?;
        let schema =
            Lake::open(empty.path(), &LakeOptions::default())?.query(&format!("SELECT * FROM {}", view.name))?.schema();
        say("columns", schema.fields().iter().map(|field| field.name().as_str()).collect::<Vec<_>>().join(", "));
    }
    Ok(())
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    describe(arguments.table.as_deref(), &arguments.output)
}
