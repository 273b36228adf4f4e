//! One table over the chosen traces' files. It opens nothing until a query scans it.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::datasource::TableType;
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::Expr;
use datafusion::object_store::{ObjectMeta, path::Path as ObjectPath};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use xparq_schema::Table;

use crate::Trace;
use crate::trace::damaged;

/// Only for choosing the smaller side of a join.
const TYPICAL_ROW_BYTES: u64 = 8;

#[derive(Debug)]
pub struct LakeTable {
    /// The declared schema, so that a column added later is NULL in older traces.
    schema: SchemaRef,
    files: Vec<PathBuf>,
}

impl LakeTable {
    pub fn new(table: &Table, traces: &[Trace]) -> Self {
        let for_queries = |field: &Arc<Field>| match field.data_type() {
            DataType::Utf8 => Field::new(field.name(), DataType::Utf8View, true),
            other => Field::new(field.name(), other.clone(), true),
        };
        let fields: Vec<Field> = table.arrow_schema().fields().iter().map(for_queries).collect();
        Self {
            schema: Arc::new(Schema::new(fields)),
            files: traces.iter().map(|trace| trace.folder.join(table.file_name())).collect(),
        }
    }

    fn objects(&self) -> Result<Vec<PartitionedFile>> {
        let describe = |path: &PathBuf| -> std::io::Result<ObjectMeta> {
            let metadata = path.metadata()?;
            let location = ObjectPath::from_filesystem_path(path)
                .map_err(|cause| std::io::Error::new(ErrorKind::InvalidInput, cause))?;
            Ok(ObjectMeta {
                location,
                last_modified: metadata.modified()?.into(),
                size: metadata.len(),
                e_tag: None,
                version: None,
            })
        };
        // Every table so far is in every trace, so a missing file is damage, not an empty table.
        let object =
            |path| describe(path).map_err(|cause| DataFusionError::Execution(damaged(path, cause).to_string()));
        self.files.iter().map(|path| object(path).map(PartitionedFile::from)).collect()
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
        let files = self.objects()?;
        if files.is_empty() {
            return Ok(Arc::new(EmptyExec::new(datafusion::common::project_schema(&self.schema, projection)?)));
        }
        let bytes: u64 = files.iter().map(|file| file.object_meta.size).sum();
        let statistics = Statistics::new_unknown(&self.schema)
            .with_num_rows(Precision::Inexact((bytes / TYPICAL_ROW_BYTES) as usize));
        let options = state.table_options().parquet.clone();
        let source = ParquetSource::new(self.schema.clone()).with_table_parquet_options(options.clone());
        let scan = FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(source))
            .with_file_groups(FileGroup::new(files).split_files(state.config().target_partitions()))
            .with_statistics(statistics)
            .with_projection_indices(projection.cloned())?
            .with_limit(limit);
        ParquetFormat::new().with_options(options).create_physical_plan(state, scan.build()).await
    }
}
