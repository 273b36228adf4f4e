//! Builds named Arrow columns from rows. In each getter `None` is NULL.

use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::types::{Int32Type, Int64Type, TimestampMicrosecondType, UInt64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, DictionaryArray, PrimitiveArray, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::ArrowError;

use crate::ids::Id;

/// All columns of a table but `trace_id`, in any order.
pub struct Columns {
    pub rows: usize,
    arrays: Vec<(&'static str, ArrayRef)>,
}

pub struct ColumnsBuilder<'a, Row> {
    rows: &'a [Row],
    arrays: Vec<(&'static str, ArrayRef)>,
}

/// An id or count as an INT. Windows writes -1 for none, and none that is real is larger.
#[inline(always)]
pub fn small(value: u32) -> Option<i32> {
    value.try_into().ok()
}

/// The distinct texts for [`ColumnsBuilder::coded`].
pub fn dictionary(texts: impl IntoIterator<Item = impl AsRef<str>>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(texts))
}

impl Columns {
    pub fn of<Row>(rows: &[Row]) -> ColumnsBuilder<'_, Row> {
        ColumnsBuilder { rows, arrays: Vec::new() }
    }

    pub fn and(mut self, more: Self) -> Self {
        self.arrays.extend(more.arrays);
        self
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
    fn primitive<T: ArrowPrimitiveType>(&self, get: impl Fn(&'a Row) -> Option<T::Native>) -> PrimitiveArray<T> {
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

    /// From microseconds since 1970.
    pub fn timestamp(self, name: &'static str, get: impl Fn(&'a Row) -> Option<i64>) -> Self {
        let array = self.primitive::<TimestampMicrosecondType>(get).with_timezone("UTC");
        self.array(name, Arc::new(array))
    }

    pub fn flag(self, name: &'static str, get: impl Fn(&'a Row) -> Option<bool>) -> Self {
        let bits = |is_set: fn(Option<bool>) -> bool| {
            BooleanBuffer::collect_bool(self.rows.len(), |row| is_set(get(&self.rows[row])))
        };
        let array =
            BooleanArray::new(bits(|value| value == Some(true)), Some(NullBuffer::new(bits(|value| value.is_some()))));
        self.array(name, Arc::new(array))
    }

    /// Text, as indexes into a [`dictionary`].
    pub fn coded(self, name: &'static str, texts: &ArrayRef, get: impl Fn(&'a Row) -> Option<i32>) -> Self {
        let array = DictionaryArray::new(self.primitive::<Int32Type>(get), texts.clone());
        self.array(name, Arc::new(array))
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
