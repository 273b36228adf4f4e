//! Keys mean nothing outside their trace, so a join without `trace_id` is silently wrong.

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};

/// A warning for each such join. In an optimized plan, subqueries and comma joins are joins too.
pub fn joins_across_traces(plan: &LogicalPlan) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::Join(join) = node {
            let conditions = join.on.iter().flat_map(|(left, right)| [left, right]).chain(&join.filter);
            let mut names: Vec<&str> =
                conditions.flat_map(Expr::column_refs).map(|column| column.name.as_str()).collect();
            names.sort_unstable();
            let is_local =
                |name: &str| ["_key", "stack_id", "frame_id", "pid", "tid"].iter().any(|ending| name.ends_with(ending));
            if let Some(key) = names.iter().find(|name| is_local(name)).filter(|_| !names.contains(&"trace_id")) {
                warnings.push(format!(
                    "this query joins on {key} without trace_id, so it mixes the rows of different traces; \
                     add trace_id to the join, or choose one trace with --trace"
                ));
            }
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    warnings.dedup();
    Ok(warnings)
}
