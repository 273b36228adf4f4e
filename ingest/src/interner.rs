use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;

/// Gives each distinct slice a number, and stores it once in one contiguous vector.
pub struct SliceInterner<T> {
    items: Vec<T>,
    ends: Vec<usize>,
    /// Each entry is a slice's number and its hash. With the hash stored, the table can grow without reading the
    /// slices.
    table: HashTable<(u32, u32)>,
    hasher: foldhash::fast::RandomState,
}

impl<T> Default for SliceInterner<T> {
    fn default() -> Self {
        Self { items: Vec::new(), ends: Vec::new(), table: HashTable::new(), hasher: Default::default() }
    }
}

impl<T: Copy + Eq + Hash> SliceInterner<T> {
    pub fn intern(&mut self, slice: &[T]) -> usize {
        let hash = self.hasher.hash_one(slice) as u32;
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        if let Some(found) =
            self.table.find(widen(hash), |entry| entry.1 == hash && self.get(entry.0 as usize) == slice)
        {
            return found.0 as usize;
        }
        let number = self.ends.len();
        self.items.extend_from_slice(slice);
        self.ends.push(self.items.len());
        self.table.insert_unique(widen(hash), (number as u32, hash), |entry| widen(entry.1));
        number
    }

    pub fn get(&self, number: usize) -> &[T] {
        &self.items[number.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[number]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[T]> {
        (0..self.ends.len()).map(|number| self.get(number))
    }
}
