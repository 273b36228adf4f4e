//! One worker's cache of the frames at addresses.
//!
//! It is a hash table of our own, with linear probing, because a look-up's memory must be prefetched. The addresses of a
//! new stack are spread over megabytes, and waiting for them one by one took an eighth of an ingest.

use prefetch_index::prefetch_index;

use crate::ids::{FrameRef, Id, ProcessKey};

const MIN_SLOTS: usize = 1 << 10;
/// A full cache of this size is emptied. Its keys include the process, so in a trace of many short processes it would
/// otherwise grow with the events.
const MAX_SLOTS: usize = 1 << 18;

#[derive(Clone, Copy)]
pub struct FrameKey {
    address: u64,
    /// The process key, packed with the return-address flag.
    usage: u32,
}

impl FrameKey {
    #[inline(always)]
    pub fn new(address: u64, process: Option<ProcessKey>, is_return: bool) -> Self {
        Self { address, usage: (process.map_or(0, Id::number) as u32) << 1 | u32::from(is_return) }
    }
}

/// A frame, and the times for which it is the one at its address.
#[derive(Clone, Copy)]
pub struct CachedFrame {
    pub frame: FrameRef,
    pub from_ns: i64,
    pub until_ns: i64,
}

/// The fields of a key and its frame, without padding, so that two slots fill a line of the CPU's cache.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Slot {
    address: u64,
    usage: u32,
    frame: Option<FrameRef>,
    from_ns: i64,
    until_ns: i64,
}

pub struct FrameCache {
    slots: Vec<Slot>,
    count: usize,
}

impl Default for FrameCache {
    fn default() -> Self {
        Self { slots: vec![Slot::default(); MIN_SLOTS], count: 0 }
    }
}

impl FrameCache {
    #[inline(always)]
    fn home(&self, key: FrameKey) -> usize {
        let product = u128::from(key.address ^ u64::from(key.usage) << 40) * 0x9E37_79B9_7F4A_7C15;
        ((product as u64 ^ (product >> 64) as u64) >> 32) as usize & (self.slots.len() - 1)
    }

    /// Returns the index of the slot that has `key`, or of the free one where it belongs.
    #[inline(always)]
    fn place(&self, key: FrameKey) -> usize {
        let mut index = self.home(key);
        while let Slot { address, usage, frame: Some(_), .. } = self.slots[index]
            && (address != key.address || usage != key.usage)
        {
            index = (index + 1) & (self.slots.len() - 1);
        }
        index
    }

    #[inline(always)]
    pub fn prefetch(&self, key: FrameKey) {
        prefetch_index(&self.slots, self.home(key));
    }

    #[inline(always)]
    pub fn get(&self, key: FrameKey, ts_ns: i64) -> Option<CachedFrame> {
        let Slot { frame, from_ns, until_ns, .. } = self.slots[self.place(key)];
        (from_ns..until_ns).contains(&ts_ns).then_some(CachedFrame { frame: frame?, from_ns, until_ns })
    }

    pub fn insert(&mut self, key: FrameKey, CachedFrame { frame, from_ns, until_ns }: CachedFrame) {
        if self.slots.len() < MAX_SLOTS && 4 * self.count >= self.slots.len() {
            let larger = vec![Slot::default(); 2 * self.slots.len()];
            for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| slot.frame.is_some()) {
                let index = self.place(FrameKey { address: slot.address, usage: slot.usage });
                self.slots[index] = slot;
            }
        } else if 4 * self.count >= 3 * MAX_SLOTS {
            self.slots.fill(Slot::default());
            self.count = 0;
        }
        let index = self.place(key);
        self.count += usize::from(self.slots[index].frame.is_none());
        self.slots[index] = Slot { address: key.address, usage: key.usage, frame: Some(frame), from_ns, until_ns };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_keeps_its_frames_as_it_grows_and_is_emptied_when_full() {
        let key = |number: usize| FrameKey::new(0x1000 + 16 * (number as u64 / 2), None, number % 2 == 1);
        let frame_at =
            |cache: &FrameCache, number, ts_ns| cache.get(key(number), ts_ns).map(|found| found.frame.index());
        let capacity = MAX_SLOTS / 4 * 3;
        let mut cache = FrameCache::default();
        let add = |cache: &mut FrameCache, number| {
            cache.insert(key(number), CachedFrame { frame: FrameRef::from_index(number), from_ns: 0, until_ns: 10 })
        };
        (0..capacity).for_each(|number| add(&mut cache, number));
        assert!((0..capacity).all(|number| frame_at(&cache, number, 9) == Some(number)));
        assert_eq!([frame_at(&cache, 7, 10), frame_at(&cache, capacity, 9)], [None, None]);
        add(&mut cache, capacity);
        assert_eq!([frame_at(&cache, 7, 9), frame_at(&cache, capacity, 9)], [None, Some(capacity)]);
    }
}
