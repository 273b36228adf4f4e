//! What is known of a trace without a query.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use xparq_schema::{DIAGNOSTICS, EVENT_COUNTS, FORMAT_VERSION, MARKS, TAGS, TRACES, Table};

use crate::error::{Error, Result};

/// A trace in a lake.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trace {
    pub id: String,
    pub name: String,
    pub folder: PathBuf,
    pub tags: BTreeMap<String, String>,
    /// Microseconds since 1970.
    pub start_time_us: Option<i64>,
    pub begin_ns: i64,
    pub end_ns: i64,
    pub cpu_count: i64,
    pub(crate) kernel_flags: Vec<String>,
}

impl Trace {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let version = read_rows(folder, &TRACES, |row| row.number("format_version"))?.pop();
        if let Some(version) = version.filter(|&version| version > FORMAT_VERSION.into()) {
            let advice =
                format!("has lake format {version}, and this xparq reads up to {FORMAT_VERSION}; upgrade xparq");
            return Err(Error::in_file(folder, advice));
        }
        let tags = read_rows(folder, &TAGS, |row| Some((row.text("key")?, row.text("value")?)))?;
        let mut traces = read_rows(folder, &TRACES, |row| {
            Some(Self {
                id: row.text("trace_id")?,
                name: row.text("name")?,
                folder: folder.to_owned(),
                tags: tags.iter().cloned().collect(),
                start_time_us: row.number("start_time"),
                begin_ns: row.number("begin_ns")?,
                end_ns: row.number("end_ns")?,
                cpu_count: row.number("cpu_count")?,
                kernel_flags: row.text("kernel_flags").unwrap_or_default().split('+').map(str::to_owned).collect(),
            })
        })?;
        traces.pop().ok_or_else(|| damaged(&folder.join(TRACES.file_name()), "it describes no trace"))
    }

    /// What is missing from this trace: lost events, and damage.
    pub fn losses(&self) -> Result<Vec<String>> {
        self.diagnostics(&["loss"])
    }

    /// What is missing or uncertain, for every report on it to repeat.
    pub(crate) fn warnings(&self) -> Result<Vec<String>> {
        self.diagnostics(&["loss", "warning"])
    }

    fn diagnostics(&self, severities: &[&str]) -> Result<Vec<String>> {
        read_rows(&self.folder, &DIAGNOSTICS, |row| {
            severities.contains(&row.text("severity")?.as_str()).then_some(format!(
                "{}: {}",
                self.name,
                row.text("message")?
            ))
        })
    }

    /// Whether it has kernel records with one of these hook ids.
    pub(crate) fn has_events(&self, provider: &str, hooks: &[i64]) -> Result<bool> {
        let is_wanted =
            |row: &Row| (row.text("provider")? == provider && hooks.contains(&row.number("event_id")?)).then_some(());
        Ok(!read_rows(&self.folder, &EVENT_COUNTS, is_wanted)?.is_empty())
    }

    pub(crate) fn marks(&self) -> Result<Vec<(String, i64)>> {
        read_rows(&self.folder, &MARKS, |row| Some((row.text("label")?, row.number("ts_ns")?)))
    }
}

struct Row<'a> {
    batch: &'a RecordBatch,
    index: usize,
}

impl Row<'_> {
    fn cell(&self, name: &str) -> Option<ArrayRef> {
        self.batch
            .column_by_name(name)
            .filter(|column| column.is_valid(self.index))
            .map(|column| column.slice(self.index, 1))
    }

    fn text(&self, name: &str) -> Option<String> {
        Some(cast(&self.cell(name)?, &DataType::Utf8).ok()?.as_string::<i32>().value(0).to_owned())
    }

    fn number(&self, name: &str) -> Option<i64> {
        Some(cast(&self.cell(name)?, &DataType::Int64).ok()?.as_primitive::<Int64Type>().value(0))
    }
}

pub(crate) fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::in_file(path, format!("cannot be read ({cause}); ingest the trace again with --force, or delete its folder"))
}

fn read_rows<T>(folder: &Path, table: &Table, convert: impl Fn(&Row) -> Option<T>) -> Result<Vec<T>> {
    let path = folder.join(table.file_name());
    let file = File::open(&path).map_err(|cause| damaged(&path, cause))?;
    let reader = ParquetRecordBatchReaderBuilder::try_new(file).and_then(|builder| builder.build());
    let mut rows = Vec::new();
    for batch in reader.map_err(|cause| damaged(&path, cause))? {
        let batch = batch.map_err(|cause| damaged(&path, cause))?;
        rows.extend((0..batch.num_rows()).filter_map(|index| convert(&Row { batch: &batch, index })));
    }
    Ok(rows)
}
