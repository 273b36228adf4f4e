//! Finds the image or JIT method that was mapped at an address at a given time.
//!
//! A runtime can put thousands of methods over the same addresses, each with other bounds. So an address space is a
//! segment tree over the bounds: a mapping is stored in the few nodes that together cover it, and each node has a
//! timeline of which of its mappings counts when. A look-up reads the timelines from the address's leaf to the root.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use foldhash::HashMap;

use super::lifetimes::Lifetime;
use crate::ids::ProcessKey;

#[derive(Clone)]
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

/// If mappings overlap, the one loaded last counts, then the one unloaded first, then the one at the higher address.
type Preference = (Option<i64>, Reverse<i64>, u64, u64);

/// From this time on, a node's mapping is the one with this index, or none.
#[derive(Clone, Copy)]
struct MappingChange {
    from_ns: i64,
    mapping: Option<u32>,
}

struct AddressSpace {
    /// The distinct starts and ends of the mappings, sorted. Leaf `i` is from bound `i` up to the next.
    bounds: Box<[u64]>,
    /// Where each node's timeline starts in `changes`. Node 1 is the root, and leaf `i` is node `bounds.len() + i`.
    timeline_starts: Box<[u32]>,
    changes: Box<[MappingChange]>,
}

pub struct AddressMap {
    spaces: HashMap<Option<ProcessKey>, AddressSpace>,
    /// Each mapping's place in the order of [`Preference`] among those of its space.
    ranks: Vec<u32>,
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

/// A mapping while its space is built.
struct PlacedMapping {
    index: u32,
    addresses: Range<u64>,
    mapped_ns: Range<i64>,
    preference: Preference,
}

/// Appends the timeline of one node. `mappings` are sorted by their start times.
fn add_timeline<'a>(
    mappings: impl Iterator<Item = &'a PlacedMapping>,
    ranks: &[u32],
    changes: &mut Vec<MappingChange>,
) {
    let mut later = mappings.peekable();
    let mut mapped: BinaryHeap<(u32, i64, u32)> = BinaryHeap::new();
    loop {
        let next_start_ns = later.peek().map(|next| next.mapped_ns.start);
        let next_end_ns = mapped.peek().map(|&(_, end_ns, _)| end_ns);
        let Some(from_ns) = next_start_ns.into_iter().chain(next_end_ns).min().filter(|&ns| ns < i64::MAX) else {
            return;
        };
        while let Some(next) = later.next_if(|next| next.mapped_ns.start <= from_ns) {
            mapped.push((ranks[next.index as usize], next.mapped_ns.end, next.index));
        }
        while mapped.peek().is_some_and(|&(_, end_ns, _)| end_ns <= from_ns) {
            mapped.pop();
        }
        changes.push(MappingChange { from_ns, mapping: mapped.peek().map(|&(.., index)| index) });
    }
}

impl AddressSpace {
    fn new(mut mappings: Vec<PlacedMapping>, ranks: &mut [u32]) -> Self {
        // A mapping ends when another takes exactly its place, even if its unload record is missing.
        mappings.sort_by_key(|mapping| (mapping.addresses.start, mapping.addresses.end));
        for next in 1..mappings.len() {
            if mappings[next - 1].addresses == mappings[next].addresses {
                mappings[next - 1].mapped_ns.end = mappings[next - 1].mapped_ns.end.min(mappings[next].mapped_ns.start);
            }
        }
        mappings.sort_by_key(|mapping| mapping.preference);
        (0..).zip(&mappings).for_each(|(rank, mapping)| ranks[mapping.index as usize] = rank);

        let mut bounds: Vec<u64> =
            mappings.iter().flat_map(|mapping| [mapping.addresses.start, mapping.addresses.end]).collect();
        bounds.sort_unstable();
        bounds.dedup();
        let leaf_of = |address: u64| bounds.len() + bounds.partition_point(|&bound| bound < address);
        mappings.sort_by_key(|mapping| mapping.mapped_ns.start);
        let mut in_nodes: Vec<(u32, u32)> = Vec::new();
        for (place, mapping) in (0..).zip(&mappings) {
            let mut nodes = leaf_of(mapping.addresses.start)..leaf_of(mapping.addresses.end);
            while !nodes.is_empty() {
                // A node at either edge is taken unless its sibling is in the range too.
                if nodes.start % 2 == 1 {
                    in_nodes.push((nodes.start as u32, place));
                }
                if nodes.end % 2 == 1 {
                    in_nodes.push((nodes.end as u32 - 1, place));
                }
                nodes = nodes.start.div_ceil(2)..nodes.end / 2;
            }
        }
        in_nodes.sort_unstable();

        let mut timeline_starts = Vec::with_capacity(2 * bounds.len() + 1);
        let mut changes = Vec::new();
        for of_node in in_nodes.chunk_by(|a, b| a.0 == b.0) {
            timeline_starts.resize(of_node[0].0 as usize + 1, changes.len() as u32);
            add_timeline(of_node.iter().map(|&(_, place)| &mappings[place as usize]), ranks, &mut changes);
        }
        timeline_starts.resize(2 * bounds.len() + 1, changes.len() as u32);
        Self { bounds: bounds.into(), timeline_starts: timeline_starts.into(), changes: changes.into() }
    }
}

impl AddressMap {
    /// `mapping` returns each of the `count` mappings by its index. Those of the same addresses must be in time order.
    pub fn new(count: usize, mapping: impl Fn(usize) -> Mapping) -> Self {
        let mut by_space: Vec<(Option<ProcessKey>, u32)> =
            (0..count).map(|index| (mapping(index).space, index as u32)).collect();
        by_space.sort_unstable();
        let placed = |&(_, index): &(Option<ProcessKey>, u32)| {
            let mapping = mapping(index as usize);
            let mapped_ns = mapping.mapped_ns();
            let Mapping { addresses, lifetime, .. } = mapping;
            let preference = (lifetime.start_ns, Reverse(mapped_ns.end), addresses.start, addresses.end);
            PlacedMapping { index, addresses, mapped_ns, preference }
        };
        let mut ranks = vec![0; count];
        let spaces = by_space.chunk_by(|a, b| a.0 == b.0);
        let spaces =
            spaces.map(|same| (same[0].0, AddressSpace::new(same.iter().map(placed).collect(), &mut ranks))).collect();
        Self { spaces, ranks }
    }

    pub fn locate(&self, space: Option<ProcessKey>, address: u64, ts_ns: i64) -> Located {
        let mut found = Located { mapping: None, valid_ns: i64::MIN..i64::MAX };
        let Some(AddressSpace { bounds, timeline_starts, changes }) = self.spaces.get(&space) else { return found };
        let Some(leaf) = bounds.partition_point(|&bound| bound <= address).checked_sub(1) else { return found };
        let mut node = bounds.len() + leaf;
        while node > 0 {
            let timeline = &changes[timeline_starts[node] as usize..timeline_starts[node + 1] as usize];
            let (past, future) = timeline.split_at(timeline.partition_point(|change| change.from_ns <= ts_ns));
            if let Some(change) = past.last() {
                found.valid_ns.start = found.valid_ns.start.max(change.from_ns);
                let candidates = found.mapping.into_iter().chain(change.mapping.map(|index| index as usize));
                found.mapping = candidates.max_by_key(|&index| self.ranks[index]);
            }
            if let Some(change) = future.first() {
                found.valid_ns.end = found.valid_ns.end.min(change.from_ns);
            }
            node /= 2;
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_up_finds_the_last_loaded_of_the_mappings_at_an_address_and_says_how_long_that_holds() {
        for seed in 0..30 {
            let mut random = fastrand::Rng::with_seed(seed);
            // The lengths differ, so that no mapping takes exactly another's place.
            let mapping = |number: i64| {
                let start = random.u64(..100);
                let end_ns = random.bool().then(|| 3 * number + random.i64(0..60));
                let lifetime = Lifetime { start_ns: Some(3 * number), end_ns, ..Lifetime::default() };
                Mapping { space: None, addresses: start..start + 1 + (number as u64 * 7) % 41, lifetime }
            };
            let all: Vec<Mapping> = (0..seed as i64 + 5).map(mapping).collect();
            let map = AddressMap::new(all.len(), |index| all[index].clone());
            let by_search = |address, ts_ns| {
                all.iter()
                    .rposition(|mapping| mapping.addresses.contains(&address) && mapping.mapped_ns().contains(&ts_ns))
            };
            for (address, ts_ns) in (0..150).flat_map(|address| (-1..170).map(move |ts_ns| (address, ts_ns))) {
                let Located { mapping, valid_ns } = map.locate(None, address, ts_ns);
                assert!(valid_ns.contains(&ts_ns));
                for same_ns in [valid_ns.start.max(-1), ts_ns, valid_ns.end.min(170) - 1] {
                    assert_eq!(mapping, by_search(address, same_ns), "seed {seed}, {address} at {same_ns}");
                }
            }
        }
    }
}
