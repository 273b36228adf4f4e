//! Builds named Arrow columns from rows. A getter returns `None` for NULL.

use std::fmt::{Display, Write};
use std::hash::Hash;
use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type, TimestampMicrosecondType, UInt64Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, DictionaryArray, Int32Array, NullArray, PrimitiveArray,
    StringArray,
};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::ArrowError;
use foldhash::HashMap;

use crate::ids::Id;

/// All columns of a table except `trace_id`, in any order.
#[derive(PartialEq)]
pub struct Columns {
    pub rows: usize,
    arrays: Vec<(&'static str, ArrayRef)>,
}

pub struct ColumnsBuilder<'a, Row> {
    rows: &'a [Row],
    arrays: Vec<(&'static str, ArrayRef)>,
}

/// Converts an id or count for an INT column. Returns `None` above `i32::MAX`: Windows writes -1 for "none", and no
/// real value is that large.
#[inline(always)]
pub fn to_i32(value: u32) -> Option<i32> {
    value.try_into().ok()
}

/// Builds a dictionary of strings for [`ColumnsBuilder::coded`].
pub fn dictionary(texts: impl IntoIterator<Item = impl AsRef<str>>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(texts))
}

/// Numbers distinct values from 0, in the order of first use.
pub struct Codes<T>(HashMap<T, i32>);

impl<T> Default for Codes<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T: Hash + Eq> Codes<T> {
    #[inline(always)]
    pub fn code(&mut self, value: T) -> i32 {
        let next = self.0.len() as i32;
        *self.0.entry(value).or_insert(next)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn in_order(&self) -> Vec<&T> {
        let mut values = vec![None; self.0.len()];
        self.0.iter().for_each(|(value, &code)| values[code as usize] = Some(value));
        values.into_iter().flatten().collect()
    }
}

impl<T: Hash + Eq + Display> Codes<T> {
    /// Returns the values' texts, as a [`dictionary`].
    pub fn texts(&self) -> ArrayRef {
        shown(self.in_order().into_iter().map(Some))
    }
}

fn shown(values: impl ExactSizeIterator<Item = Option<impl Display>>) -> ArrayRef {
    let mut texts = StringBuilder::with_capacity(values.len(), 0);
    for value in values {
        // Writing to a builder cannot fail.
        let written = value.map(|value| _ = write!(texts, "{value}"));
        texts.append_option(written.map(|()| ""));
    }
    Arc::new(texts.finish())
}

fn own_bytes(array: &dyn Array) -> usize {
    match (array.as_any_dictionary_opt(), array.as_list_opt::<i32>(), array.as_map_opt()) {
        (Some(coded), ..) => coded.keys().get_buffer_memory_size(),
        (_, Some(lists), _) => own_bytes(lists.values()),
        (.., Some(maps)) => own_bytes(maps.keys()) + own_bytes(maps.values()),
        _ => array.get_buffer_memory_size(),
    }
}

impl Columns {
    pub fn of<Row>(rows: &[Row]) -> ColumnsBuilder<'_, Row> {
        ColumnsBuilder { rows, arrays: Vec::new() }
    }

    /// Appends the columns of `more`. If two have the same name, the first is used.
    pub fn and(mut self, more: Self) -> Self {
        self.arrays.extend(more.arrays);
        self
    }

    /// Returns, for each of `rows`, the row of these columns that `index` names, or NULLs. Nothing is copied: the result
    /// has dictionary arrays with the same keys, which the encoder then reads only once.
    pub fn looked_up_for<Row>(&self, rows: &[Row], index: impl FnMut(&Row) -> Option<i32>) -> Self {
        self.at(Self::of(rows).primitive(index))
    }

    /// Builds columns that depend only on `key`. `describe` builds them for the distinct keys.
    pub fn by_key<Row, Key: Hash + Eq + Copy>(
        rows: &[Row],
        key: impl Fn(&Row) -> Key,
        describe: impl FnOnce(&[&Key]) -> Self,
    ) -> Self {
        let mut codes = Codes::default();
        let mut previous = None;
        let indexes = Self::of(rows).primitive(|row| {
            let key = key(row);
            previous = previous.filter(|(same, _)| *same == key).or_else(|| Some((key, codes.code(key))));
            previous.map(|(_, code)| code)
        });
        describe(&codes.in_order()).at(indexes)
    }

    fn at(&self, indexes: Int32Array) -> Self {
        let rows = indexes.len();
        let keys = DictionaryArray::new(indexes, Arc::new(NullArray::new(self.rows)));
        let looked_up =
            |(name, values): &(_, ArrayRef)| (*name, Arc::new(keys.with_values(values.clone())) as ArrayRef);
        Self { rows, arrays: self.arrays.iter().map(looked_up).collect() }
    }

    /// Returns about how much memory the rows take, without the dictionaries, which most chunks share.
    pub fn own_bytes(&self) -> usize {
        self.arrays.iter().map(|(_, array)| own_bytes(array)).sum()
    }

    pub fn get(&self, name: &str) -> Result<&ArrayRef, ArrowError> {
        let found = self.arrays.iter().find(|array| array.0 == name);
        found.map(|array| &array.1).ok_or_else(|| ArrowError::SchemaError(format!("column {name} was not built")))
    }
}

impl<'a, Row> ColumnsBuilder<'a, Row> {
    pub fn array(mut self, name: &'static str, array: ArrayRef) -> Self {
        self.arrays.push((name, array));
        self
    }

    #[inline(always)]
    fn primitive<T: ArrowPrimitiveType>(&self, mut get: impl FnMut(&'a Row) -> Option<T::Native>) -> PrimitiveArray<T> {
        let mut values = Vec::with_capacity(self.rows.len());
        let mut validity = Vec::with_capacity(self.rows.len().div_ceil(64));
        for rows in self.rows.chunks(64) {
            let mut word = 0_u64;
            values.extend(rows.iter().enumerate().map(|(bit, row)| {
                let value = get(row);
                word |= u64::from(value.is_some()) << bit;
                value.unwrap_or_default()
            }));
            validity.push(word.to_le());
        }
        let nulls = NullBuffer::new(BooleanBuffer::new(validity.into(), 0, values.len()));
        PrimitiveArray::new(values.into(), Some(nulls).filter(|nulls| nulls.null_count() > 0))
    }

    pub fn int32(self, name: &'static str, get: impl Fn(&'a Row) -> Option<i32>) -> Self {
        let array = self.primitive::<Int32Type>(get);
        self.array(name, Arc::new(array))
    }

    pub fn id<T: Id>(self, name: &'static str, get: impl Fn(&'a Row) -> Option<T>) -> Self {
        self.int32(name, |row| get(row).map(Id::number))
    }

    pub fn int64(self, name: &'static str, get: impl Fn(&'a Row) -> Option<i64>) -> Self {
        let array = self.primitive::<Int64Type>(get);
        self.array(name, Arc::new(array))
    }

    pub fn address(self, name: &'static str, get: impl Fn(&'a Row) -> Option<u64>) -> Self {
        let array = self.primitive::<UInt64Type>(get);
        self.array(name, Arc::new(array))
    }

    /// Adds a timestamp column from microseconds since 1970.
    pub fn timestamp(self, name: &'static str, get: impl Fn(&'a Row) -> Option<i64>) -> Self {
        let array = self.primitive::<TimestampMicrosecondType>(get).with_timezone("UTC");
        self.array(name, Arc::new(array))
    }

    pub fn flag(self, name: &'static str, get: impl Fn(&'a Row) -> Option<bool>) -> Self {
        let words = self.rows.chunks(64).map(|rows| {
            rows.iter().map(&get).rfold((0_u64, 0_u64), |(values, validity), value| {
                (values << 1 | u64::from(value == Some(true)), validity << 1 | u64::from(value.is_some()))
            })
        });
        let (values, validity): (Vec<u64>, Vec<u64>) = words.map(|words| (words.0.to_le(), words.1.to_le())).unzip();
        let bits = |words: Vec<u64>| BooleanBuffer::new(words.into(), 0, self.rows.len());
        let array = BooleanArray::new(bits(values), Some(NullBuffer::new(bits(validity))));
        self.array(name, Arc::new(array))
    }

    /// Adds a text column from indexes into a [`dictionary`].
    pub fn coded(self, name: &'static str, texts: &ArrayRef, get: impl Fn(&'a Row) -> Option<i32>) -> Self {
        let array = DictionaryArray::new(self.primitive::<Int32Type>(get), texts.clone());
        self.array(name, Arc::new(array))
    }

    /// Adds a text column whose values repeat, and builds a dictionary for it.
    pub fn interned<T: Hash + Eq + Display>(self, name: &'static str, get: impl Fn(&'a Row) -> Option<T>) -> Self {
        let mut texts = Codes::default();
        let codes = self.primitive::<Int32Type>(|row| Some(texts.code(get(row)?)));
        self.array(name, Arc::new(DictionaryArray::new(codes, texts.texts())))
    }

    /// Adds a text column from values that rarely repeat.
    pub fn shown<T: Display>(self, name: &'static str, get: impl Fn(&'a Row) -> Option<T>) -> Self {
        let array = shown(self.rows.iter().map(get));
        self.array(name, array)
    }

    pub fn text<T: AsRef<str>>(self, name: &'static str, get: impl Fn(&'a Row) -> Option<T>) -> Self {
        let array: StringArray = self.rows.iter().map(get).collect();
        self.array(name, Arc::new(array))
    }

    pub fn text_list(self, name: &'static str, get: impl Fn(&'a Row) -> Option<&'a [String]>) -> Self {
        let mut lists = ListBuilder::new(StringBuilder::new());
        lists.extend(self.rows.iter().map(|row| Some(get(row)?.iter().map(Some))));
        self.array(name, Arc::new(lists.finish()))
    }

    pub fn finish(self) -> Columns {
        Columns { rows: self.rows.len(), arrays: self.arrays }
    }
}
