use xparq_lake::StagedFolder;
use xparq_schema::Table;

use super::columns::Columns;
use crate::error::{Result, WithFilePath};

/// Writes a table at once, with parquet-rs's own encoder.
pub fn write_small_table(folder: &StagedFolder, table: &Table, columns: &Columns) -> Result<()> {
    let in_order = table.columns().skip(1).map(|column| columns.get(column.name).cloned());
    Ok(folder.write(table, in_order.collect::<Result<_, _>>().in_file(&folder.file_of(table))?)?)
}
