//! Finds the distinct values of a column whose parts are dictionary arrays, and each row's index among them.
//!
//! Columns that describe one thing, such as a row's thread, have the same keys. The pass over those is made once, and
//! each column then only maps the few keys that occur to its own values.

use std::hash::Hash;

use arrow_array::{Array, Int32Array, Int32DictionaryArray};
use foldhash::{HashMap, HashMapExt};

use super::bit_packing::range_of;
use super::dictionary_builder::DictionaryBuilder;
use super::known_values::extend_with_known;

const NULL: u32 = u32::MAX;

struct NumberedKeys {
    /// The keys of each part. Holding them keeps their addresses, by which they are recognised, from being reused.
    parts: Vec<Int32Array>,
    /// Where each part's dictionary starts if they are laid end to end. All are 0 if the parts share one.
    starts: Vec<usize>,
    /// Its entries are places in those dictionaries.
    distinct: DictionaryBuilder,
}

#[derive(Default)]
pub struct CodedColumns {
    /// The sets of keys in the current row group.
    numbered: Vec<NumberedKeys>,
    known_keys: Vec<i32>,
}

/// A column's distinct values, in the order of first use, and its number of values that are not NULL.
pub struct DistinctValues<T> {
    pub values: Vec<T>,
    pub count: usize,
}

impl CodedColumns {
    /// `value_at` reads an entry that is not NULL from a dictionary. If there are several distinct values, `indexes` gets
    /// the index of each row that is not NULL.
    pub fn distinct<'a, T: Hash + Eq + Copy>(
        &mut self,
        parts: &[&'a Int32DictionaryArray],
        value_at: impl Fn(&'a dyn Array, usize) -> T,
        indexes: &mut Vec<u32>,
    ) -> DistinctValues<T> {
        let NumberedKeys { starts, distinct: keys, .. } = self.numbered_keys(parts);
        let mut values = Vec::new();
        let mut index_of_value = HashMap::with_capacity(keys.entries.len());
        let index_of_key = |&place: &i64| {
            let part = starts.partition_point(|&start| start <= place as usize) - 1;
            let (dictionary, key) = (parts[part].values().as_ref(), place as usize - starts[part]);
            if dictionary.is_null(key) {
                return NULL;
            }
            *index_of_value.entry(value_at(dictionary, key)).or_insert_with_key(|value| {
                values.push(*value);
                values.len() as u32 - 1
            })
        };
        let index_of_key: Vec<u32> = keys.entries.iter().map(index_of_key).collect();
        let of_rows = keys.indexes.iter().map(|&key| index_of_key[key as usize]);
        indexes.clear();
        let mut count = keys.indexes.len();
        if index_of_key.contains(&NULL) {
            indexes.extend(of_rows.filter(|&index| index != NULL));
            count = indexes.len();
        } else if values.len() == index_of_key.len() {
            indexes.extend_from_slice(if values.len() > 1 { &keys.indexes } else { &[] });
        } else if values.len() > 1 {
            indexes.extend(of_rows);
        }
        DistinctValues { values, count }
    }

    pub fn forget_keys(&mut self) {
        self.numbered.clear();
    }

    fn numbered_keys(&mut self, parts: &[&Int32DictionaryArray]) -> &NumberedKeys {
        let is_shared = parts.iter().all(|part| part.values().to_data().ptr_eq(&parts[0].values().to_data()));
        let sizes = parts.iter().map(|part| if is_shared { 0 } else { part.values().len() });
        let starts: Vec<usize> = sizes.scan(0, |end, size| Some(std::mem::replace(end, *end + size))).collect();
        let is_same = |known: &NumberedKeys| {
            known.starts == starts
                && known.parts.iter().zip(parts).all(|(keys, part)| {
                    keys.values().ptr_eq(part.keys().values()) && keys.nulls() == part.keys().nulls()
                })
        };
        if let Some(found) = self.numbered.iter().position(is_same) {
            return &self.numbered[found];
        }
        self.known_keys.clear();
        for (part, &start) in parts.iter().zip(&starts) {
            let first = self.known_keys.len();
            extend_with_known(&mut self.known_keys, part.keys().values(), part.nulls());
            if start > 0 {
                self.known_keys[first..].iter_mut().for_each(|key| *key += start as i32);
            }
        }
        let mut distinct = DictionaryBuilder::default();
        distinct.build(&self.known_keys, range_of(&self.known_keys).unwrap_or_default(), true);
        let parts = parts.iter().map(|part| part.keys().clone()).collect();
        self.numbered.push(NumberedKeys { parts, starts, distinct });
        &self.numbered[self.numbered.len() - 1]
    }
}
