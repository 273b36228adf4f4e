use std::collections::VecDeque;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::DataFusionError;
use datafusion::execution::SendableRecordBatchStream;
use futures::StreamExt;
use xparq_schema::Table;

use crate::Lake;
use crate::error::{Error, Result};
use crate::lake_table::OnlyFolders;
use crate::trace::{self, Trace};

/// A query's result, computed as it is read.
pub struct Rows<'a> {
    pub(crate) lake: &'a Lake,
    pub(crate) stream: SendableRecordBatchStream,
    pub(crate) tables: Vec<&'static Table>,
    pub(crate) warnings: Vec<String>,
    pub(crate) is_done: bool,
    pub(crate) later_parts: VecDeque<Part>,
    /// It is planned and runs while this one does, so that no CPU waits between them.
    pub(crate) next_part: Option<Result<SendableRecordBatchStream>>,
}

/// A query for some of the traces. The rows of all parts, one after another, are the result.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub sql: String,
    pub folders: Arc<OnlyFolders>,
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
            let mut present = tables.iter().filter(|table| trace.recipe.has_file_of(table));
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
        while !self.is_done {
            if self.next_part.is_none() {
                self.next_part = self.later_parts.pop_front().map(|part| Ok(self.lake.query_part(&part)?.stream));
            }
            // Parquet's decoders can panic on a damaged page.
            let next = xparq_storage::catch_panic(|| self.lake.runtime.block_on(self.stream.next()));
            let gave_up = || Some(Err(DataFusionError::Execution("the query engine gave up".to_owned())));
            let ending = match next.unwrap_or_else(gave_up) {
                Some(Ok(batch)) => return Some(Ok(batch)),
                Some(Err(error)) => Err(self.explain(error)),
                None => match self.next_part.take() {
                    Some(Ok(stream)) => {
                        self.stream = stream;
                        continue;
                    }
                    Some(Err(error)) => Err(error),
                    None => self.check_unchanged(),
                },
            };
            self.is_done = true;
            return ending.err().map(Err);
        }
        None
    }
}
