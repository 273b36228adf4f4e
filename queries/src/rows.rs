use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::execution::SendableRecordBatchStream;
use futures::StreamExt;
use tokio::runtime::Runtime;

use crate::error::{Error, Result};

/// A query's result, computed as it is read.
pub struct Rows<'a> {
    pub(crate) runtime: &'a Runtime,
    pub(crate) stream: SendableRecordBatchStream,
    pub(crate) warnings: Vec<String>,
}

impl Rows<'_> {
    pub fn schema(&self) -> SchemaRef {
        self.stream.schema()
    }

    /// Reasons to doubt that the query asks what it was meant to.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.runtime.block_on(self.stream.next()).map(|batch| batch.map_err(Error::from))
    }
}
