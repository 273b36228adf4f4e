//! Creates the tables' files in one trace's folder.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use xparq_schema::{FORMAT_VERSION, FORMAT_VERSION_KEY, Table};

use super::pages::ZSTD_LEVEL;
use super::{Columns, TableWriter, dictionary};
use crate::error::{InFile, Result};

pub struct TraceFolder {
    pub path: PathBuf,
    pub trace_id: String,
}

impl TraceFolder {
    /// For a large table, whose row groups come from an [`super::Encoder`].
    pub fn create(&self, table: &Table) -> Result<TableWriter> {
        let path = self.path.join(table.file_name());
        let (file, _) = open(table, &path)?.into_serialized_writer().in_file(&path)?;
        Ok(TableWriter::new(path, self.trace_id.clone(), file))
    }

    /// Writes a small table at once.
    pub fn write(&self, table: &Table, columns: Columns) -> Result<()> {
        let path = self.path.join(table.file_name());
        let trace_ids = dictionary(std::iter::repeat_n(&self.trace_id, columns.rows));
        let others = table.columns().skip(1).map(|column| columns.get(column.name).cloned());
        let arrays: Vec<ArrayRef> =
            std::iter::once(Ok(trace_ids)).chain(others).collect::<Result<_, _>>().in_file(&path)?;
        let batch = RecordBatch::try_new(Arc::new(table.arrow_schema()), arrays).in_file(&path)?;
        let mut writer = open(table, &path)?;
        writer.write(&batch).in_file(&path)?;
        writer.close().map(drop).in_file(&path)
    }
}

fn open(table: &Table, path: &Path) -> Result<ArrowWriter<File>> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL).in_file(path)?))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_key_value_metadata(Some(vec![KeyValue::new(FORMAT_VERSION_KEY.to_owned(), FORMAT_VERSION.to_string())]))
        .build();
    ArrowWriter::try_new(File::create(path).in_file(path)?, Arc::new(table.arrow_schema()), Some(properties))
        .in_file(path)
}
