//! The join itself. It indexes the left side, streams the right side past it, and applies the whole filter to the
//! pairs that the index finds.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array};
use datafusion::arrow::compute::{concat_batches, take};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::cast::as_boolean_array;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{JoinSide, JoinType, exec_datafusion_err};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExprRef};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter, build_join_schema};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, ExecutionPlanProperties, InputDistributionRequirements,
    Partitioning, PlanProperties, collect,
};
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};

use super::index::{IntervalIndex, IntervalKeys};
use crate::computed_table::BATCH_ROWS;

#[derive(Debug)]
pub struct JoinCondition {
    pub left: IntervalKeys,
    pub right: IntervalKeys,
    pub filter: JoinFilter,
    pub join_type: JoinType,
}

type SharedJoiner = Shared<BoxFuture<'static, Result<Arc<Joiner>, Arc<DataFusionError>>>>;

#[derive(Debug)]
pub struct IntervalJoinExec {
    left: Arc<dyn ExecutionPlan>,
    right: Arc<dyn ExecutionPlan>,
    condition: Arc<JoinCondition>,
    properties: Arc<PlanProperties>,
    /// The first partition that runs reads the left side for all.
    joiner: OnceLock<SharedJoiner>,
}

impl IntervalJoinExec {
    pub fn new(left: Arc<dyn ExecutionPlan>, right: Arc<dyn ExecutionPlan>, condition: Arc<JoinCondition>) -> Self {
        let (schema, _) = build_join_schema(&left.schema(), &right.schema(), &condition.join_type);
        let partitioning = Partitioning::UnknownPartitioning(right.output_partitioning().partition_count());
        let equivalences = EquivalenceProperties::new(Arc::new(schema));
        let properties = PlanProperties::new(equivalences, partitioning, EmissionType::Both, Boundedness::Bounded);
        Self { left, right, condition, properties: Arc::new(properties), joiner: OnceLock::new() }
    }

    fn read_left_side(&self, context: Arc<TaskContext>) -> impl Future<Output = Result<Joiner>> + use<> {
        let (plan, condition, schema) = (self.left.clone(), self.condition.clone(), self.schema());
        let (_, columns) = build_join_schema(&plan.schema(), &self.right.schema(), &condition.join_type);
        let running_partitions = AtomicUsize::new(self.right.output_partitioning().partition_count());
        async move {
            let batches = collect(plan.clone(), context).await?;
            let mut index = IntervalIndex::default();
            let mut row_count: u32 = 0;
            for batch in &batches {
                let end = row_count.checked_add(batch.num_rows() as u32);
                let end = end.ok_or_else(|| exec_datafusion_err!("the smaller side of a join has too many rows"))?;
                index.add(&condition.left.evaluate(batch)?, row_count..end);
                row_count = end;
            }
            index.finish();
            let left = concat_batches(&plan.schema(), &batches)?;
            let is_left_matched = (0..row_count).map(|_| AtomicBool::new(false)).collect();
            Ok(Joiner { condition, schema, columns, left, index, is_left_matched, running_partitions })
        }
    }
}

impl DisplayAs for IntervalJoinExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "IntervalJoinExec: join_type={}, filter={}", self.condition.join_type, self.condition.filter)
    }
}

impl ExecutionPlan for IntervalJoinExec {
    fn name(&self) -> &str {
        "IntervalJoinExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.left, &self.right]
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        InputDistributionRequirements::new(vec![Distribution::SinglePartition, Distribution::UnspecifiedDistribution])
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        visit(self.condition.filter.expression())
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self::new(children[0].clone(), children[1].clone(), self.condition.clone())))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let right = self.right.execute(partition, context.clone())?;
        let share = |joiner: Result<Joiner>| joiner.map(Arc::new).map_err(Arc::new);
        let joiner = self.joiner.get_or_init(|| self.read_left_side(context).map(share).boxed().shared()).clone();
        let joined = async move {
            let joiner = joiner.await.map_err(DataFusionError::Shared)?;
            let for_batches = joiner.clone();
            let probed =
                right.and_then(move |batch| std::future::ready(for_batches.clone().probe(batch).map(stream::iter)));
            let left_over = stream::once(async move { stream::iter(joiner.finish_partition()) }).flatten();
            Ok::<_, DataFusionError>(probed.try_flatten().chain(left_over))
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream::once(joined).try_flatten())))
    }
}

/// The indexed left side, which all partitions share.
struct Joiner {
    condition: Arc<JoinCondition>,
    schema: SchemaRef,
    columns: Vec<ColumnIndex>,
    left: RecordBatch,
    index: IntervalIndex,
    is_left_matched: Vec<AtomicBool>,
    running_partitions: AtomicUsize,
}

/// Some rows of one side, by their numbers. `None` stands for the NULLs that pad an outer join.
type SideRows<'a> = Option<(&'a RecordBatch, Vec<u32>)>;

fn assemble(schema: &SchemaRef, columns: &[ColumnIndex], left: SideRows, right: SideRows) -> Result<RecordBatch> {
    let [left, right] = [left, right].map(|side| side.map(|(batch, rows)| (batch, UInt32Array::from(rows))));
    let row_count = left.as_ref().or(right.as_ref()).map_or(0, |(_, rows)| rows.len());
    let array =
        |(place, column): (usize, &ColumnIndex)| match if column.side == JoinSide::Left { &left } else { &right } {
            Some((batch, rows)) => take(batch.column(column.index), rows, None),
            None => Ok(new_null_array(schema.field(place).data_type(), row_count)),
        };
    let arrays: Vec<ArrayRef> = columns.iter().enumerate().map(array).collect::<Result<_, _>>()?;
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        arrays,
        &RecordBatchOptions::new().with_row_count(Some(row_count)),
    )?)
}

impl Joiner {
    /// Returns the output for one batch of the right side. It is computed as it is read, because it can be large.
    fn probe(self: Arc<Self>, right: RecordBatch) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let keyed = self.condition.right.evaluate(&right)?;
        let mut is_right_matched = vec![false; right.num_rows()];
        let mut next_row = 0;
        let mut is_done = false;
        Ok(std::iter::from_fn(move || {
            if next_row == right.num_rows() {
                return (!std::mem::replace(&mut is_done, true))
                    .then(|| self.lone_right_rows(&right, &is_right_matched));
            }
            let (mut lefts, mut rights) = (Vec::new(), Vec::new());
            while next_row < right.num_rows() && lefts.len() < BATCH_ROWS {
                self.index.find(&keyed, next_row, &mut lefts);
                rights.resize(lefts.len(), next_row as u32);
                next_row += 1;
            }
            Some(self.passing_pairs(&right, lefts, rights, &mut is_right_matched))
        }))
    }

    fn passing_pairs(
        &self,
        right: &RecordBatch,
        lefts: Vec<u32>,
        rights: Vec<u32>,
        is_right_matched: &mut [bool],
    ) -> Result<RecordBatch> {
        let filter = &self.condition.filter;
        let pairs = assemble(
            filter.schema(),
            filter.column_indices(),
            Some((&self.left, lefts.clone())),
            Some((right, rights.clone())),
        )?;
        let passes = filter.expression().evaluate(&pairs)?.into_array(lefts.len())?;
        let passing = as_boolean_array(&passes)?
            .iter()
            .zip(lefts.into_iter().zip(rights))
            .filter(|(passes, _)| *passes == Some(true));
        let (lefts, rights): (Vec<u32>, Vec<u32>) = passing.map(|(_, pair)| pair).unzip();
        rights.iter().for_each(|&row| is_right_matched[row as usize] = true);
        if matches!(self.condition.join_type, JoinType::Left | JoinType::Full | JoinType::LeftSemi | JoinType::LeftAnti)
        {
            lefts.iter().for_each(|&row| self.is_left_matched[row as usize].store(true, Ordering::Relaxed));
        }
        match self.condition.join_type {
            JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full => {
                assemble(&self.schema, &self.columns, Some((&self.left, lefts)), Some((right, rights)))
            }
            _ => Ok(RecordBatch::new_empty(self.schema.clone())),
        }
    }

    /// Returns the rows that an outer, semi or anti join gives of the right side alone.
    fn lone_right_rows(&self, right: &RecordBatch, is_matched: &[bool]) -> Result<RecordBatch> {
        let wanted = match self.condition.join_type {
            JoinType::Right | JoinType::Full | JoinType::RightAnti => false,
            JoinType::RightSemi => true,
            _ => return Ok(RecordBatch::new_empty(self.schema.clone())),
        };
        let rows = (0..right.num_rows() as u32).filter(|&row| is_matched[row as usize] == wanted);
        assemble(&self.schema, &self.columns, None, Some((right, rows.collect())))
    }

    /// Only the last partition to finish knows which left rows have a match, so it gives the left side's lone rows.
    fn finish_partition(self: Arc<Self>) -> impl Iterator<Item = Result<RecordBatch>> {
        let is_last = self.running_partitions.fetch_sub(1, Ordering::AcqRel) == 1;
        let wanted = match self.condition.join_type {
            JoinType::Left | JoinType::Full | JoinType::LeftAnti if is_last => Some(false),
            JoinType::LeftSemi if is_last => Some(true),
            _ => None,
        };
        let row_count = wanted.map_or(0, |_| self.left.num_rows());
        (0..row_count).step_by(BATCH_ROWS).map(move |first| {
            let rows = (first..row_count.min(first + BATCH_ROWS))
                .filter(|&row| Some(self.is_left_matched[row].load(Ordering::Relaxed)) == wanted);
            assemble(&self.schema, &self.columns, Some((&self.left, rows.map(|row| row as u32).collect())), None)
        })
    }
}
