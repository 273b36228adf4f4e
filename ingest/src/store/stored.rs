//! Reads back what ingest needs to know about a trace that is in the lake already.

use std::path::Path;
use std::time::UNIX_EPOCH;

use xparq_schema::{DIAGNOSTICS, FORMAT_VERSION, TRACES};
use xparq_storage::{Folder, Recipe, Row};

use super::upload::BEING_REDONE;
use crate::diagnostics::{Diagnostic, Severity};
use crate::error::{Cause, InFile, Result};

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
    pub folder: Folder,
    pub trace_id: String,
    pub name: String,
    pub recipe: Recipe,
    pub record_count: u64,
    pub file_bytes: u64,
    pub source: Option<Source>,
    pub source_traces: usize,
    pub is_merge: bool,
}

impl StoredTrace {
    pub fn read(folder: &Folder) -> Result<Option<Self>> {
        Self::read_file(folder, &TRACES.file_name())
    }

    /// The name of a trace that a killed run was redoing in an object store.
    pub fn earlier_name(folder: &Folder) -> Option<String> {
        folder.remote.as_ref().and_then(|_| Some(Self::read_file(folder, BEING_REDONE).ok()??.name))
    }

    fn read_file(folder: &Folder, name: &str) -> Result<Option<Self>> {
        let Some(bytes) = folder.read(name)? else { return Ok(None) };
        let source = |row: &Row| {
            Some(Source {
                path: row.text("source_path")?,
                size: row.number("source_size")?,
                modified_us: row.number("source_modified")?,
            })
        };
        let mut format_version = 0;
        let mut traces = Row::all_in(bytes, &folder.file(name), &[], |row| {
            format_version = row.number("format_version")?;
            Some(Self {
                folder: folder.clone(),
                trace_id: row.text("trace_id")?,
                name: row.text("name")?,
                recipe: Recipe::of(row)?,
                record_count: row.number("record_count")? as u64,
                file_bytes: row.number("file_bytes")? as u64,
                source: source(row),
                source_traces: row.number("source_traces").unwrap_or_default() as usize,
                is_merge: row.number("merged_files")? > 1,
            })
        })?;
        if format_version > FORMAT_VERSION.into() {
            return Err(Cause::NewerFormat(format_version)).in_file(&folder.path);
        }
        Ok(traces.pop())
    }

    pub fn diagnostics(&self) -> Result<Vec<Diagnostic>> {
        Ok(self.folder.rows(&DIAGNOSTICS, &[], |row| {
            let (severity, count) = (Severity::from_name(&row.text("severity")?), row.number("count")? as u64);
            Some(Diagnostic { kind: row.text("kind")?, severity, count, message: row.text("message")? })
        })?)
    }
}
