//! Converts Arrow values to text.

use xparq_engine::arrow::array::{Array, AsArray};
use xparq_engine::arrow::datatypes::{DataType, Field, Float64Type};
use xparq_engine::arrow::error::ArrowError;
use xparq_engine::arrow::util::display::{ArrayFormatter, FormatOptions};
use xparq_engine::printable;

const NULL: &str = "-";

pub fn is_text_list(data_type: &DataType) -> bool {
    matches!(data_type, DataType::List(item) if matches!(item.data_type(), DataType::Utf8 | DataType::Utf8View))
}

/// Returns each value of a column in full, and `None` for NULL.
pub fn texts(column: &dyn Array) -> Result<Vec<Option<String>>, ArrowError> {
    if is_text_list(column.data_type()) {
        // Flame graph tools separate the frames of a folded stack this way.
        return Ok(lists(column)?.into_iter().map(|items| Some(items?.join(";"))).collect());
    }
    let formatter = ArrayFormatter::try_new(column, &FormatOptions::new())?;
    let nulls = column.logical_nulls();
    let text =
        |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| formatter.value(row).try_to_string());
    (0..column.len()).map(|row| text(row).transpose()).collect()
}

/// Returns the items of each list in a column of lists, and `None` for a NULL list.
fn lists(column: &dyn Array) -> Result<Vec<Option<Vec<String>>>, ArrowError> {
    let items = |list: &dyn Array| Ok(texts(list)?.into_iter().map(Option::unwrap_or_default).collect());
    column.as_list::<i32>().iter().map(|list| list.map(|list| items(&list)).transpose()).collect()
}

/// A value in the `table` format.
#[derive(Clone)]
pub enum Cell {
    Null,
    Text(String),
    /// A list, which is drawn under its row with one line for each item.
    Lines(Vec<String>),
}

impl Cell {
    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { NULL }
    }
}

pub fn cells(field: &Field, column: &dyn Array) -> Result<Vec<Cell>, ArrowError> {
    let decimals = [("_ms", 3), ("_pct", 2)].into_iter().find(|(suffix, _)| field.name().ends_with(suffix));
    let text = |text: Option<String>| text.map_or(Cell::Null, |text| Cell::Text(printable(&text)));
    Ok(match (field.data_type(), decimals) {
        (DataType::Float64, Some((_, decimals))) => column
            .as_primitive::<Float64Type>()
            .iter()
            .map(|value| text(value.map(|value| format!("{value:.decimals$}"))))
            .collect(),
        (list, _) if is_text_list(list) => {
            lists(column)?.into_iter().map(|lines| lines.map_or(Cell::Null, Cell::Lines)).collect()
        }
        _ => texts(column)?.into_iter().map(text).collect(),
    })
}
