use xparq_lake::{Error, Folder, Row, RowError};
use xparq_schema::Table;

/// Reads a stored table whose column `id` numbers the rows from 1. The table is reported as damaged if the ids are
/// out of sequence, or if `convert` returns `None`, as it should for a row with an invalid reference.
pub fn numbered_rows<T>(
    trace: &Folder,
    table: &Table,
    columns: &[&str],
    id: &str,
    mut convert: impl FnMut(&Row) -> Result<Option<T>, RowError>,
) -> crate::error::Result<Vec<T>> {
    let mut count = 0;
    let rows = trace.rows(table, columns, |row| {
        count += 1;
        if row.int(id)? == count { convert(row) } else { Ok(None) }
    })?;
    let rows: Option<Vec<T>> = rows.into_iter().collect();
    Ok(rows.ok_or_else(|| {
        Error::damaged(&trace.file(&table.file_name()), "its ids are out of sequence or refer to missing rows")
    })?)
}
