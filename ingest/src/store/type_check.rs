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

/// Returns whether `array` has the declared type. A column of texts or integers may also be a dictionary array.
fn fits(declared: &DataType, array: &dyn Array) -> bool {
    // The levels of nested items come from the keys alone, so their dictionaries must have no NULL.
    let fits_as_items = |declared, items: &dyn Array| {
        fits(declared, items) && items.as_any_dictionary_opt().is_none_or(|coded| coded.values().null_count() == 0)
    };
    match (declared, array.data_type()) {
        (DataType::Utf8 | DataType::Int32 | DataType::Int64, DataType::Dictionary(keys, values)) => {
            **keys == DataType::Int32 && **values == *declared
        }
        (DataType::List(item), DataType::List(_)) => fits_as_items(item.data_type(), array.as_list::<i32>().values()),
        (DataType::Map(..), DataType::Map(..)) => {
            let maps = array.as_map();
            fits_as_items(&DataType::Utf8, maps.keys())
                && maps.keys().null_count() == 0
                && fits_as_items(&DataType::Utf8, maps.values())
        }
        (declared, found) => declared == found,
    }
}
