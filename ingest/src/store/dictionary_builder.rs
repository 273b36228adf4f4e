//! Numbers the distinct values of an integer column.

use super::bit_packing::Integer;

const UNUSED: u32 = u32::MAX;
/// If the values span less than this, a table with a slot for each possible value is faster than hashing.
const MAX_DIRECT_SPAN: u64 = 1 << 16;

#[derive(Default)]
pub struct DictionaryBuilder {
    /// The distinct values, in the order of first use.
    pub entries: Vec<i64>,
    /// Each value's index in `entries`.
    pub indexes: Vec<u32>,
    slots: Vec<u32>,
}

impl DictionaryBuilder {
    /// Fills `entries` and `indexes`. Unless `force` is set, it returns `None` as soon as there are too many
    /// distinct values for a dictionary to save space.
    pub fn build<T: Integer>(&mut self, values: &[T], (min, max): (i64, i64), force: bool) -> Option<()> {
        self.entries.clear();
        self.indexes.clear();
        self.indexes.reserve(values.len());
        self.slots.clear();
        let is_direct = max.abs_diff(min) < MAX_DIRECT_SPAN;
        self.slots.resize(if is_direct { max.abs_diff(min) as usize + 1 } else { 1 << 12 }, UNUSED);
        for block in values.chunks(1024) {
            if is_direct {
                self.add_directly(block, min);
            } else {
                self.add_by_hash(block);
            }
            if !force && self.entries.len() > (1024 + self.indexes.len() / 4).min(1 << 16) {
                return None;
            }
        }
        Some(())
    }

    fn add_directly<T: Integer>(&mut self, block: &[T], min: i64) {
        let slots = &mut self.slots[..];
        let entries = &mut self.entries;
        self.indexes.extend(block.iter().map(|&value| {
            let slot = &mut slots[(value.into() - min) as usize];
            if *slot == UNUSED {
                *slot = entries.len() as u32;
                entries.push(value.into());
            }
            *slot
        }));
    }

    fn add_by_hash<T: Integer>(&mut self, block: &[T]) {
        if 4 * (self.entries.len() + block.len()) > self.slots.len() {
            self.slots = vec![UNUSED; 4 * self.slots.len()];
            for (index, &entry) in self.entries.iter().enumerate() {
                *find_slot(&mut self.slots, &self.entries, entry) = index as u32;
            }
        }
        let slots = &mut self.slots[..];
        let entries = &mut self.entries;
        self.indexes.extend(block.iter().map(|&value| {
            let slot = find_slot(slots, entries, value.into());
            if *slot == UNUSED {
                *slot = entries.len() as u32;
                entries.push(value.into());
            }
            *slot
        }));
    }
}

/// Returns the slot that holds `value`, or the free slot where it belongs.
#[inline(always)]
fn find_slot<'a>(slots: &'a mut [u32], entries: &[i64], value: i64) -> &'a mut u32 {
    let mut at = ((value as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - slots.len().trailing_zeros())) as usize;
    while entries.get(slots[at] as usize).is_some_and(|&entry| entry != value) {
        at = (at + 1) & (slots.len() - 1);
    }
    &mut slots[at]
}
