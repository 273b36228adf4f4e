//! Finds joins that lack `trace_id`. Keys are unique only within one trace, so such a join silently gives wrong rows.

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};

/// Returns the key column of each join that lacks `trace_id`. `plan` must be optimised, because only then have
/// subqueries and comma joins become join nodes.
pub fn joins_across_traces(plan: &LogicalPlan) -> Result<Vec<String>> {
    let mut keys = Vec::new();
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::Join(join) = node {
            let conditions = join.on.iter().flat_map(|(left, right)| [left, right]).chain(&join.filter);
            let mut names: Vec<&str> =
                conditions.flat_map(Expr::column_refs).map(|column| column.name.as_str()).collect();
            names.sort_unstable();
            let is_local =
                |name: &str| ["_key", "stack_id", "frame_id", "pid", "tid"].iter().any(|ending| name.ends_with(ending));
            if let Some(key) = names.iter().find(|name| is_local(name)).filter(|_| !names.contains(&"trace_id")) {
                keys.push((*key).to_owned());
            }
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    keys.sort_unstable();
    keys.dedup();
    Ok(keys)
}
