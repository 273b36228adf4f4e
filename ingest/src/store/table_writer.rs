//! Appends row groups to a Parquet file in their order, whichever worker finishes first.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use arrow_schema::Schema;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnDescPtr;
use xparq_lake::StagedFolder;
use xparq_schema::Table;

use super::pages::ColumnChunk;
use crate::error::{Result, WithFilePath};
use crate::workers::{into_inner, lock};

struct WriterState {
    file: SerializedFileWriter<File>,
    next: usize,
    early: BTreeMap<usize, Vec<ColumnChunk>>,
    busy: Duration,
}

pub struct TableWriter {
    path: PathBuf,
    trace_id: String,
    schema: Schema,
    columns: Vec<ColumnDescPtr>,
    output: Mutex<WriterState>,
}

impl TableWriter {
    /// Starts a large table, whose row groups come from an [`super::Encoder`].
    pub fn create(folder: &StagedFolder, table: &Table) -> Result<Self> {
        let path = folder.file_of(table);
        let (file, _) = folder.create(table)?.into_serialized_writer().in_file(&path)?;
        let columns = file.schema_descr().columns().to_vec();
        Ok(Self {
            path,
            trace_id: folder.trace_id.clone(),
            schema: table.arrow_schema(),
            columns,
            output: Mutex::new(WriterState { file, next: 0, early: BTreeMap::new(), busy: Duration::ZERO }),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn trace_id(&self) -> &str {
        &self.trace_id
    }

    pub(super) fn schema(&self) -> &Schema {
        &self.schema
    }

    pub(super) fn columns(&self) -> &[ColumnDescPtr] {
        &self.columns
    }

    /// Appends the row group `number`, or holds it until all earlier ones have arrived. It must be called once for
    /// every number from 0 up, even if the group is empty.
    pub fn append(&self, number: usize, group: Vec<ColumnChunk>) -> Result<()> {
        let output = &mut *lock(&self.output);
        let start = Instant::now();
        output.early.insert(number, group);
        while let Some(group) = output.early.remove(&output.next) {
            output.next += 1;
            if !group.is_empty() {
                let mut writer = output.file.next_row_group().in_file(&self.path)?;
                group
                    .into_iter()
                    .try_for_each(|chunk| writer.append_column(&chunk.bytes, chunk.summary))
                    .in_file(&self.path)?;
                writer.close().in_file(&self.path)?;
            }
        }
        output.busy += start.elapsed();
        Ok(())
    }

    /// Closes the file, and returns the total time that appending took.
    pub fn finish(self) -> Result<Duration> {
        let output = into_inner(self.output);
        output.file.close().in_file(&self.path)?;
        Ok(output.busy)
    }
}
