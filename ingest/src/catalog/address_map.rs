//! Finds the image or JIT method that was mapped at an address at a given time.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use super::lifetimes::Lifetime;
use crate::ids::ProcessKey;

pub struct Mapping {
    /// The process whose address space it is in, or `None` for the kernel's.
    pub space: Option<ProcessKey>,
    pub addresses: Range<u64>,
    pub lifetime: Lifetime,
}

impl Mapping {
    fn mapped_ns(&self) -> Range<i64> {
        self.lifetime.start_ns.unwrap_or(self.lifetime.owns_from_ns)
            ..self.lifetime.end_ns.map_or(i64::MAX, |end_ns| end_ns + 1)
    }
}

/// An address range, and the mappings that occupied exactly that range, in time order.
struct MappedRange {
    addresses: Range<u64>,
    /// The highest end address of this range and all before it. It tells a backward search when to stop.
    max_end: u64,
    mappings: Vec<usize>,
}

pub struct AddressMap {
    mappings: Vec<Mapping>,
    /// The ranges of each address space, sorted by start address.
    spaces: HashMap<Option<ProcessKey>, Vec<MappedRange>>,
}

/// The result of a look-up: the index of the mapping, or `None` if there was none, and the times for which that
/// answer is valid.
pub struct Located {
    pub mapping: Option<usize>,
    pub valid_ns: Range<i64>,
}

impl Located {
    /// Combines a look-up that found nothing with a fallback. The fallback's answer is valid only while both are.
    pub fn then(self, second: Self) -> Self {
        Self {
            valid_ns: self.valid_ns.start.max(second.valid_ns.start)..self.valid_ns.end.min(second.valid_ns.end),
            ..second
        }
    }
}

impl AddressMap {
    /// Mappings of the same addresses must be in time order.
    pub fn new(mappings: Vec<Mapping>) -> Self {
        let mut spaces: HashMap<_, Vec<MappedRange>> = HashMap::default();
        let mut by_place: Vec<usize> = (0..mappings.len()).collect();
        let place =
            |&index: &usize| (mappings[index].space, mappings[index].addresses.start, mappings[index].addresses.end);
        by_place.sort_by_key(place);
        for same in by_place.chunk_by(|a, b| place(a) == place(b)) {
            let (space, start, end) = place(&same[0]);
            let ranges = spaces.entry(space).or_default();
            let max_end = ranges.last().map_or(end, |last| last.max_end.max(end));
            ranges.push(MappedRange { addresses: start..end, max_end, mappings: same.to_vec() });
        }
        Self { mappings, spaces }
    }

    pub fn locate(&self, space: Option<ProcessKey>, address: u64, ts_ns: i64) -> Located {
        let ranges = self.spaces.get(&space).map_or(&[][..], Vec::as_slice);
        let below = &ranges[..ranges.partition_point(|range| range.addresses.start <= address)];
        let containing = below.iter().rev().take_while(|range| range.max_end > address);
        let mut found = Located { mapping: None, valid_ns: i64::MIN..i64::MAX };
        // If mappings overlap, prefer the one loaded last, and then the one unloaded first.
        let preference =
            |index: usize| (self.mappings[index].lifetime.start_ns, Reverse(self.mappings[index].mapped_ns().end));
        for range in containing.filter(|range| range.addresses.contains(&address)) {
            let later = range.mappings.partition_point(|&index| self.mappings[index].mapped_ns().start <= ts_ns);
            for &index in range.mappings[..later].last().into_iter().chain(range.mappings.get(later)) {
                let mapped = self.mappings[index].mapped_ns();
                for change_ns in [mapped.start, mapped.end] {
                    if change_ns <= ts_ns {
                        found.valid_ns.start = found.valid_ns.start.max(change_ns);
                    } else {
                        found.valid_ns.end = found.valid_ns.end.min(change_ns);
                    }
                }
                if mapped.contains(&ts_ns) && found.mapping.is_none_or(|other| preference(other) < preference(index)) {
                    found.mapping = Some(index);
                }
            }
        }
        found
    }
}
