//! Reads a stored trace's `traces.parquet`, whose single row describes the trace.

use std::path::Path;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use xparq_schema::{DIAGNOSTICS, FORMAT_VERSION, TRACES};

use crate::error::{Cause, Error, LakeResultExt, Result};
use crate::folder::Folder;
use crate::names::PREVIOUS_TRACES_FILE;
use crate::recipe::Recipe;
use crate::row::{Row, RowError};
use crate::table_reader::read_rows;

/// The columns of `traces` that make a [`StoredTrace`].
const COLUMNS: &[&str] = &[
    "trace_id",
    "name",
    "start_time",
    "begin_ns",
    "end_ns",
    "cpu_count",
    "record_count",
    "format_version",
    "decoder_version",
    "sample_interval_ns",
    "kernel_flags",
    "file_bytes",
    "source_path",
    "source_size",
    "source_modified",
    "source_traces",
    "merged_files",
    "tables_left_out",
    "providers_kept",
    "manifests",
];

/// A file as it was when it was ingested.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub path: String,
    pub size: i64,
    pub modified_us: i64,
}

impl Source {
    /// Returns `None` if `path` is not a regular file, since a pipe's size and time do not identify its content. It
    /// also does so if the metadata cannot be read or the path is not UTF-8.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some(Self {
            path: std::path::absolute(path).ok()?.into_os_string().into_string().ok()?,
            size: metadata.len().try_into().ok()?,
            modified_us: metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_micros().try_into().ok()?,
        })
    }
}

/// A row of `diagnostics`.
#[derive(Clone, Debug)]
pub struct DiagnosticRow {
    pub kind: String,
    pub severity: String,
    pub count: u64,
    pub message: String,
}

/// A trace's row of `traces`, and the folder that holds the trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredTrace {
    #[serde(skip)]
    pub folder: Folder,
    pub trace_id: String,
    pub name: String,
    /// Microseconds since 1970.
    pub start_time_us: Option<i64>,
    pub begin_ns: i64,
    pub end_ns: i64,
    pub cpu_count: i64,
    pub kernel_flags: Vec<String>,
    pub sample_interval_ns: Option<i64>,
    pub recipe: Recipe,
    pub record_count: u64,
    pub file_bytes: u64,
    pub source: Option<Source>,
    pub source_traces: usize,
    pub is_merge: bool,
}

impl StoredTrace {
    /// Returns `None` if the folder holds no trace.
    pub fn read(folder: &Folder) -> Result<Option<Self>> {
        Self::read_file(folder, &TRACES.file_name())
    }

    /// Reads a trace that must be there.
    pub fn require(folder: &Folder) -> Result<Self> {
        Self::read(folder)?.ok_or(Cause::Removed).in_file(&folder.path)
    }

    /// Returns the name of a trace that a killed run was ingesting again in an object store, or `None` if there is no
    /// such trace.
    pub fn earlier_name(folder: &Folder) -> Option<String> {
        folder.remote.as_ref().and_then(|_| Some(Self::read_file(folder, PREVIOUS_TRACES_FILE).ok()??.name))
    }

    fn read_file(folder: &Folder, name: &str) -> Result<Option<Self>> {
        let Some(bytes) = folder.read(name)? else { return Ok(None) };
        let file = folder.file(name);
        // A newer format may lack columns that this release needs, so the version is checked first.
        let read = |row: &Row| match row.int("format_version")? {
            newer if newer > FORMAT_VERSION.into() => Ok(Err(Cause::NewerFormat(newer))),
            _ => Self::of(row, folder).map(Ok),
        };
        let found = read_rows(bytes, &file, &TRACES, COLUMNS, read)?.pop();
        found.ok_or_else(|| Error::damaged(&file, "it describes no trace"))?.map(Some).in_file(&folder.path)
    }

    fn of(row: &Row, folder: &Folder) -> Result<Self, RowError> {
        let source = match (row.get("source_path")?, row.get("source_size")?, row.get("source_modified")?) {
            (Some(path), Some(size), Some(modified_us)) => Some(Source { path, size, modified_us }),
            _ => None,
        };
        let kernel_flags = row.optional::<&str>("kernel_flags")?.into_iter().flat_map(|flags| flags.split('+'));
        Ok(Self {
            folder: folder.clone(),
            trace_id: row.get("trace_id")?,
            name: row.get("name")?,
            start_time_us: row.get("start_time")?,
            begin_ns: row.get("begin_ns")?,
            end_ns: row.get("end_ns")?,
            cpu_count: row.get("cpu_count")?,
            kernel_flags: kernel_flags.map(str::to_owned).collect(),
            sample_interval_ns: row.get("sample_interval_ns")?,
            recipe: Recipe::of(row)?,
            record_count: row.get("record_count")?,
            file_bytes: row.get("file_bytes")?,
            source,
            source_traces: row.optional("source_traces")?.unwrap_or(0),
            is_merge: row.int("merged_files")? > 1,
        })
    }

    pub fn diagnostics(&self) -> Result<Vec<DiagnosticRow>> {
        self.folder.rows(&DIAGNOSTICS, &["kind", "count", "severity", "message"], |row| {
            Ok(DiagnosticRow {
                kind: row.get("kind")?,
                severity: row.get("severity")?,
                count: row.get("count")?,
                message: row.get("message")?,
            })
        })
    }
}
