//! Checks an array against its column's declaration. The encoder goes by the array's type and readers go by the
//! declared one, so a mismatch would give wrong values and no error.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Field};
use parquet::errors::{ParquetError, Result};

pub fn check_type(declared: &Field, array: &dyn Array, row_count: usize) -> Result<()> {
    let name = declared.name();
    if !fits(declared.data_type(), array) {
        let found = array.data_type();
        let wanted = declared.data_type();
        return Err(ParquetError::General(format!("column {name} was built as {found}, but is declared as {wanted}")));
    } else if array.len() != row_count {
        return Err(ParquetError::General(format!("column {name} has {} values for {row_count} rows", array.len())));
    }
    Ok(())
}

/// Returns whether `array` has the declared type. A text column may also be a dictionary array with no NULL
/// entries.
fn fits(declared: &DataType, array: &dyn Array) -> bool {
    match (declared, array.data_type()) {
        (DataType::Utf8, DataType::Dictionary(codes, texts)) => {
            (&**codes, &**texts) == (&DataType::Int32, &DataType::Utf8)
                && array.as_any_dictionary().values().null_count() == 0
        }
        (DataType::List(item), DataType::List(_)) => fits(item.data_type(), array.as_list::<i32>().values()),
        (DataType::Map(..), DataType::Map(..)) => {
            let maps = array.as_map();
            fits(&DataType::Utf8, maps.keys()) && maps.keys().null_count() == 0 && fits(&DataType::Utf8, maps.values())
        }
        (declared, found) => declared == found,
    }
}
