//! Reads the small tables without a query engine.

use std::collections::BTreeMap;
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type, TimestampMicrosecondType, UInt64Type};
use arrow_array::{ArrayRef, RecordBatch};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use xparq_schema::{TAGS, Table};

use crate::error::{Error, Result};
use crate::folder::Folder;
use crate::panics::catch_panic;

pub type Tags = BTreeMap<String, String>;

/// A getter gives `None` for NULL, and for a column that an older trace lacks.
pub struct Row<'a> {
    batch: &'a RecordBatch,
    index: usize,
}

impl Row<'_> {
    fn column(&self, name: &str) -> Option<&ArrayRef> {
        self.batch.column_by_name(name).filter(|column| column.is_valid(self.index))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        Some(self.column(name)?.as_string_opt::<i32>()?.value(self.index).to_owned())
    }

    /// An address keeps its bits, and a timestamp gives its microseconds.
    pub fn number(&self, name: &str) -> Option<i64> {
        let column = self.column(name)?;
        (column.as_primitive_opt::<Int64Type>().map(|array| array.value(self.index)))
            .or_else(|| Some(column.as_primitive_opt::<Int32Type>()?.value(self.index).into()))
            .or_else(|| Some(column.as_primitive_opt::<UInt64Type>()?.value(self.index) as i64))
            .or_else(|| Some(column.as_primitive_opt::<TimestampMicrosecondType>()?.value(self.index)))
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        Some(self.column(name)?.as_boolean_opt()?.value(self.index))
    }

    pub fn list(&self, name: &str) -> Option<ArrayRef> {
        Some(self.column(name)?.as_list_opt::<i32>()?.value(self.index))
    }

    /// For a row of `tags`.
    pub fn tag(&self) -> Option<(String, String)> {
        Some((self.text("key")?, self.text("value")?))
    }

    /// What `convert` makes of each row of a Parquet file. With no `columns`, all are read.
    pub fn all_in<T>(
        bytes: Bytes,
        file: &Path,
        columns: &[&str],
        mut convert: impl FnMut(&Row) -> Option<T>,
    ) -> Result<Vec<T>> {
        // The column descriptions there take longer to decode than a small table's rows.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let reader = ParquetRecordBatchReaderBuilder::try_new_with_options(bytes, options).and_then(|builder| {
            let (schema, rows) = (builder.parquet_schema(), builder.metadata().file_metadata().num_rows());
            let named = ProjectionMask::columns(schema, columns.iter().copied());
            let wanted = if columns.is_empty() { ProjectionMask::all() } else { named };
            builder.with_projection(wanted).with_batch_size(rows.clamp(1, 8192) as usize).build()
        });
        let (mut reader, mut rows) = (reader.map_err(|cause| Error::damaged(file, cause))?, Vec::new());
        // Parquet's decoders can panic on a damaged page.
        while let Some(batch) =
            catch_panic(|| reader.next()).ok_or_else(|| Error::damaged(file, "a page is damaged"))?
        {
            let batch = batch.map_err(|cause| Error::damaged(file, cause))?;
            rows.extend((0..batch.num_rows()).filter_map(|index| convert(&Row { batch: &batch, index })));
        }
        Ok(rows)
    }
}

impl Folder {
    pub fn tags(&self) -> Result<Tags> {
        Ok(self.rows(&TAGS, &["key", "value"], |row| row.tag())?.into_iter().collect())
    }

    /// As [`Row::all_in`], for a table of this trace.
    pub fn rows<T>(&self, table: &Table, columns: &[&str], convert: impl FnMut(&Row) -> Option<T>) -> Result<Vec<T>> {
        let (name, file) = (table.file_name(), self.file(&table.file_name()));
        Row::all_in(self.read(&name)?.ok_or_else(|| Error::damaged(&file, "it is missing"))?, &file, columns, convert)
    }
}
