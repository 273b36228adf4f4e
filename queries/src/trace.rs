//! What is known of a trace without a query.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use xparq_schema::{DIAGNOSTICS, EVENT_COUNTS, FORMAT_VERSION, MARKS, TRACES};
use xparq_storage::{Folder, Recipe, Row, Tags, map_in_parallel};

use crate::error::{Error, Result};

/// A trace in a lake.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trace {
    pub id: String,
    pub name: String,
    /// In an object store, a URL.
    pub folder: PathBuf,
    pub tags: BTreeMap<String, String>,
    /// Microseconds since 1970.
    pub start_time_us: Option<i64>,
    pub begin_ns: i64,
    pub end_ns: i64,
    pub cpu_count: i64,
    /// For messages: the name, and the start of the id if other chosen traces have that name too.
    pub(crate) label: String,
    pub(crate) kernel_flags: Vec<String>,
    pub(crate) sample_interval_ns: Option<i64>,
    pub(crate) recipe: Recipe,
    pub(crate) storage: Folder,
    /// When its description was written, if it lies in a folder.
    pub(crate) written: Option<SystemTime>,
}

/// A row of `diagnostics`. Its message names the trace.
pub(crate) struct Diagnostic {
    pub kind: String,
    pub count: u64,
    pub severity: String,
    pub message: String,
}

/// A row of `event_counts`.
pub(crate) struct RecordKind {
    pub provider: String,
    pub id: i64,
    pub count: u64,
}

const COLUMNS: [&str; 13] = [
    "trace_id",
    "name",
    "start_time",
    "begin_ns",
    "end_ns",
    "cpu_count",
    "kernel_flags",
    "sample_interval_ns",
    "format_version",
    "decoder_version",
    "tables_left_out",
    "providers_kept",
    "manifests",
];

pub(crate) fn written(folder: &Folder) -> Option<SystemTime> {
    folder.file(&TRACES.file_name()).metadata().ok()?.modified().ok()
}

/// `read` of each trace, side by side.
pub(crate) fn for_each<T: Send>(traces: &[&Trace], read: impl Fn(&Trace) -> Result<T> + Sync) -> Result<Vec<T>> {
    let threads = traces.first().map_or(1, |trace| trace.storage.readers());
    map_in_parallel(traces, threads, |trace| read(trace)).into_iter().collect()
}

impl Trace {
    /// `None` if the trace has been removed since the lake was listed.
    pub(crate) fn read(folder: &Folder, tags: Tags) -> Result<Option<Self>> {
        let written = written(folder);
        let Some(bytes) = folder.read(&TRACES.file_name())? else { return Ok(None) };
        let (file, mut version) = (folder.file(&TRACES.file_name()), 0);
        let mut traces = Row::all_in(bytes, &file, &COLUMNS, |row| {
            version = row.number("format_version")?;
            Some(Self {
                id: row.text("trace_id")?,
                name: row.text("name")?,
                label: row.text("name")?,
                folder: folder.path.clone(),
                tags: tags.clone(),
                start_time_us: row.number("start_time"),
                begin_ns: row.number("begin_ns")?,
                end_ns: row.number("end_ns")?,
                cpu_count: row.number("cpu_count")?,
                kernel_flags: row.text("kernel_flags").unwrap_or_default().split('+').map(str::to_owned).collect(),
                sample_interval_ns: row.number("sample_interval_ns"),
                recipe: Recipe::of(row)?,
                storage: folder.clone(),
                written,
            })
        })?;
        if version > FORMAT_VERSION.into() {
            let advice =
                format!("has lake format {version}, and this xparq reads up to {FORMAT_VERSION}; upgrade xparq");
            return Err(Error::in_file(&folder.path, advice));
        }
        Ok(Some(traces.pop().ok_or_else(|| xparq_storage::Error::damaged(&file, "it describes no trace"))?))
    }

    /// What is missing from this trace: lost events, and damage.
    pub fn losses(&self) -> Result<Vec<String>> {
        Ok(self
            .diagnostics()?
            .into_iter()
            .filter(|found| found.severity == "loss")
            .map(|found| found.message)
            .collect())
    }

    /// Whether its CPU time is by context switches, as opposed to samples. It is unless it has no switches,
    /// or has samples and was filtered so that many runs have no end. Metrics and pages both go by this.
    pub fn has_precise_cpu_time(&self) -> Result<bool> {
        crate::report::has_precise_cpu_time(self, &self.record_kinds()?)
    }

    pub(crate) fn diagnostics(&self) -> Result<Vec<Diagnostic>> {
        Ok(self.storage.rows(&DIAGNOSTICS, &["kind", "count", "severity", "message"], |row| {
            Some(Diagnostic {
                kind: row.text("kind")?,
                count: row.number("count")? as u64,
                severity: row.text("severity")?,
                message: format!("{}: {}", self.label, row.text("message")?),
            })
        })?)
    }

    pub(crate) fn record_kinds(&self) -> Result<Vec<RecordKind>> {
        Ok(self.storage.rows(&EVENT_COUNTS, &["provider", "event_id", "count"], |row| {
            Some(RecordKind {
                provider: row.text("provider")?,
                id: row.number("event_id")?,
                count: row.number("count")? as u64,
            })
        })?)
    }

    pub(crate) fn marks(&self) -> Result<Vec<(String, i64)>> {
        Ok(self.storage.rows(&MARKS, &[], |row| Some((row.text("label")?, row.number("ts_ns")?)))?)
    }
}
