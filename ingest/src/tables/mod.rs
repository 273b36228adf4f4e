//! The tables that are written once the events are done.

pub mod frames;
pub mod lifetimes;
pub mod stacks;
pub mod summary;

use xparq_schema::Table;
use xparq_storage::{Error, Folder, Row};

/// The rows of a stored table whose `id` counts them from 1.
fn numbered_rows<T>(
    trace: &Folder,
    table: &Table,
    columns: &[&str],
    id: &str,
    mut convert: impl FnMut(&Row) -> Option<T>,
) -> crate::error::Result<Vec<T>> {
    let mut count = 0;
    let rows = trace.rows(table, columns, |row| {
        count += 1;
        convert(row).filter(|_| row.number(id) == Some(count))
    })?;
    let is_whole = rows.len() as i64 == count;
    Ok(is_whole.then_some(rows).ok_or_else(|| Error::damaged(&trace.file(&table.file_name()), "its ids do not fit"))?)
}
