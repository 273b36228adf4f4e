//! A job's result: Arrow record batches, with their warnings.

use std::any::Any;
use std::sync::Arc;

use xparq_lake::{ColumnReader, Row, Warning};
use xparq_queries::Layout;
use xparq_queries::arrow::array::{RecordBatch, RecordBatchReader};
use xparq_queries::arrow::datatypes::SchemaRef;
use xparq_queries::arrow::error::ArrowError;

use crate::error::{Error, Result};

/// How rows are best shown to people.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Presentation {
    pub layout: Layout,
    /// How many of the first columns name a row's trace or group.
    pub label_columns: usize,
    /// What a report chose to explain, where the caller left that open. There is a line for each trace.
    pub subjects: Vec<String>,
}

/// Rows that are computed as they are read. They borrow nothing, so they can move to another thread and outlive
/// their [`crate::Lake`].
///
/// As a `RecordBatchReader` they give Arrow's errors. `Error::from` turns such an error back into the engine's.
pub struct Rows {
    schema: SchemaRef,
    batches: Box<dyn Iterator<Item = Result<RecordBatch>> + Send>,
    pub(crate) presentation: Presentation,
    pub(crate) warnings: Vec<Warning>,
    /// Each of these applies once its column is above 0 in some row.
    pub(crate) column_warnings: Vec<(String, Warning)>,
    /// These apply if there turn out to be no rows.
    pub(crate) warnings_if_empty: Vec<Warning>,
    /// It keeps a temporary lake's files until the rows are dropped.
    _files: Option<Arc<dyn Any + Send + Sync>>,
}

impl Rows {
    fn new(schema: SchemaRef, batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static) -> Self {
        Self {
            schema,
            batches: Box::new(batches),
            presentation: Presentation::default(),
            warnings: Vec::new(),
            column_warnings: Vec::new(),
            warnings_if_empty: Vec::new(),
            _files: None,
        }
    }

    pub(crate) fn of_batch(batch: RecordBatch, warnings: Vec<Warning>) -> Self {
        Self { warnings, ..Self::new(batch.schema(), std::iter::once(Ok(batch))) }
    }

    /// The query's own warnings follow `warnings`.
    pub(crate) fn of_query(
        query: xparq_queries::Rows<'static>,
        mut warnings: Vec<Warning>,
        files: Option<Arc<dyn Any + Send + Sync>>,
    ) -> Self {
        warnings.extend_from_slice(query.typed_warnings());
        Self { warnings, _files: files, ..Self::new(query.schema(), query.map(|batch| Ok(batch?))) }
    }

    pub fn presentation(&self) -> &Presentation {
        &self.presentation
    }

    /// What the reader must know. Some warnings depend on the rows, so the list grows at its end until all are read.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Returns `None` after the last batch.
    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>, Error> {
        let next = self.batches.next();
        if next.as_ref().is_some_and(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0)) {
            self.warnings_if_empty.clear();
        }
        let Some(batch) = next.transpose()? else {
            self.warnings.append(&mut self.warnings_if_empty);
            return Ok(None);
        };
        for (column, warning) in std::mem::take(&mut self.column_warnings) {
            if has_positive_value(&batch, &column)? {
                self.warnings.push(warning);
            } else {
                self.column_warnings.push((column, warning));
            }
        }
        Ok(Some(batch))
    }

    /// The remaining rows, for reading their values by the columns' names.
    pub fn one_by_one(&mut self) -> impl Iterator<Item = Result<Row, Error>> {
        Row::all_of(std::iter::from_fn(|| self.next_batch().transpose()))
    }

    pub(crate) fn into_rows(mut self) -> impl Iterator<Item = Result<Row>> {
        Row::all_of(std::iter::from_fn(move || self.next_batch().transpose()))
    }
}

fn has_positive_value(batch: &RecordBatch, column: &str) -> Result<bool> {
    let values = ColumnReader::of(batch, column)?;
    for row in 0..batch.num_rows() {
        if values.get::<Option<f64>>(row)? > Some(0.0) {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Iterator for Rows {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().map_err(|error| ArrowError::ExternalError(Box::new(error))).transpose()
    }
}

impl RecordBatchReader for Rows {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
