//! Typed values from Arrow's rows. An unknown column, a wrong type and an unexpected NULL are all errors.

use std::fmt::{self, Display};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type, TimestampMicrosecondType, UInt64Type};
use arrow_array::{
    Array, ArrayRef, BooleanArray, LargeStringArray, ListArray, RecordBatch, StringArray, StringViewArray,
};
use arrow_schema::{DataType, Schema, TimeUnit};

/// Why a value could not be read from a row.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RowError {
    #[error("there is no column {0}")]
    UnknownColumn(String),
    #[error("column {0} is NULL where a value is needed")]
    Null(String),
    #[error("column {column} holds {found}, which cannot be read as {wanted}")]
    WrongType { column: String, found: DataType, wanted: &'static str },
}

/// One value of any column. A timestamp is an integer of microseconds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Unsigned(u64),
    Float(f64),
    Text(&'a str),
    List(ArrayRef),
}

/// NULL prints as nothing.
impl Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.pad(""),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Unsigned(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(value) => f.pad(value),
            Self::List(items) => write!(f, "[{} items]", items.len()),
        }
    }
}

/// A Rust type that a [`Value`] can be converted to. Only `Option` and [`Value`] accept NULL.
pub trait FromValue<'a>: Sized {
    fn from_value(value: Value<'a>) -> Option<Self>;
}

macro_rules! integers_from_values {
    ($($integer:ty),*) => {$(
        impl FromValue<'_> for $integer {
            #[inline]
            fn from_value(value: Value) -> Option<Self> {
                match value {
                    Value::Int(number) => i128::from(number).try_into().ok(),
                    Value::Unsigned(number) => i128::from(number).try_into().ok(),
                    _ => None,
                }
            }
        }
    )*};
}

integers_from_values!(i32, u32, i64, u64, usize);

impl FromValue<'_> for f64 {
    #[inline]
    fn from_value(value: Value) -> Option<Self> {
        match value {
            Value::Float(number) => Some(number),
            Value::Int(number) => Some(number as f64),
            Value::Unsigned(number) => Some(number as f64),
            _ => None,
        }
    }
}

impl FromValue<'_> for bool {
    #[inline]
    fn from_value(value: Value) -> Option<Self> {
        if let Value::Bool(flag) = value { Some(flag) } else { None }
    }
}

impl<'a> FromValue<'a> for &'a str {
    #[inline]
    fn from_value(value: Value<'a>) -> Option<Self> {
        if let Value::Text(text) = value { Some(text) } else { None }
    }
}

impl FromValue<'_> for String {
    fn from_value(value: Value) -> Option<Self> {
        <&str>::from_value(value).map(str::to_owned)
    }
}

impl<T: for<'a> FromValue<'a>> FromValue<'_> for Vec<T> {
    fn from_value(value: Value) -> Option<Self> {
        let Value::List(items) = value else { return None };
        let reader = ColumnReader::new("", &items);
        (0..items.len()).map(|index| T::from_value(reader.value(index)?)).collect()
    }
}

impl<'a, T: FromValue<'a>> FromValue<'a> for Option<T> {
    #[inline]
    fn from_value(value: Value<'a>) -> Option<Self> {
        if matches!(value, Value::Null) { Some(None) } else { T::from_value(value).map(Some) }
    }
}

impl<'a> FromValue<'a> for Value<'a> {
    fn from_value(value: Value<'a>) -> Option<Self> {
        Some(value)
    }
}

enum TypedArray<'a> {
    Null,
    Bool(&'a BooleanArray),
    Int32(&'a [i32]),
    Int64(&'a [i64]),
    Address(&'a [u64]),
    Float(&'a [f64]),
    Text(&'a StringArray),
    LargeText(&'a LargeStringArray),
    TextView(&'a StringViewArray),
    List(&'a ListArray),
    Unsupported,
}

/// One column of a batch. A loop over millions of rows uses this to look the column up only once.
pub struct ColumnReader<'a> {
    name: &'a str,
    array: &'a dyn Array,
    typed: TypedArray<'a>,
}

impl<'a> ColumnReader<'a> {
    pub fn of(batch: &'a RecordBatch, name: &str) -> Result<Self, RowError> {
        let mut columns = batch.schema_ref().fields().iter().zip(batch.columns());
        let found = columns.find(|(field, _)| field.name() == name);
        found
            .map(|(field, array)| Self::new(field.name(), array))
            .ok_or_else(|| RowError::UnknownColumn(name.to_owned()))
    }

    fn new(name: &'a str, array: &'a ArrayRef) -> Self {
        let typed = match array.data_type() {
            DataType::Null => TypedArray::Null,
            DataType::Boolean => TypedArray::Bool(array.as_boolean()),
            DataType::Int32 => TypedArray::Int32(array.as_primitive::<Int32Type>().values()),
            DataType::Int64 => TypedArray::Int64(array.as_primitive::<Int64Type>().values()),
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                TypedArray::Int64(array.as_primitive::<TimestampMicrosecondType>().values())
            }
            DataType::UInt64 => TypedArray::Address(array.as_primitive::<UInt64Type>().values()),
            DataType::Float64 => TypedArray::Float(array.as_primitive::<Float64Type>().values()),
            DataType::Utf8 => TypedArray::Text(array.as_string()),
            DataType::LargeUtf8 => TypedArray::LargeText(array.as_string()),
            DataType::Utf8View => TypedArray::TextView(array.as_string_view()),
            DataType::List(_) => TypedArray::List(array.as_list()),
            _ => TypedArray::Unsupported,
        };
        Self { name, array: array.as_ref(), typed }
    }

    #[inline]
    fn value(&self, row: usize) -> Option<Value<'a>> {
        Some(match self.typed {
            TypedArray::Null => Value::Null,
            _ if self.array.is_null(row) => Value::Null,
            TypedArray::Bool(flags) => Value::Bool(flags.value(row)),
            TypedArray::Int32(numbers) => Value::Int(numbers[row].into()),
            TypedArray::Int64(numbers) => Value::Int(numbers[row]),
            TypedArray::Address(numbers) => Value::Unsigned(numbers[row]),
            TypedArray::Float(numbers) => Value::Float(numbers[row]),
            TypedArray::Text(texts) => Value::Text(texts.value(row)),
            TypedArray::LargeText(texts) => Value::Text(texts.value(row)),
            TypedArray::TextView(texts) => Value::Text(texts.value(row)),
            TypedArray::List(lists) => Value::List(lists.value(row)),
            TypedArray::Unsupported => return None,
        })
    }

    #[inline]
    pub fn get<T: FromValue<'a>>(&self, row: usize) -> Result<T, RowError> {
        self.value(row).and_then(T::from_value).ok_or_else(|| self.conversion_error(row, std::any::type_name::<T>()))
    }

    #[cold]
    fn conversion_error(&self, row: usize, wanted: &'static str) -> RowError {
        let column = self.name.to_owned();
        match self.value(row) {
            Some(Value::Null) => RowError::Null(column),
            _ => RowError::WrongType { column, found: self.array.data_type().clone(), wanted },
        }
    }
}

/// One row of a result or of a table, whose values are read by their columns' names.
#[derive(Clone, Debug)]
pub struct Row {
    batch: Arc<RecordBatch>,
    index: usize,
}

impl Row {
    pub fn all_in(batch: RecordBatch) -> impl Iterator<Item = Self> {
        let batch = Arc::new(batch);
        (0..batch.num_rows()).map(move |index| Self { batch: batch.clone(), index })
    }

    /// Returns the rows of all the batches, in order. A batch that failed yields its error.
    pub fn all_of<E>(batches: impl Iterator<Item = Result<RecordBatch, E>>) -> impl Iterator<Item = Result<Self, E>> {
        batches.flat_map(|batch| {
            let (rows, error) = match batch {
                Ok(batch) => (Some(Self::all_in(batch).map(Ok)), None),
                Err(error) => (None, Some(Err(error))),
            };
            rows.into_iter().flatten().chain(error)
        })
    }

    /// Reads a value. If it can be NULL, ask for an `Option`.
    pub fn get<'a, T: FromValue<'a>>(&'a self, column: &str) -> Result<T, RowError> {
        ColumnReader::of(&self.batch, column)?.get(self.index)
    }

    /// Reads a value that can be NULL.
    pub fn optional<'a, T: FromValue<'a>>(&'a self, column: &str) -> Result<Option<T>, RowError> {
        self.get(column)
    }

    pub fn int(&self, column: &str) -> Result<i64, RowError> {
        self.get(column)
    }

    pub fn float(&self, column: &str) -> Result<f64, RowError> {
        self.get(column)
    }

    pub fn text(&self, column: &str) -> Result<&str, RowError> {
        self.get(column)
    }

    /// Returns the names and types of the row's columns.
    pub fn schema(&self) -> &Schema {
        self.batch.schema_ref()
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::{Int32Array, UInt64Array};

    use super::*;

    fn row() -> Row {
        let columns: [(&str, ArrayRef); 3] = [
            ("tid", Arc::new(Int32Array::from(vec![None, Some(104)]))),
            ("stack_id", Arc::new(Int32Array::from(vec![Some(1), None]))),
            ("address", Arc::new(UInt64Array::from(vec![0, u64::MAX]))),
        ];
        Row::all_in(RecordBatch::try_from_iter(columns).unwrap()).nth(1).unwrap()
    }

    #[test]
    fn a_row_keeps_all_64_bits_of_an_address_and_reads_null_as_none() {
        let row = row();
        assert_eq!(row.int("tid").unwrap(), 104);
        assert_eq!(row.get::<u64>("address").unwrap(), u64::MAX);
        assert_eq!(row.optional::<i64>("stack_id").unwrap(), None);
    }

    #[test]
    fn an_unknown_column_an_unexpected_null_and_a_wrong_type_are_errors() {
        let row = row();
        assert!(matches!(row.optional::<i64>("pid"), Err(RowError::UnknownColumn(_))));
        assert!(matches!(row.int("stack_id"), Err(RowError::Null(_))));
        assert!(matches!(row.int("address"), Err(RowError::WrongType { .. })));
        assert!(matches!(row.text("tid"), Err(RowError::WrongType { .. })));
    }
}
