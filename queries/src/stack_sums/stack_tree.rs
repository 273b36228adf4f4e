//! The table function `stack_tree`, which merges weighted stacks into trees.
//!
//! A node is a range in one list of the input's rows. Opening it sorts that range by each row's next step, which makes
//! its children. Nodes are opened from the heaviest down, so a limit spares the work for all the others.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, ListBuilder, RecordBatch, StringArray, StringBuilder};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::arrow::util::display::array_value_to_string;
use xparq_lake::Row;

use super::input::{Grouping, STACK_COLUMNS, WantedStacks, integers, take_rows};
use super::tree_steps::{StackSteps, StepTexts};
use crate::computed_table::{BATCH_ROWS, ComputedTable};
use crate::error::Result;
use crate::query_source::{InputTable, QuerySource};

/// The step after a path's last.
const END: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TreeNode {
    /// The first two fields are the order in which nodes are opened.
    weight_ns: i64,
    depth: Reverse<u32>,
    /// Its rows, as a range of [`Forest::order`].
    start: u32,
    end: u32,
    /// The number of its parent among the kept nodes.
    parent: Option<u32>,
}

/// The input's rows, and the nodes that have been kept.
struct Forest {
    /// For each row: the group of its keys, and the group of its first steps.
    groups: Vec<(u32, u32)>,
    first_steps: Vec<Vec<u32>>,
    stack_steps: StackSteps,
    /// The values of each summed column. The first is `weight_ns`.
    amounts: Vec<Vec<i64>>,
    texts: Vec<String>,
    order: Vec<u32>,
    kept: Vec<TreeNode>,
}

fn is_summed(name: &str) -> bool {
    name.starts_with("sum_")
}

fn is_first_step(name: &str) -> bool {
    name.starts_with("step_")
}

/// `options` has `detail`, `is_inverted` and `max_nodes`.
pub fn stack_tree(sampled: InputTable, options: &Row, source: &dyn QuerySource) -> Result<ComputedTable> {
    let input = sampled.schema;
    let others = input.fields().iter().map(|field| field.name().as_str()).filter(|name| is_summed(name));
    let summed: Vec<&str> = ["weight_ns"].into_iter().chain(others).collect();
    let mut keys = Grouping::new(&input, |name| {
        !STACK_COLUMNS.contains(&name) && !summed.contains(&name) && !is_first_step(name)
    })?;
    let mut first_steps = Grouping::new(&input, is_first_step)?;
    let schema = output_schema(&keys.schema, &summed);

    let mut stacks = WantedStacks::default();
    let mut groups = Vec::new();
    let mut amounts = vec![Vec::new(); summed.len()];
    let mut rows_by_tree: BTreeMap<i64, Vec<u32>> = BTreeMap::new();
    for batch in sampled.batches {
        let batch = batch?;
        stacks.add(&batch)?;
        for (row, tree) in (groups.len() as u32..).zip(integers(&batch, "tree")?) {
            rows_by_tree.entry(tree).or_default().push(row);
        }
        groups.extend(
            keys.add(&batch)?.into_iter().zip(first_steps.add(&batch)?).map(|(key, steps)| (key as u32, steps as u32)),
        );
        for (name, amounts) in summed.iter().zip(&mut amounts) {
            amounts.extend(integers(&batch, name)?);
        }
    }
    if stacks.is_empty() {
        return Ok(ComputedTable::new(schema, Vec::new()));
    }

    let mut texts = StepTexts::default();
    let first_steps = numbered_steps(&first_steps.finish()?, &mut texts)?;
    let stack_steps = StackSteps::read(
        stacks,
        groups.len(),
        options.get("detail")?,
        options.get("is_inverted")?,
        &mut texts,
        source,
    )?;
    let mut forest =
        Forest { groups, first_steps, stack_steps, amounts, texts: texts.texts, order: Vec::new(), kept: Vec::new() };
    let max_nodes = options.optional("max_nodes")?.unwrap_or(usize::MAX);
    rows_by_tree.into_values().for_each(|rows| forest.add_tree(rows, max_nodes));

    let keys = keys.finish()?;
    let batches = (0..forest.kept.len())
        .step_by(BATCH_ROWS)
        .map(|first| forest.batch(first, &keys, &schema))
        .collect::<Result<_>>()?;
    Ok(ComputedTable::new(schema, batches))
}

fn output_schema(keys: &Schema, summed: &[&str]) -> SchemaRef {
    let own = [("node", DataType::Utf8), ("path", DataType::new_list(DataType::Utf8, true))];
    let numbers =
        ["depth", "node_id", "parent_id", "self_ns"].iter().chain(summed).map(|&name| (name, DataType::Int64));
    let fields = own.into_iter().chain(numbers).map(|(name, data_type)| Arc::new(Field::new(name, data_type, true)));
    Arc::new(Schema::new(keys.fields().iter().cloned().chain(fields).collect::<Vec<_>>()))
}

/// Returns the steps in each row of `columns`, without the NULLs.
fn numbered_steps(columns: &[ArrayRef], texts: &mut StepTexts) -> Result<Vec<Vec<u32>>> {
    let of_row = |row| {
        let known = columns.iter().filter(|column| column.logical_nulls().is_none_or(|nulls| nulls.is_valid(row)));
        known.map(|column| Ok(texts.number(&array_value_to_string(column, row)?))).collect()
    };
    (0..columns.first().map_or(1, |column| column.len())).map(of_row).collect()
}

impl Forest {
    fn step(&self, row: u32, depth: u32) -> u32 {
        let first = &self.first_steps[self.groups[row as usize].1 as usize];
        let later = || self.stack_steps.of_row(row as usize).get(depth as usize - first.len());
        first.get(depth as usize).or_else(later).copied().unwrap_or(END)
    }

    fn rows(&self, node: &TreeNode) -> &[u32] {
        &self.order[node.start as usize..node.end as usize]
    }

    fn path(&self, node: &TreeNode) -> impl Iterator<Item = &str> {
        let row = self.rows(node)[0];
        (0..=node.depth.0).map(move |depth| self.texts[self.step(row, depth) as usize].as_str())
    }

    fn sum(&self, column: usize, rows: impl Iterator<Item = u32>) -> i64 {
        rows.map(|row| self.amounts[column][row as usize]).fold(0, i64::saturating_add)
    }

    /// Adds the nodes at `depth` for the rows `start..end` of `order` to `frontier`.
    fn split(&mut self, start: u32, end: u32, depth: u32, parent: Option<u32>, frontier: &mut BinaryHeap<TreeNode>) {
        let rows = start as usize..end as usize;
        let key = |row: u32| if depth == 0 { self.groups[row as usize].0 } else { 0 };
        let mut sorted: Vec<_> =
            self.order[rows.clone()].iter().map(|&row| (self.step(row, depth), key(row), row)).collect();
        sorted.sort_unstable();
        self.order[rows].iter_mut().zip(&sorted).for_each(|(place, entry)| *place = entry.2);
        let mut start = start;
        for same in sorted.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).take_while(|same| same[0].0 != END) {
            let weight_ns = self.sum(0, same.iter().map(|entry| entry.2));
            let end = start + same.len() as u32;
            frontier.push(TreeNode { weight_ns, depth: Reverse(depth), start, end, parent });
            start = end;
        }
    }

    /// Keeps the `max_nodes` heaviest nodes of these rows. Among equally heavy ones, the shallower come first and then
    /// those with the lower path.
    fn add_tree(&mut self, rows: Vec<u32>, max_nodes: usize) {
        let start = self.order.len() as u32;
        self.order.extend(rows);
        let mut frontier = BinaryHeap::new();
        self.split(start, self.order.len() as u32, 0, None, &mut frontier);
        let mut room = max_nodes;
        while let Some(first) = frontier.pop().filter(|_| room > 0) {
            let mut tied = vec![first];
            while frontier.peek().is_some_and(|next| (next.weight_ns, next.depth) == (first.weight_ns, first.depth)) {
                tied.extend(frontier.pop());
            }
            if tied.len() > room {
                // Nodes with the last one's path stay too. They differ in their keys, by which the caller sorts.
                let last = *tied.select_nth_unstable_by(room - 1, |a, b| self.path(a).cmp(self.path(b))).1;
                tied.retain(|node| self.path(node).le(self.path(&last)));
            }
            room = room.saturating_sub(tied.len());
            for node in tied {
                self.split(node.start, node.end, node.depth.0 + 1, Some(self.kept.len() as u32), &mut frontier);
                self.kept.push(node);
            }
        }
    }

    /// Returns the output's rows for the kept nodes from `first` on.
    fn batch(&self, first: usize, keys: &[ArrayRef], schema: &SchemaRef) -> Result<RecordBatch> {
        let nodes = &self.kept[first..self.kept.len().min(first + BATCH_ROWS)];
        let mut paths = ListBuilder::new(StringBuilder::new());
        nodes.iter().for_each(|node| paths.append_value(self.path(node).map(Some)));
        let numbers = |value: &dyn Fn(&TreeNode) -> Option<i64>| {
            Arc::new(nodes.iter().map(value).collect::<Int64Array>()) as ArrayRef
        };
        // Opening a node has put the rows that end in it last.
        let self_ns = |node: &TreeNode| {
            self.sum(
                0,
                self.rows(node).iter().rev().copied().take_while(|&row| self.step(row, node.depth.0 + 1) == END),
            )
        };
        let mut columns = take_rows(keys, nodes.iter().map(|node| self.groups[self.rows(node)[0] as usize].0))?;
        columns.extend([
            Arc::new(nodes.iter().map(|node| self.path(node).last()).collect::<StringArray>()) as ArrayRef,
            Arc::new(paths.finish()),
            numbers(&|node| Some(node.depth.0.into())),
            Arc::new(Int64Array::from_iter_values(first as i64..(first + nodes.len()) as i64)),
            numbers(&|node| node.parent.map(i64::from)),
            numbers(&|node| Some(self_ns(node))),
        ]);
        columns.extend(
            (0..self.amounts.len())
                .map(|column| numbers(&|node| Some(self.sum(column, self.rows(node).iter().copied())))),
        );
        Ok(RecordBatch::try_new(schema.clone(), columns)?)
    }
}
