//! The window function `kept_steps(steps, root, weight, limit)`, for trees with a limit.
//!
//! Each row is a path of `steps` under `root`. The function gives how many of its steps can be among
//! the `limit` heaviest nodes of the partition, so that SQL unfolds only those. A profile has millions
//! of nodes, nearly all too light to be shown.

use std::collections::BinaryHeap;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::arrow::datatypes::{Field, FieldRef};
use datafusion::common::exec_err;
use datafusion::error::Result;
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{PartitionEvaluator, Signature, Volatility, WindowUDF, WindowUDFImpl};

pub fn kept_steps() -> WindowUDF {
    WindowUDF::from(KeptSteps(Signature::any(4, Volatility::Immutable)))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct KeptSteps(Signature);

impl WindowUDFImpl for KeptSteps {
    fn name(&self) -> &str {
        "kept_steps"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn partition_evaluator(&self, _: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        Ok(Box::new(Evaluator))
    }

    fn field(&self, arguments: WindowUDFFieldArgs) -> Result<FieldRef> {
        Ok(Arc::new(Field::new(arguments.name(), DataType::Int64, true)))
    }
}

#[derive(Debug)]
struct Evaluator;

impl PartitionEvaluator for Evaluator {
    /// Opens nodes from the heaviest down, sorting only the rows below those that it opens.
    fn evaluate_all(&mut self, arguments: &[ArrayRef], row_count: usize) -> Result<ArrayRef> {
        let Some(paths) = arguments[0].as_list_opt::<i32>() else { return exec_err!("kept_steps takes a list first") };
        let (steps, roots) = (cast(paths.values(), &DataType::Utf8)?, cast(&arguments[1], &DataType::Utf8)?);
        let (weights, limit) = (cast(&arguments[2], &DataType::Int64)?, cast(&arguments[3], &DataType::Int64)?);
        let (steps, roots, weights) =
            (steps.as_string::<i32>(), roots.as_string::<i32>(), weights.as_primitive::<Int64Type>());
        let limit = limit.as_primitive::<Int64Type>().values().first().copied().unwrap_or_default();
        let weight = |&row: &usize| if weights.is_valid(row) { weights.value(row) } else { 0 };

        let mut kept = vec![0; row_count];
        let mut frontier = BinaryHeap::from([(i64::MAX, 0, (0..row_count).collect::<Vec<usize>>())]);
        let (mut opened, mut lightest) = (0, i64::MAX);
        // Nodes as heavy as the last one are kept too, and SQL decides among them.
        while let Some((node_weight, depth, mut rows)) =
            frontier.pop().filter(|node| opened <= limit || node.0 == lightest)
        {
            (opened, lightest) = (opened + 1, node_weight);
            rows.iter().for_each(|&row| kept[row] = i64::from(depth));
            rows.retain(|&row| depth < paths.value_length(row));
            let child = |&row: &usize| {
                (
                    if depth == 0 { roots.value(row) } else { "" },
                    steps.value((paths.value_offsets()[row] + depth) as usize),
                )
            };
            rows.sort_unstable_by_key(child);
            for below in rows.chunk_by(|a, b| child(a) == child(b)) {
                frontier.push((below.iter().map(weight).fold(0, i64::saturating_add), depth + 1, below.to_vec()));
            }
        }
        Ok(Arc::new(Int64Array::from(kept)))
    }
}
