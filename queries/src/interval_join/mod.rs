//! An optimiser rule for joins by time, such as "the run that covers each sample".
//!
//! DataFusion pairs all rows whose equal keys match, and then filters the pairs. With a key such as `cpu` that is
//! nearly every pair. If the filter bounds one side by the other from both directions, this rule puts in a join that
//! looks up only the rows whose intervals can overlap.

mod exec;
mod index;

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{JoinSide, JoinType, NullEquality};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, Column, IsNullExpr};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExprRef, split_conjunction};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec};

use self::exec::{IntervalJoinExec, JoinCondition};
use self::index::IntervalKeys;

/// Returns DataFusion's physical rules with this one among them. It runs once the smaller side of each join is on the
/// left, and before inputs are partitioned.
pub fn physical_rules() -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
    let mut rules = PhysicalOptimizer::new().rules;
    let place = rules.iter().position(|rule| rule.name() == "join_selection").map_or(0, |index| index + 1);
    rules.insert(place, Arc::new(UseIntervalJoins));
    rules
}

#[derive(Debug)]
struct UseIntervalJoins;

impl PhysicalOptimizerRule for UseIntervalJoins {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let rewrite = |node: Arc<dyn ExecutionPlan>| {
            Ok(match (condition_of(node.as_ref()), &node.children()[..]) {
                (Some(condition), &[left, right]) => {
                    Transformed::yes(
                        Arc::new(IntervalJoinExec::new(left.clone(), right.clone(), Arc::new(condition))) as _
                    )
                }
                _ => Transformed::no(node.clone()),
            })
        };
        plan.transform_up(rewrite).data()
    }

    fn name(&self) -> &str {
        "use_interval_joins"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Returns `None` unless `node` is a join whose filter has both a lower and an upper bound.
fn condition_of(node: &dyn ExecutionPlan) -> Option<JoinCondition> {
    let (on, filter, join_type) = if let Some(join) = node.downcast_ref::<HashJoinExec>() {
        let is_plain =
            join.projection.is_none() && !join.null_aware && join.null_equality == NullEquality::NullEqualsNothing;
        (&join.on[..], join.filter.as_ref().filter(|_| is_plain)?, join.join_type)
    } else {
        let join = node.downcast_ref::<NestedLoopJoinExec>().filter(|join| !join.contains_projection())?;
        (&[][..], join.filter()?, *join.join_type())
    };
    if matches!(join_type, JoinType::LeftMark | JoinType::RightMark) || node.fetch().is_some() {
        return None;
    }
    let bounds: Vec<Bound> =
        split_conjunction(filter.expression()).into_iter().filter_map(|part| Bound::of(part, filter)).collect();
    let lower = bounds.iter().find(|bound| bound.is_left_lower)?;
    let upper = bounds.iter().find(|bound| !bound.is_left_lower)?;
    let (left_keys, right_keys) = on.iter().cloned().unzip();
    let null_is_open = lower.null_is_open || upper.null_is_open;
    Some(JoinCondition {
        left: IntervalKeys { equal: left_keys, start: lower.left.clone(), end: upper.left.clone(), null_is_open },
        right: IntervalKeys { equal: right_keys, start: upper.right.clone(), end: lower.right.clone(), null_is_open },
        filter: filter.clone(),
        join_type,
    })
}

/// A comparison of an integer from the left side with one from the right.
struct Bound {
    left: PhysicalExprRef,
    right: PhysicalExprRef,
    /// Whether it says that the left value is at most the right one, as opposed to at least.
    is_left_lower: bool,
    /// Whether it also holds for a NULL, as in `in_range`.
    null_is_open: bool,
}

impl Bound {
    fn of(condition: &PhysicalExprRef, filter: &JoinFilter) -> Option<Self> {
        let binary = condition.downcast_ref::<BinaryExpr>()?;
        let is_first_lower = match binary.op() {
            Operator::Lt | Operator::LtEq => true,
            Operator::Gt | Operator::GtEq => false,
            Operator::Or => {
                let or_null = |test: &PhysicalExprRef, comparison: &PhysicalExprRef| {
                    let tested = test.downcast_ref::<IsNullExpr>()?.arg();
                    let compared = comparison.downcast_ref::<BinaryExpr>()?;
                    let bound = Self::of(comparison, filter)
                        .filter(|_| [compared.left(), compared.right()].contains(&tested))?;
                    Some(Self { null_is_open: true, ..bound })
                };
                return or_null(binary.left(), binary.right()).or_else(|| or_null(binary.right(), binary.left()));
            }
            _ => return None,
        };
        match (of_one_side(binary.left(), filter)?, of_one_side(binary.right(), filter)?) {
            ((JoinSide::Left, left), (JoinSide::Right, right)) => {
                Some(Self { left, right, is_left_lower: is_first_lower, null_is_open: false })
            }
            ((JoinSide::Right, right), (JoinSide::Left, left)) => {
                Some(Self { left, right, is_left_lower: !is_first_lower, null_is_open: false })
            }
            _ => None,
        }
    }
}

/// Rewrites an integer expression of the filter to read from the one input that has all its columns. Returns `None` if
/// there is no such input.
fn of_one_side(expr: &PhysicalExprRef, filter: &JoinFilter) -> Option<(JoinSide, PhysicalExprRef)> {
    let source = |column: &Column| &filter.column_indices()[column.index()];
    let sides: Vec<JoinSide> = collect_columns(expr).iter().map(|column| source(column).side).collect();
    let side = *sides.first()?;
    let is_integer = matches!(expr.data_type(filter.schema()).ok()?, DataType::Int32 | DataType::Int64);
    if !is_integer
        || sides.iter().any(|other| *other != side)
        || expr.exists(|part| Ok(part.is_volatile_node())).ok()?
    {
        return None;
    }
    let renumber = |part: PhysicalExprRef| {
        Ok(match part.downcast_ref::<Column>() {
            Some(column) => Transformed::yes(Arc::new(Column::new(column.name(), source(column).index)) as _),
            None => Transformed::no(part),
        })
    };
    Some((side, expr.clone().transform_up(renumber).data().ok()?))
}
