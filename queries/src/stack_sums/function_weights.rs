//! The table function `function_weights`, which gives each function's inclusive weight.

use std::sync::Arc;

use datafusion::arrow::array::{Int32Array, Int64Array, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use foldhash::HashMap;
use xparq_lake::Row;

use super::input::{Grouping, STACK_COLUMNS, WantedStacks, integers, take_rows};
use crate::computed_table::{BATCH_ROWS, ComputedTable};
use crate::error::Result;
use crate::query_source::{InputTable, QuerySource};

/// An input row, without its stack.
struct WeightedLeaf {
    group: u32,
    frame_id: i32,
    weight_ns: i64,
}

/// `options` has `by_line` and `by_inlined`.
pub fn function_weights(sampled: InputTable, options: &Row, source: &dyn QuerySource) -> Result<ComputedTable> {
    let is_key = |name: &str| !STACK_COLUMNS.contains(&name) && !["frame_id", "weight_ns"].contains(&name);
    let mut keys = Grouping::new(&sampled.schema, is_key)?;
    let own_fields = [Field::new("frame_id", DataType::Int32, true), Field::new("weight_ns", DataType::Int64, true)];
    let schema = Arc::new(Schema::new([keys.schema.fields().to_vec(), own_fields.map(Arc::new).to_vec()].concat()));
    let mut stacks = WantedStacks::default();
    let mut leaves = Vec::new();
    for batch in sampled.batches {
        let batch = batch?;
        stacks.add(&batch)?;
        let values = integers(&batch, "frame_id")?.into_iter().zip(integers(&batch, "weight_ns")?);
        leaves.extend(keys.add(&batch)?.into_iter().zip(values).map(|(group, (frame_id, weight_ns))| WeightedLeaf {
            group: group as u32,
            frame_id: frame_id as i32,
            weight_ns,
        }));
    }
    if stacks.is_empty() {
        return Ok(ComputedTable::new(schema, Vec::new()));
    }

    // A function is named by the first of its frames.
    let lines = if options.get("by_line")? { ", source_file, line" } else { "" };
    let inlined = if options.get("by_inlined")? { ", array_to_string(inlined, ' > ')" } else { "" };
    let first_frame =
        format!("min(frame_id) OVER (PARTITION BY trace_id, module, function{lines}{inlined}) AS function_id");
    let functions = stacks.by_frame(source, &first_frame, |batch| integers(batch, "function_id"))?;

    let mut totals: HashMap<(u32, i32), i64> = HashMap::default();
    // Each function is marked with the number of the last stack that had it, so that recursion counts once.
    let mut last_stacks = vec![0_u32; functions.iter().map(Vec::len).max().unwrap_or(0)];
    let mut stack_number = 0;
    let mut on_stack = Vec::new();
    stacks.visit(source, |stack| {
        let functions = &functions[stack.trace];
        let function_of = |frame_id: i32| {
            functions.get(frame_id as usize).map(|&id| id as usize).filter(|id| (1..functions.len()).contains(id))
        };
        stack_number += 1;
        on_stack.clear();
        let all = stack.frame_ids.iter().filter_map(|&frame_id| function_of(frame_id));
        on_stack.extend(
            all.filter(|&function| std::mem::replace(&mut last_stacks[function], stack_number) != stack_number),
        );
        for leaf in stack.rows().map(|row| &leaves[row]) {
            let sampled = function_of(leaf.frame_id).filter(|&function| last_stacks[function] != stack_number);
            for &function in on_stack.iter().chain(&sampled) {
                let total = totals.entry((leaf.group, function as i32)).or_default();
                *total = total.saturating_add(leaf.weight_ns);
            }
        }
    })?;

    let keys = keys.finish()?;
    let totals: Vec<_> = totals.into_iter().collect();
    let batch = |rows: &[((u32, i32), i64)]| {
        let mut columns = take_rows(&keys, rows.iter().map(|((group, _), _)| *group))?;
        columns.push(Arc::new(Int32Array::from_iter_values(rows.iter().map(|((_, function), _)| *function))));
        columns.push(Arc::new(Int64Array::from_iter_values(rows.iter().map(|(_, weight_ns)| *weight_ns))));
        Ok(RecordBatch::try_new(schema.clone(), columns)?)
    };
    let batches = totals.chunks(BATCH_ROWS).map(batch).collect::<Result<_>>()?;
    Ok(ComputedTable::new(schema, batches))
}
