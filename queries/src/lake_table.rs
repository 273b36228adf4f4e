//! One table over the chosen traces' files. It opens nothing until a query scans it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::datasource::TableType;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::Expr;
use datafusion::object_store::path::Path as ObjectPath;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use xparq_schema::Table;
use xparq_storage::{Folder, map_in_parallel};

use crate::local_files::{LocalFiles, unreadable};

/// Only for choosing the smaller side of a join.
const TYPICAL_ROW_BYTES: u64 = 8;

/// Who reads a folder's files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Readers {
    /// This process, with several threads on one file.
    Sharing,
    /// This process, with one thread on each.
    OneEach,
    /// A cluster's executors, which find them under the same path.
    #[cfg_attr(not(feature = "cluster"), allow(dead_code))]
    Executors,
}

/// As an extension of a session's settings, it narrows every table to these traces.
#[derive(Debug)]
pub struct OnlyFolders(pub HashSet<PathBuf>);

#[derive(Debug)]
pub struct LakeTable {
    pub table: &'static Table,
    /// Of the traces that have the table's file. In these, a missing one is damage.
    pub folders: Vec<Folder>,
    /// The declared schema, so that a column added later is NULL in older traces.
    schema: SchemaRef,
    readers: Readers,
}

impl LakeTable {
    pub fn new(table: &'static Table, folders: Vec<Folder>, readers: Readers) -> Self {
        let for_queries = |field: &Arc<Field>| match field.data_type() {
            DataType::Utf8 => Field::new(field.name(), DataType::Utf8View, true),
            other => Field::new(field.name(), other.clone(), true),
        };
        let fields: Vec<Field> = table.arrow_schema().fields().iter().map(for_queries).collect();
        Self { table, folders, schema: Arc::new(Schema::new(fields)), readers }
    }

    /// The file as an object of a store.
    fn object(&self, folder: &Folder) -> Result<PartitionedFile> {
        let (name, path) = (self.table.file_name(), folder.file(&self.table.file_name()));
        if let Some(remote) = &folder.remote {
            let found = remote.head(&name).map_err(|error| DataFusionError::Execution(error.to_string()))?;
            return Ok(found.ok_or_else(|| unreadable(&path, "it is missing"))?.into());
        }
        let mut file = PartitionedFile::new("", path.metadata().map_err(|cause| unreadable(&path, cause))?.len());
        file.object_meta.location =
            ObjectPath::from_filesystem_path(&path).map_err(|cause| unreadable(&path, cause))?;
        Ok(file)
    }
}

#[async_trait]
impl TableProvider for LakeTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        _filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let only = state.config().get_extension::<OnlyFolders>();
        let is_wanted = |folder: &&Folder| only.as_ref().is_none_or(|only| only.0.contains(&folder.path));
        let folders: Vec<&Folder> = self.folders.iter().filter(is_wanted).collect();
        let Some(first) = folders.first() else {
            return Ok(Arc::new(EmptyExec::new(datafusion::common::project_schema(&self.schema, projection)?)));
        };
        let mut source =
            ParquetSource::new(self.schema.clone()).with_table_parquet_options(state.table_options().parquet.clone());
        let files: Vec<PartitionedFile> = if first.remote.is_some() || self.readers == Readers::Executors {
            map_in_parallel(&folders, first.readers(), |folder| self.object(folder))
                .into_iter()
                .collect::<Result<_>>()?
        } else {
            let (mut local, name) = (LocalFiles::default(), self.table.file_name());
            let files = folders.iter().map(|folder| local.add(folder.file(&name), self.readers == Readers::Sharing));
            let files = files.collect::<Result<_>>()?;
            source = source.with_parquet_file_reader_factory(Arc::new(local));
            files
        };
        let store = first
            .remote
            .as_ref()
            .map_or(Ok(ObjectStoreUrl::local_filesystem()), |remote| ObjectStoreUrl::parse(&remote.bucket_url))?;
        let bytes: u64 = files.iter().map(|file| file.object_meta.size).sum();
        let statistics = Statistics::new_unknown(&self.schema)
            .with_num_rows(Precision::Inexact((bytes / TYPICAL_ROW_BYTES) as usize));
        let scan = FileScanConfigBuilder::new(store, Arc::new(source))
            .with_file_groups(FileGroup::new(files).split_files(state.config().target_partitions()))
            .with_statistics(statistics)
            .with_projection_indices(projection.cloned())?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(scan.build()))
    }
}
