//! Two window functions that prune a tree to its heaviest nodes. A profile has millions of nodes, nearly all too light
//! to be shown, and SQL should make rows only for the others.
//!
//! Each row is a path under `root`. No node outweighs its parent, so the steps that are among the
//! partition's `limit` heaviest nodes are the start of the path. A NULL limit keeps every step.
//!
//! - `kept_steps(steps, root, weight, limit)` takes a list, and gives the number of those steps.
//! - `kept_path(root, weight, limit, part, …)` takes texts with `chr(0)` between steps, and gives
//!   those steps as a list. A join copies each item of a list, but only a view of a text.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array, ListBuilder, StringBuilder};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Int64Type};
use datafusion::common::exec_err;
use datafusion::error::Result;
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{PartitionEvaluator, Signature, Volatility, WindowUDF, WindowUDFImpl};
use foldhash::HashMap;

pub fn tree_limits() -> [WindowUDF; 2] {
    [Form::List, Form::Texts].map(|form| TreeLimit(form, Signature::variadic_any(Volatility::Immutable)).into())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Form {
    List,
    Texts,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct TreeLimit(Form, Signature);

impl WindowUDFImpl for TreeLimit {
    fn name(&self) -> &str {
        if self.0 == Form::List { "kept_steps" } else { "kept_path" }
    }

    fn signature(&self) -> &Signature {
        &self.1
    }

    fn partition_evaluator(&self, _: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        Ok(Box::new(self.0))
    }

    fn field(&self, arguments: WindowUDFFieldArgs) -> Result<FieldRef> {
        let result = if self.0 == Form::List { DataType::Int64 } else { DataType::new_list(DataType::Utf8, true) };
        Ok(Arc::new(Field::new(arguments.name(), result, true)))
    }
}

impl PartitionEvaluator for Form {
    fn evaluate_all(&mut self, arguments: &[ArrayRef], row_count: usize) -> Result<ArrayRef> {
        match (self, arguments) {
            (Self::List, [paths, root, weight, limit]) if matches!(paths.data_type(), DataType::List(_)) => {
                let paths = paths.as_list::<i32>();
                let steps = cast(paths.values(), &DataType::Utf8)?;
                let steps = steps.as_string::<i32>();
                let rows =
                    paths.value_offsets().windows(2).map(|ends| (ends[0]..ends[1]).map(|at| steps.value(at as usize)));
                Ok(Arc::new(Int64Array::from(kept_depths(rows.collect(), [root, weight, limit])?)))
            }
            (Self::Texts, [root, weight, limit, parts @ ..]) => {
                let parts: Vec<ArrayRef> =
                    parts.iter().map(|part| cast(part, &DataType::Utf8View)).collect::<Result<_, _>>()?;
                let parts: Vec<_> = parts.iter().map(|part| part.as_string_view()).collect();
                let steps = |row| {
                    parts
                        .iter()
                        .filter(move |part| part.is_valid(row))
                        .flat_map(move |part| part.value(row).split('\0'))
                };
                let mut paths = ListBuilder::new(StringBuilder::new());
                for (row, depth) in
                    kept_depths((0..row_count).map(steps).collect(), [root, weight, limit])?.into_iter().enumerate()
                {
                    paths.append_value(steps(row).take(depth as usize).map(Some));
                }
                Ok(Arc::new(paths.finish()))
            }
            _ => exec_err!("write kept_steps(list, root, weight, limit) or kept_path(root, weight, limit, text, …)"),
        }
    }
}

/// Returns how many steps of each row's path are kept. It visits nodes from the heaviest down, and reads a row's next
/// step only when it visits the row's node.
fn kept_depths<'a>(
    mut steps: Vec<impl Iterator<Item = &'a str>>,
    [roots, weights, limit]: [&ArrayRef; 3],
) -> Result<Vec<i64>> {
    let roots = cast(roots, &DataType::Utf8View)?;
    let weights = cast(weights, &DataType::Int64)?;
    let limit = cast(limit, &DataType::Int64)?;
    let (roots, weights) = (roots.as_string_view(), weights.as_primitive::<Int64Type>());
    let Some(limit) = limit.as_primitive::<Int64Type>().iter().next().flatten() else {
        return Ok(steps.into_iter().map(|path| path.count() as i64).collect());
    };
    let weight = |&row: &usize| if weights.is_valid(row) { weights.value(row) } else { 0 };

    let mut kept = vec![0; steps.len()];
    let mut frontier = BinaryHeap::from([(i64::MAX, Reverse(0), (0..steps.len()).collect::<Vec<usize>>())]);
    let mut opened = 0;
    let mut last = (i64::MAX, Reverse(0));
    // Nodes as heavy and as deep as the last one are kept too, and SQL decides among them.
    while let Some((node_weight, Reverse(depth), rows)) =
        frontier.pop().filter(|node| opened <= limit || (node.0, node.1) == last)
    {
        opened += 1;
        last = (node_weight, Reverse(depth));
        let mut children: HashMap<(&str, &str), Vec<usize>> = HashMap::default();
        for row in rows {
            kept[row] = depth;
            if let Some(step) = steps[row].next() {
                children.entry((if depth == 0 { roots.value(row) } else { "" }, step)).or_default().push(row);
            }
        }
        let node = |rows: Vec<usize>| (rows.iter().map(weight).fold(0, i64::saturating_add), Reverse(depth + 1), rows);
        frontier.extend(children.into_values().map(node));
    }
    Ok(kept)
}
