//! Merges stacks into the tree of a flame graph.

use std::collections::{BinaryHeap, HashMap};

use serde_json::{Value, json};
use xparq_queries::ReportOptions;

use super::reports::if_recorded;
use super::tables::rounded;
use crate::error::Result;
use crate::lake::Lake;
use crate::profile::{StackSource, WeightedStack, weighted_stacks};

/// A graph keeps only this many of the heaviest nodes. The time of a dropped node still counts in its parent's width.
const MAX_NODES: usize = 5000;

#[derive(Default)]
struct FlameNode {
    name: usize,
    /// The time on each side of a comparison. Other graphs use only the first.
    ms: [f64; 2],
    children: Vec<usize>,
}

/// Returns the names of a stack's nodes: the process, and then the frames. Addresses mean nothing to a reader and
/// differ between builds, so consecutive unresolved frames of one module become one node with the module's name.
fn node_path(stack: &WeightedStack) -> Vec<&str> {
    let is_address = |text: &str| {
        text.strip_prefix("0x").is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
    };
    let mut path = vec![stack.process.as_str()];
    for frame in &stack.frames {
        match frame.rsplit_once('!').filter(|(_, place)| is_address(place)) {
            Some((module, _)) if path.len() > 1 && path.last() == Some(&module) => {}
            Some((module, _)) => path.push(module),
            None => path.push(frame),
        }
    }
    path
}

/// Returns a flame graph's nodes in depth-first order, each as `[depth, name, ms, ms of the second side]`, or null if
/// there are none. For each stack, `side_and_factor` returns its side of a comparison and the factor by which to
/// multiply its time, or `None` to leave it out.
pub fn flame(
    lake: &Lake,
    source: StackSource,
    filters: &ReportOptions,
    side_and_factor: impl Fn(&WeightedStack) -> Option<(usize, f64)>,
) -> Result<Value> {
    let Some((stacks, _)) = if_recorded(weighted_stacks(lake, source, filters))? else { return Ok(Value::Null) };
    let mut nodes = vec![FlameNode::default()];
    let mut names = vec!["All".to_owned()];
    let mut name_indexes: HashMap<String, usize> = HashMap::new();
    let mut edges = HashMap::new();
    for stack in stacks {
        let stack = stack?;
        let Some((side, factor)) = side_and_factor(&stack).filter(|_| stack.process != "Idle") else { continue };
        let ms = factor * stack.ns as f64 / 1e6;
        let mut node = 0;
        nodes[node].ms[side] += ms;
        for node_name in node_path(&stack) {
            let name = name_indexes.get(node_name).copied().unwrap_or_else(|| {
                names.push(node_name.to_owned());
                *name_indexes.entry(node_name.to_owned()).or_insert(names.len() - 1)
            });
            node = *edges.entry((node, name)).or_insert_with(|| {
                let child = nodes.len();
                nodes[node].children.push(child);
                nodes.push(FlameNode { name, ..FlameNode::default() });
                child
            });
            nodes[node].ms[side] += ms;
        }
    }
    let weight = |node: usize| (1e6 * (nodes[node].ms[0] + nodes[node].ms[1])) as i64;
    let mut is_kept = vec![false; nodes.len()];
    let mut frontier = BinaryHeap::from([(weight(0), 0)]);
    for _ in 0..MAX_NODES {
        let Some((1.., node)) = frontier.pop() else { break };
        is_kept[node] = true;
        frontier.extend(nodes[node].children.iter().map(|&child| (weight(child), child)));
    }
    let mut rows = Vec::new();
    let mut pending = vec![(0, 0)];
    while let Some((node, depth)) = pending.pop().filter(|_| is_kept[0]) {
        rows.push(json!([depth, names[nodes[node].name], rounded(nodes[node].ms[0]), rounded(nodes[node].ms[1])]));
        let mut children: Vec<usize> = nodes[node].children.iter().copied().filter(|&child| is_kept[child]).collect();
        children.sort_by_key(|&child| weight(child));
        pending.extend(children.into_iter().map(|child| (child, depth + 1)));
    }
    Ok(if rows.is_empty() { Value::Null } else { rows.into() })
}
