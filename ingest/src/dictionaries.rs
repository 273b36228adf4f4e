//! The string dictionaries that event tables share, and the five columns that identify a row's thread and process.

use std::hash::{Hash, Hasher};

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use xparq_etl::NO_ID;
use xparq_etl::kernel::disk::{OPERATIONS, PRIORITIES};
use xparq_etl::kernel::interrupt::INTERRUPT_KINDS;
use xparq_etl::kernel::scheduling::{ADJUST_REASONS, THREAD_STATES, WAIT_REASONS};

use crate::catalog::Catalog;
use crate::catalog::threads::ThreadInstance;
use crate::ids::{Id, ProcessKey, ThreadKey};
use crate::store::{Columns, dictionary, to_i32};

/// The process and thread that a row is attributed to. A record can name a process without a thread, or a process
/// other than that of the thread that logged it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Attribution {
    pub pid: Option<u32>,
    pub tid: Option<u32>,
    pub process: Option<ProcessKey>,
    pub thread: Option<ThreadKey>,
}

/// The pid and the tid nearly always decide the keys, so hashing those too would only take time.
impl Hash for Attribution {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(u64::from(self.pid.unwrap_or(NO_ID)) << 32 | u64::from(self.tid.unwrap_or(NO_ID)));
    }
}

impl Attribution {
    #[inline(always)]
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
    #[inline(always)]
    pub fn in_process(pid: u32, thread: Option<ThreadKey>, ts_ns: i64, catalog: &Catalog) -> Self {
        match Self::of_thread(thread, catalog) {
            own if own.pid == Some(pid) || pid == NO_ID => own,
            _ => Self { pid: Some(pid), process: catalog.processes.owner(pid, ts_ns), ..Self::default() },
        }
    }
}

pub struct Dictionaries {
    /// This and `wakers` have a row for each thread.
    threads: Columns,
    wakers: Columns,
    process_names: Vec<Option<String>>,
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
        let process_names: Vec<_> =
            catalog.processes.all.iter().map(|process| process.name().map(str::to_owned)).collect();
        let keys = (0..catalog.threads.all.len()).map(ThreadKey::from_index);
        let threads: Vec<Attribution> = keys.map(|key| Attribution::of_thread(Some(key), catalog)).collect();
        Self {
            threads: describe(&threads.iter().collect::<Vec<_>>(), &process_names),
            wakers: Columns::of(&threads)
                .int32("readying_pid", |row| to_i32(row.pid?))
                .int32("readying_tid", |row| to_i32(row.tid?))
                .id("readying_thread_key", |row| row.thread)
                .finish(),
            process_names,
            paths: dictionary(&catalog.files.paths),
            thread_states: names_of_byte(&THREAD_STATES),
            wait_reasons: names_of_byte(&WAIT_REASONS),
            adjust_reasons: names_of_byte(&ADJUST_REASONS),
            interrupt_kinds: dictionary(INTERRUPT_KINDS),
            disk_operations: dictionary(OPERATIONS),
            disk_priorities: dictionary(PRIORITIES),
        }
    }

    pub fn path(&self, index: usize) -> &str {
        self.paths.as_string::<i32>().value(index)
    }

    /// Builds the columns `pid`, `tid`, `process_key`, `thread_key` and `process_name`.
    pub fn attribution_columns<Row>(&self, rows: &[Row], attribution: impl Fn(&Row) -> Attribution) -> Columns {
        Columns::by_key(rows, attribution, |distinct| describe(distinct, &self.process_names))
    }

    /// Builds the same columns for rows that belong to a thread and to its process.
    pub fn thread_columns<Row>(&self, rows: &[Row], thread: impl Fn(&Row) -> Option<ThreadKey>) -> Columns {
        self.threads.looked_up_for(rows, |row| Some(thread(row)?.index() as i32))
    }

    /// Builds the columns `readying_pid`, `readying_tid` and `readying_thread_key`.
    pub fn waker_columns<Row>(&self, rows: &[Row], waker: impl Fn(&Row) -> Option<ThreadKey>) -> Columns {
        self.wakers.looked_up_for(rows, |row| Some(waker(row)?.index() as i32))
    }
}

fn describe(rows: &[&Attribution], process_names: &[Option<String>]) -> Columns {
    Columns::of(rows)
        .int32("pid", |row| to_i32(row.pid?))
        .int32("tid", |row| to_i32(row.tid?))
        .id("process_key", |row| row.process)
        .id("thread_key", |row| row.thread)
        .text("process_name", |row| process_names[row.process?.index()].as_ref())
        .finish()
}
