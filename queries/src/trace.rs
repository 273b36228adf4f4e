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

/// `None` if the trace has been removed since the lake was listed.
pub(crate) fn read_tags(folder: &Folder) -> Result<Option<Tags>> {
    match folder.tags() {
        Ok(tags) => Ok(Some(tags)),
        // A newer format may keep tags another way, and that is the thing to say.
        Err(error) => Trace::read(folder, BTreeMap::new())?.map_or(Ok(None), |_| Err(error.into())),
    }
}

pub(crate) fn written(folder: &Folder) -> Option<SystemTime> {
    folder.file(&TRACES.file_name()).metadata().ok()?.modified().ok()
}

/// `read` of each trace, side by side.
pub(crate) fn for_each<T: Send>(traces: &[&Trace], read: impl Fn(&Trace) -> Result<T> + Sync) -> Result<Vec<T>> {
    let threads = traces.first().map_or(1, |trace| trace.storage.readers());
    map_in_parallel(traces, threads, |trace| read(trace)).into_iter().collect()
}

impl Trace {
    /// `None` as for [`read_tags`].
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
        self.diagnostics(&["loss"])
    }

    /// What is missing or uncertain, for every report on it to repeat.
    pub(crate) fn warnings(&self) -> Result<Vec<String>> {
        self.diagnostics(&["loss", "warning"])
    }

    fn diagnostics(&self, severities: &[&str]) -> Result<Vec<String>> {
        Ok(self.storage.rows(&DIAGNOSTICS, &["severity", "message"], |row| {
            severities.contains(&row.text("severity")?.as_str()).then_some(format!(
                "{}: {}",
                self.label,
                row.text("message")?
            ))
        })?)
    }

    /// The provider and the number of each kind of record that it has.
    pub(crate) fn record_kinds(&self) -> Result<Vec<(String, i64)>> {
        Ok(self.storage.rows(&EVENT_COUNTS, &["provider", "event_id"], |row| {
            Some((row.text("provider")?, row.number("event_id")?))
        })?)
    }

    pub(crate) fn marks(&self) -> Result<Vec<(String, i64)>> {
        Ok(self.storage.rows(&MARKS, &[], |row| Some((row.text("label")?, row.number("ts_ns")?)))?)
    }
}
