//! The texts that event tables repeat, and the five columns that name a thread.

use arrow_array::ArrayRef;
use foldhash::HashMap;

use crate::catalog::Catalog;
use crate::ids::{Id, ThreadKey};
use crate::kernel::disk::{OPERATIONS, PRIORITIES};
use crate::kernel::interrupt::INTERRUPT_KINDS;
use crate::kernel::scheduling::{ADJUST_REASONS, THREAD_STATES, WAIT_REASONS};
use crate::store::{Columns, dictionary, small};

#[derive(Clone, Copy)]
pub struct Who {
    pub pid: Option<i32>,
    pub tid: Option<i32>,
    process_key: Option<i32>,
    process_name: Option<i32>,
}

pub struct Dictionaries {
    threads: Vec<Who>,
    process_names: ArrayRef,
    pub paths: ArrayRef,
    pub thread_states: ArrayRef,
    pub wait_reasons: ArrayRef,
    pub adjust_reasons: ArrayRef,
    pub interrupt_kinds: ArrayRef,
    pub disk_operations: ArrayRef,
    pub disk_priorities: ArrayRef,
}

/// A code that a later Windows adds keeps its number as its name.
fn names_of_byte(names: &[&str]) -> ArrayRef {
    dictionary((0..256).map(|code| names.get(code).map_or_else(|| code.to_string(), |name| (*name).to_owned())))
}

impl Dictionaries {
    pub fn new(catalog: &Catalog) -> Self {
        let (mut names, mut codes) = (Vec::new(), HashMap::default());
        let mut code_of = |name| {
            *codes.entry(name).or_insert_with(|| {
                names.push(name);
                names.len() as i32 - 1
            })
        };
        let threads = catalog.threads.all.iter().map(|thread| Who {
            pid: thread.pid.and_then(small),
            tid: small(thread.tid),
            process_key: thread.process.map(Id::number),
            process_name: thread.process.and_then(|key| catalog.processes.get(key).name()).map(&mut code_of),
        });
        Self {
            threads: threads.collect(),
            process_names: dictionary(names),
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
    pub fn who(&self, thread: Option<ThreadKey>) -> Option<&Who> {
        self.threads.get(thread?.index())
    }

    /// `pid`, `tid`, `process_key`, `thread_key` and `process_name`.
    pub fn who_columns<Row>(&self, rows: &[Row], thread: impl Fn(&Row) -> Option<ThreadKey>) -> Columns {
        let threads: Vec<Option<ThreadKey>> = rows.iter().map(thread).collect();
        Columns::of(&threads)
            .int32("pid", |thread| self.who(*thread)?.pid)
            .int32("tid", |thread| self.who(*thread)?.tid)
            .int32("process_key", |thread| self.who(*thread)?.process_key)
            .id("thread_key", |thread| *thread)
            .coded("process_name", &self.process_names, |thread| self.who(*thread)?.process_name)
            .finish()
    }
}
