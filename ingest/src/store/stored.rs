//! Reads back what ingest needs to know about a trace that is in the lake already.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{ArrayRef, RecordBatch};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use xparq_schema::{DIAGNOSTICS, TAGS, TRACES, Table};

use crate::diagnostics::{Diagnostic, Severity};
use crate::error::{InFile, Result};

/// A file as it was when it was ingested.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub path: String,
    pub size: i64,
    pub modified_us: i64,
}

impl Source {
    /// `None` for a pipe and the like, whose size and time say nothing.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some(Self {
            path: std::path::absolute(path).ok()?.into_os_string().into_string().ok()?,
            size: metadata.len().try_into().ok()?,
            modified_us: metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_micros().try_into().ok()?,
        })
    }
}

#[derive(Clone)]
pub struct StoredTrace {
    pub folder: PathBuf,
    pub trace_id: String,
    pub name: String,
    pub format_version: i64,
    pub decoder_version: i64,
    pub record_count: u64,
    pub file_bytes: u64,
    pub source: Option<Source>,
    pub source_traces: usize,
    pub is_merge: bool,
}

impl StoredTrace {
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        if !folder.join(TRACES.file_name()).exists() {
            return Ok(None);
        }
        let source = |row: &Row| {
            Some(Source {
                path: row.text("source_path")?,
                size: row.number("source_size")?,
                modified_us: row.number("source_modified")?,
            })
        };
        let mut traces = read_rows(folder, &TRACES, |row| {
            Some(Self {
                folder: folder.to_owned(),
                trace_id: row.text("trace_id")?,
                name: row.text("name")?,
                format_version: row.number("format_version")?,
                decoder_version: row.number("decoder_version")?,
                record_count: row.number("record_count")? as u64,
                file_bytes: row.number("file_bytes")? as u64,
                source: source(row),
                source_traces: row.number("source_traces").unwrap_or_default() as usize,
                is_merge: row.number("merged_files")? > 1,
            })
        })?;
        Ok(traces.pop())
    }

    pub fn tags(&self) -> Result<BTreeMap<String, String>> {
        Ok(read_rows(&self.folder, &TAGS, |row| Some((row.text("key")?, row.text("value")?)))?.into_iter().collect())
    }

    pub fn diagnostics(&self) -> Result<Vec<Diagnostic>> {
        read_rows(&self.folder, &DIAGNOSTICS, |row| {
            let severity = Severity::from_name(&row.text("severity")?);
            Some(Diagnostic {
                kind: row.text("kind")?,
                severity,
                count: row.number("count")? as u64,
                message: row.text("message")?,
            })
        })
    }
}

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

    pub fn number(&self, name: &str) -> Option<i64> {
        let column = self.column(name)?;
        (column.as_primitive_opt::<Int64Type>().map(|array| array.value(self.index)))
            .or_else(|| Some(column.as_primitive_opt::<Int32Type>()?.value(self.index).into()))
            .or_else(|| Some(column.as_primitive_opt::<TimestampMicrosecondType>()?.value(self.index)))
    }
}

pub fn read_rows<T>(folder: &Path, table: &Table, convert: impl Fn(&Row) -> Option<T>) -> Result<Vec<T>> {
    let path = folder.join(table.file_name());
    let reader =
        ParquetRecordBatchReaderBuilder::try_new(File::open(&path).in_file(&path)?).and_then(|builder| builder.build());
    let mut rows = Vec::new();
    for batch in reader.in_file(&path)? {
        let batch = batch.in_file(&path)?;
        rows.extend((0..batch.num_rows()).filter_map(|index| convert(&Row { batch: &batch, index })));
    }
    Ok(rows)
}
