//! Where each thread's first user half in each chunk lies, for kernel halves of earlier chunks
//! that are still waiting for one.

use std::sync::Mutex;

use foldhash::HashMap;

use crate::workers::{into_inner, lock};

/// Sorts like the records' time and order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct HalfPlace {
    pub logged_ns: i64,
    pub buffer_rank: u32,
    pub offset: u32,
    pub buffer: u32,
    pub size: u16,
}

/// Shared by the workers, because each would otherwise hold a copy of most of it.
pub struct FirstUserHalvesBuilder(Vec<Mutex<HashMap<u32, HalfPlace>>>);

impl FirstUserHalvesBuilder {
    pub fn new(chunks: usize) -> Self {
        Self((0..chunks).map(|_| Mutex::default()).collect())
    }

    pub fn add(&self, chunk: usize, halves: impl Iterator<Item = (u32, HalfPlace)>) {
        let mut by_tid = lock(&self.0[chunk]);
        for (tid, place) in halves {
            by_tid.entry(tid).and_modify(|first| *first = place.min(*first)).or_insert(place);
        }
    }

    pub fn finish(self) -> FirstUserHalves {
        let mut by_tid: HashMap<u32, Vec<HalfPlace>> = HashMap::default();
        for (tid, place) in self.0.into_iter().skip(1).flat_map(into_inner) {
            by_tid.entry(tid).or_default().push(place);
        }
        FirstUserHalves(by_tid)
    }
}

/// By tid, in time order.
#[derive(Default)]
pub struct FirstUserHalves(HashMap<u32, Vec<HalfPlace>>);

impl FirstUserHalves {
    /// The thread's first user half logged in the chunk that begins at `chunk_start_ns`, or later.
    pub fn since(&self, tid: u32, chunk_start_ns: i64) -> Option<HalfPlace> {
        let places = self.0.get(&tid)?;
        places.get(places.partition_point(|place| place.logged_ns < chunk_start_ns)).copied()
    }
}
