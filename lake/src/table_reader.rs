//! Reads a trace's tables without a query engine.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray, RecordBatch};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use xparq_schema::{TAGS, Table};

use crate::error::{Error, Result};
use crate::folder::Folder;
use crate::panics::catch_panic;
use crate::row::{Row, RowError};

pub type Tags = BTreeMap<String, String>;

/// Returns what `convert` makes of each row in a file of `table`. If `columns` is empty, all are read. A column
/// that is declared, but that an older xparq did not write, is NULL.
pub(crate) fn read_rows<T>(
    bytes: Bytes,
    file: &Path,
    table: &Table,
    columns: &[&str],
    mut convert: impl FnMut(&Row) -> Result<T, RowError>,
) -> Result<Vec<T>> {
    let declared = table.columns().map(|column| column.name);
    let wanted: Vec<&str> = declared.filter(|name| columns.is_empty() || columns.contains(name)).collect();
    // The Arrow metadata holds every column's description, and takes longer to decode than a small table's rows.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let reader = ParquetRecordBatchReaderBuilder::try_new_with_options(bytes, options).and_then(|builder| {
        let projection = ProjectionMask::columns(builder.parquet_schema(), wanted.iter().copied());
        let row_count = builder.metadata().file_metadata().num_rows();
        builder.with_projection(projection).with_batch_size(row_count.clamp(1, 8192) as usize).build()
    });
    let mut reader = reader.map_err(|cause| Error::damaged(file, cause))?;
    let mut rows = Vec::new();
    // Parquet's decoders can panic on a damaged page.
    while let Some(batch) = catch_panic(|| reader.next()).ok_or_else(|| Error::damaged(file, "a page is damaged"))? {
        let complete = batch.and_then(|batch| {
            let nulls = || Arc::new(NullArray::new(batch.num_rows())) as ArrayRef;
            let column = |name: &str| batch.column_by_name(name).cloned().unwrap_or_else(nulls);
            RecordBatch::try_from_iter_with_nullable(wanted.iter().map(|name| (name, column(name), true)))
        });
        for row in Row::all_in(complete.map_err(|cause| Error::damaged(file, cause))?) {
            rows.push(convert(&row).map_err(|cause| Error::damaged(file, cause))?);
        }
    }
    Ok(rows)
}

pub(crate) fn tag_of(row: &Row) -> Result<(String, String), RowError> {
    Ok((row.get("key")?, row.get("value")?))
}

impl Folder {
    pub fn tags(&self) -> Result<Tags> {
        Ok(self.rows(&TAGS, &["key", "value"], tag_of)?.into_iter().collect())
    }

    /// Returns what `convert` makes of each row of one of this trace's tables. If `columns` is empty, all are read.
    pub fn rows<T>(
        &self,
        table: &Table,
        columns: &[&str],
        convert: impl FnMut(&Row) -> Result<T, RowError>,
    ) -> Result<Vec<T>> {
        let file = self.file(&table.file_name());
        let bytes = self.read(&table.file_name())?.ok_or_else(|| Error::damaged(&file, "it is missing"))?;
        read_rows(bytes, &file, table, columns, convert)
    }
}
