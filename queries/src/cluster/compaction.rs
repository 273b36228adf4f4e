//! Keeps the files between a query's stages in proportion to their rows.
//!
//! A batch of string views can be a slice of a large result, and then refers to all of that result's text. Arrow's IPC
//! format writes every buffer that a batch refers to, so the files would grow with the square of the rows. Ballista
//! compacts the batches that it partitions by hash, but not those that it passes on as they are.

use std::sync::Arc;

use ballista_core::JobId;
use ballista_core::execution_plans::ShuffleWriterExec;
use ballista_executor::execution_engine::{DefaultExecutionEngine, ExecutionEngine, QueryStageExecutor};
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::{CastExpr, Column};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::prelude::SessionConfig;

/// Ballista's pool of connections is private, so with this engine an executor connects anew for each file that it
/// fetches.
#[derive(Default)]
pub struct CompactingEngine(DefaultExecutionEngine);

impl ExecutionEngine for CompactingEngine {
    fn create_query_stage_exec(
        &self,
        job_id: JobId,
        stage_id: usize,
        task_id: usize,
        partitions: Vec<usize>,
        mut plan: Arc<dyn ExecutionPlan>,
        work_dir: &str,
        config: &SessionConfig,
    ) -> Result<Arc<dyn QueryStageExecutor>> {
        if plan.is::<ShuffleWriterExec>() {
            let input = compacted(plan.children()[0].clone())?;
            plan = Arc::new(ShuffleWriterExec::try_new(job_id.clone(), stage_id, input, work_dir.to_owned())?);
        }
        self.0.create_query_stage_exec(job_id, stage_id, task_id, partitions, plan, work_dir, config)
    }
}

/// Casts each column of views to plain strings and back, which copies just the text of the batch's own rows.
fn compacted(input: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
    let column = |(index, field): (usize, &FieldRef)| {
        let mut value: PhysicalExprRef = Arc::new(Column::new(field.name(), index));
        if *field.data_type() == DataType::Utf8View {
            for data_type in [DataType::Utf8, DataType::Utf8View] {
                value = Arc::new(CastExpr::new(value, data_type, None));
            }
        }
        (value, field.name().clone())
    };
    let columns: Vec<_> = input.schema().fields().iter().enumerate().map(column).collect();
    Ok(Arc::new(ProjectionExec::try_new(columns, input)?))
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::array::{AsArray, RecordBatch, StringViewArray};
    use datafusion::datasource::memory::MemorySourceConfig;
    use datafusion::physical_plan::collect;

    use super::*;

    #[test]
    fn a_slice_that_goes_through_the_cluster_takes_only_its_own_text_along() {
        let texts = StringViewArray::from_iter_values((0..10_000).map(|number| format!("{number:064}")));
        let slice = RecordBatch::try_from_iter([("text", Arc::new(texts) as _)]).unwrap().slice(500, 10);
        let input = MemorySourceConfig::try_new_exec(&[vec![slice.clone()]], slice.schema(), None).unwrap();
        let batches = futures::executor::block_on(collect(compacted(input).unwrap(), Arc::default())).unwrap();
        assert_eq!(batches, [slice]);
        let buffers = batches[0].column(0).as_string_view().data_buffers();
        assert_eq!(buffers.iter().map(|buffer| buffer.len()).sum::<usize>(), 10 * 64);
    }
}
