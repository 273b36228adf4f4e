use std::panic::{AssertUnwindSafe, catch_unwind};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::DataFusionError;
use datafusion::execution::SendableRecordBatchStream;
use futures::StreamExt;
use xparq_schema::Table;

use crate::Lake;
use crate::error::{Error, Result};
use crate::trace::{self, Trace};

/// A query's result, computed as it is read.
pub struct Rows<'a> {
    pub(crate) lake: &'a Lake,
    pub(crate) stream: SendableRecordBatchStream,
    pub(crate) tables: Vec<&'static Table>,
    pub(crate) warnings: Vec<String>,
    pub(crate) is_done: bool,
}

impl Rows<'_> {
    pub fn schema(&self) -> SchemaRef {
        self.stream.schema()
    }

    /// Reasons to doubt that the query asks what it was meant to.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// DataFusion does not say which file it could not decode, so this reads them all to find it.
    fn explain(&self, error: DataFusionError) -> Error {
        let text = error.to_string();
        let concerns_a_file = ["Parquet", "Arrow error: External", "gave up"].iter().any(|sign| text.contains(sign));
        let tables = &self.tables;
        let check = |trace: &Trace| {
            let mut present = tables.iter().filter(|table| table.is_written_by(trace.recipe.decoder_version));
            Ok(present.try_for_each(|table| trace.storage.rows(table, &[], |_| None::<()>).map(drop))?)
        };
        let traces: Vec<&Trace> = self.lake.traces().iter().filter(|_| concerns_a_file).collect();
        trace::for_each(&traces, check).err().unwrap_or_else(|| error.into())
    }

    /// Files of one trace that were written with different options do not fit each other.
    fn check_unchanged(&self) -> Result<()> {
        let is_touched = |trace: &&Trace| trace.written.is_none() || trace.written != trace::written(&trace.storage);
        let traces: Vec<&Trace> =
            self.lake.traces().iter().filter(|_| self.tables.len() > 1).filter(is_touched).collect();
        let check = |trace: &Trace| match Trace::read(&trace.storage, Default::default())? {
            Some(now) if now.recipe == trace.recipe => Ok(()),
            _ => Err(Error::in_file(
                &trace.folder,
                "was removed or ingested with other options while it was being read; run the query again",
            )),
        };
        trace::for_each(&traces, check).map(drop)
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_done {
            return None;
        }
        // Parquet's decoders can panic on a damaged page.
        let next = catch_unwind(AssertUnwindSafe(|| self.lake.runtime.block_on(self.stream.next())));
        let next =
            next.unwrap_or_else(|_| Some(Err(DataFusionError::Execution("the query engine gave up".to_owned()))));
        self.is_done = !matches!(next, Some(Ok(_)));
        match next {
            Some(batch) => Some(batch.map_err(|error| self.explain(error))),
            None => self.check_unchanged().err().map(Err),
        }
    }
}
