//! Keys mean nothing outside their trace, so a join without `trace_id` is silently wrong.

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};

/// Returns the key of each such join. In an optimized plan, subqueries and comma joins are joins too.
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
    keys.dedup();
    Ok(keys)
}
