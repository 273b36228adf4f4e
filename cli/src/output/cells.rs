//! Values as text.

use xparq_queries::arrow::array::{Array, AsArray};
use xparq_queries::arrow::datatypes::DataType;
use xparq_queries::arrow::error::ArrowError;
use xparq_queries::arrow::util::display::{ArrayFormatter, FormatOptions};

/// Text from a trace must not steer the terminal or start a new line.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        // These reorder the text around them.
        let sets_direction = matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || sets_direction {
            safe.extend(character.escape_default())
        } else {
            safe.push(character)
        }
    }
    safe
}

pub fn is_text_list(data_type: &DataType) -> bool {
    matches!(data_type, DataType::List(item) if matches!(item.data_type(), DataType::Utf8 | DataType::Utf8View))
}

/// Each value of a column in full; `None` for NULL.
pub fn texts(column: &dyn Array) -> Result<Vec<Option<String>>, ArrowError> {
    if is_text_list(column.data_type()) {
        // As in the folded stacks of flame graph tools.
        return Ok(lists(column)?.into_iter().map(|items| Some(items?.join(";"))).collect());
    }
    let (formatter, nulls) = (ArrayFormatter::try_new(column, &FormatOptions::new())?, column.logical_nulls());
    let text =
        |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| formatter.value(row).try_to_string());
    (0..column.len()).map(|row| text(row).transpose()).collect()
}

/// The items of each list in a column of lists.
pub fn lists(column: &dyn Array) -> Result<Vec<Option<Vec<String>>>, ArrowError> {
    let items = |list: &dyn Array| Ok(texts(list)?.into_iter().map(Option::unwrap_or_default).collect());
    column.as_list::<i32>().iter().map(|list| list.map(|list| items(&list)).transpose()).collect()
}
