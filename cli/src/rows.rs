//! A query's rows one by one, with their columns read by name.

use std::rc::Rc;

use anyhow::Result;
use xparq_queries::arrow::array::{ArrayRef, RecordBatch};
use xparq_queries::{Lake, Rows};

use crate::output::{lists, texts};

#[derive(Clone)]
pub struct Row {
    columns: Rc<(RecordBatch, Vec<Vec<Option<String>>>)>,
    index: usize,
}

impl Row {
    pub fn get(&self, name: &str) -> Option<&str> {
        let (batch, columns) = &*self.columns;
        columns[batch.schema_ref().fields().iter().position(|field| field.name() == name)?][self.index].as_deref()
    }

    /// The items of a list, such as a stack; none if it is NULL.
    pub fn list(&self, name: &str) -> Vec<String> {
        let items = |column: &ArrayRef| lists(&column.slice(self.index, 1)).ok()?.pop()?;
        self.columns.0.column_by_name(name).and_then(items).unwrap_or_default()
    }

    /// Empty if unknown.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// For counts and keys, where 0 is none.
    pub fn int(&self, name: &str) -> i64 {
        self.text(name).parse().unwrap_or_default()
    }

    pub fn float(&self, name: &str) -> f64 {
        self.text(name).parse().unwrap_or_default()
    }

    pub fn address(&self, name: &str) -> u64 {
        self.text(name).parse().unwrap_or_default()
    }

    /// A column of nanoseconds or milliseconds, in nanoseconds.
    pub fn ns(&self, name: &str) -> Option<i64> {
        let value = self.get(name)?;
        if name.ends_with("_ms") { Some((value.parse::<f64>().ok()? * 1e6).round() as i64) } else { value.parse().ok() }
    }
}

/// The rows of a query, as they are computed.
pub fn stream<'a>(lake: &'a Lake, sql: &str) -> Result<impl Iterator<Item = Result<Row>> + use<'a>> {
    Ok(one_by_one(lake.query(sql)?))
}

pub fn one_by_one(rows: Rows<'_>) -> impl Iterator<Item = Result<Row>> {
    rows.flat_map(|batch| {
        let rows = || -> Result<Vec<Result<Row>>> {
            let batch = batch?;
            let columns =
                Rc::new((batch.clone(), batch.columns().iter().map(|column| texts(column)).collect::<Result<_, _>>()?));
            Ok((0..batch.num_rows()).map(|index| Ok(Row { columns: columns.clone(), index })).collect())
        };
        rows().unwrap_or_else(|error| vec![Err(error)])
    })
}
