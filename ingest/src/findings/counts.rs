//! Counts the records of each kind.

use std::collections::BTreeMap;

use foldhash::HashMap;
use xparq_etl::providers::header::EventHeader;
use xparq_etl::{Family, Record, RecordKind};

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub count: u64,
    pub bytes: u64,
}

impl Tally {
    #[inline(always)]
    pub fn of(record: &Record) -> Self {
        Self { count: 1, bytes: record.bytes.len() as u64 }
    }

    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.bytes += other.bytes;
    }
}

pub struct RecordCounter {
    /// A direct-mapped cache of the counts of kernel records, keyed by `version << 16 | hook`. It is faster than
    /// updating `rest` for every record.
    recent: Box<[(u32, Tally); 256]>,
    rest: HashMap<RecordKind, Tally>,
}

impl Default for RecordCounter {
    fn default() -> Self {
        Self { recent: Box::new([(0, Tally::default()); 256]), rest: HashMap::default() }
    }
}

impl RecordCounter {
    #[inline(always)]
    pub fn add(&mut self, record: &Record) {
        let one = Tally::of(record);
        if record.family != Family::Kernel {
            return self.add_other(record.bytes, one);
        }
        let key = u32::from(record.version) << 16 | u32::from(record.hook);
        let slot = (key.wrapping_mul(0x9E37_79B1) >> 24) as usize;
        if self.recent[slot].0 != key {
            self.evict(slot);
            self.recent[slot].0 = key;
        }
        self.recent[slot].1.add(one);
    }

    #[inline(never)]
    fn add_other(&mut self, bytes: &[u8], one: Tally) {
        Record::parse(bytes).into_iter().for_each(|record| self.add_kind(EventHeader::of(&record).kind, one));
    }

    #[cold]
    fn evict(&mut self, slot: usize) {
        let (key, tally) = std::mem::take(&mut self.recent[slot]);
        if tally.count > 0 {
            let (number, version) = (key as u16, (key >> 16) as u16);
            self.add_kind(RecordKind { family: Family::Kernel, guid: None, number, version, schema_hash: 0 }, tally);
        }
    }

    #[inline]
    pub fn add_kind(&mut self, kind: RecordKind, tally: Tally) {
        self.rest.entry(kind).or_default().add(tally);
    }

    pub fn absorb(&mut self, other: Self) {
        for (kind, tally) in other.into_sorted() {
            self.add_kind(kind, tally);
        }
    }

    pub fn into_sorted(mut self) -> BTreeMap<RecordKind, Tally> {
        (0..self.recent.len()).for_each(|slot| self.evict(slot));
        self.rest.into_iter().collect()
    }
}
