//! Keeps each thread's first user half and first user-mode sample in each chunk. An earlier chunk needs them if it
//! ends while a kernel half is still waiting for its user half.

use std::sync::Mutex;

use foldhash::HashMap;

use crate::workers::{into_inner, lock};

/// The location of a user half's record. It sorts in the order of logging on its CPU.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct HalfPlace {
    pub buffer_rank: u32,
    pub offset: u32,
    pub buffer: u32,
    pub size: u16,
}

/// Builds a [`FirstInChunks`]. The workers share one, because separate ones would hold mostly the same threads.
pub struct FirstInChunksBuilder<T>(Vec<Mutex<HashMap<u32, (i64, T)>>>);

impl<T: Copy + Ord> FirstInChunksBuilder<T> {
    pub fn new(chunks: usize) -> Self {
        Self((0..chunks).map(|_| Mutex::default()).collect())
    }

    /// Adds records of `chunk`, each as a tid, a time and the value to keep.
    pub fn add(&self, chunk: usize, records: impl Iterator<Item = (u32, i64, T)>) {
        let mut by_tid = lock(&self.0[chunk]);
        for (tid, ts_ns, record) in records {
            by_tid.entry(tid).and_modify(|first| *first = (ts_ns, record).min(*first)).or_insert((ts_ns, record));
        }
    }

    pub fn finish(self) -> FirstInChunks<T> {
        let mut by_tid: HashMap<u32, Vec<(i64, T)>> = HashMap::default();
        for (tid, first) in self.0.into_iter().skip(1).flat_map(into_inner) {
            by_tid.entry(tid).or_default().push(first);
        }
        FirstInChunks(by_tid)
    }
}

/// Each thread's first record of some kind in each chunk, keyed by tid and in time order.
pub struct FirstInChunks<T>(HashMap<u32, Vec<(i64, T)>>);

impl<T> Default for FirstInChunks<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T: Copy> FirstInChunks<T> {
    /// Returns the time and value of the thread's first record in or after the chunk that begins at
    /// `chunk_start_ns`, or `None` if it has none.
    pub fn since(&self, tid: u32, chunk_start_ns: i64) -> Option<(i64, T)> {
        let records = self.0.get(&tid)?;
        records.get(records.partition_point(|record| record.0 < chunk_start_ns)).copied()
    }
}

/// The builders that all workers of the survey share.
pub struct UserModeBuilders {
    pub halves: FirstInChunksBuilder<HalfPlace>,
    pub samples: FirstInChunksBuilder<()>,
}
