//! The string dictionaries that event tables share, and the five columns that identify a row's thread and process.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use xparq_etl::NO_ID;
use xparq_etl::kernel::disk::{OPERATIONS, PRIORITIES};
use xparq_etl::kernel::interrupt::INTERRUPT_KINDS;
use xparq_etl::kernel::scheduling::{ADJUST_REASONS, THREAD_STATES, WAIT_REASONS};

use crate::catalog::Catalog;
use crate::catalog::threads::ThreadInstance;
use crate::ids::{Id, ProcessKey, ThreadKey};
use crate::store::{Columns, Texts, dictionary, to_i32};

/// The column values that identify one thread, computed once for all of its rows.
#[derive(Clone, Copy)]
pub struct ThreadValues {
    pub pid: Option<i32>,
    pub tid: Option<i32>,
    process_key: Option<i32>,
    process_name: Option<i32>,
}

/// The process and thread that a row is attributed to. A record can name a process without a thread, or a process
/// other than that of the thread that logged it.
#[derive(Clone, Copy, Default)]
pub struct Attribution {
    pub pid: Option<u32>,
    pub tid: Option<u32>,
    pub process: Option<ProcessKey>,
    pub thread: Option<ThreadKey>,
}

impl Attribution {
    pub fn of_thread(key: Option<ThreadKey>, catalog: &Catalog) -> Self {
        let of = |thread: &ThreadInstance| Self {
            pid: thread.pid,
            tid: Some(thread.tid),
            process: thread.process,
            thread: key,
        };
        key.map(|key| of(catalog.threads.get(key))).unwrap_or_default()
    }

    /// Attributes a row to the process `pid`, and also to `thread` if that belongs to the process or `pid` is
    /// [`NO_ID`].
    pub fn in_process(pid: u32, thread: Option<ThreadKey>, ts_ns: i64, catalog: &Catalog) -> Self {
        match Self::of_thread(thread, catalog) {
            own if own.pid == Some(pid) || pid == NO_ID => own,
            _ => Self { pid: Some(pid), process: catalog.processes.owner(pid, ts_ns), ..Self::default() },
        }
    }
}

pub struct Dictionaries {
    threads: Vec<ThreadValues>,
    process_names: ArrayRef,
    /// Each process's index into `process_names`.
    name_codes: Vec<Option<i32>>,
    pub paths: ArrayRef,
    pub thread_states: ArrayRef,
    pub wait_reasons: ArrayRef,
    pub adjust_reasons: ArrayRef,
    pub interrupt_kinds: ArrayRef,
    pub disk_operations: ArrayRef,
    pub disk_priorities: ArrayRef,
}

/// Builds a dictionary with a name for each value of a byte. A value that we do not know, perhaps from a later
/// Windows, is named by its number.
fn names_of_byte(names: &[&str]) -> ArrayRef {
    dictionary((0..256).map(|code| names.get(code).map_or_else(|| code.to_string(), |name| (*name).to_owned())))
}

impl Dictionaries {
    pub fn new(catalog: &Catalog) -> Self {
        let mut names = Texts::default();
        let name_codes: Vec<_> =
            catalog.processes.all.iter().map(|process| Some(names.code(process.name()?))).collect();
        let threads = catalog.threads.all.iter().map(|thread| ThreadValues {
            pid: thread.pid.and_then(to_i32),
            tid: to_i32(thread.tid),
            process_key: thread.process.map(Id::number),
            process_name: thread.process.and_then(|key| name_codes[key.index()]),
        });
        Self {
            threads: threads.collect(),
            process_names: names.finish(),
            name_codes,
            paths: dictionary(&catalog.files.paths),
            thread_states: names_of_byte(&THREAD_STATES),
            wait_reasons: names_of_byte(&WAIT_REASONS),
            adjust_reasons: names_of_byte(&ADJUST_REASONS),
            interrupt_kinds: dictionary(INTERRUPT_KINDS),
            disk_operations: dictionary(OPERATIONS),
            disk_priorities: dictionary(PRIORITIES),
        }
    }

    #[inline(always)]
    pub fn thread_values(&self, thread: Option<ThreadKey>) -> Option<&ThreadValues> {
        self.threads.get(thread?.index())
    }

    pub fn path(&self, index: usize) -> &str {
        self.paths.as_string::<i32>().value(index)
    }

    pub fn attribution_columns<Row>(&self, rows: &[Row], attribution: impl Fn(&Row) -> Attribution) -> Columns {
        Columns::of(rows)
            .int32("pid", |row| to_i32(attribution(row).pid?))
            .int32("tid", |row| to_i32(attribution(row).tid?))
            .id("process_key", |row| attribution(row).process)
            .id("thread_key", |row| attribution(row).thread)
            .coded("process_name", &self.process_names, |row| self.name_codes[attribution(row).process?.index()])
            .finish()
    }

    /// Builds the columns `pid`, `tid`, `process_key`, `thread_key` and `process_name`.
    pub fn thread_columns<Row>(&self, rows: &[Row], thread: impl Fn(&Row) -> Option<ThreadKey>) -> Columns {
        let threads: Vec<Option<ThreadKey>> = rows.iter().map(thread).collect();
        Columns::of(&threads)
            .int32("pid", |thread| self.thread_values(*thread)?.pid)
            .int32("tid", |thread| self.thread_values(*thread)?.tid)
            .int32("process_key", |thread| self.thread_values(*thread)?.process_key)
            .id("thread_key", |thread| *thread)
            .coded("process_name", &self.process_names, |thread| self.thread_values(*thread)?.process_name)
            .finish()
    }
}
