use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;

use crate::error::Result;

/// A query's batches, which are computed as they are read.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>>>;

/// Runs the queries that a table function needs.
pub trait QuerySource {
    fn stream(&self, sql: &str) -> Result<Batches>;

    /// Runs a query and may cache its result. Use it for a small result that the next call will need again.
    fn collect_once(&self, sql: &str) -> Result<Vec<RecordBatch>>;
}

/// The table that a function is called with.
pub struct InputTable {
    pub schema: SchemaRef,
    pub batches: Batches,
}
