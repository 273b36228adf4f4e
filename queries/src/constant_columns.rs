//! An optimiser rule for queries that read one trace.
//!
//! Every join and grouping has `trace_id` among its keys, and a report adds the trace's name and number. With one
//! trace these are constants, so hashing and comparing them in each row is wasted. The rule finds the columns that
//! are constant, and takes them out of the keys. A scan then often need not read `trace_id` at all.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{
    Aggregate, Expr, Join, JoinType, LogicalPlan, Projection, Sort, TableScan, Window, lit,
};
use datafusion::optimizer::Optimizer;
use datafusion::optimizer::optimize_projections::OptimizeProjections;

use crate::lake_table::LakeTable;

/// The constant value of each column of a plan. It is `None` if the column may vary, or is NULL.
type Constants = Vec<Option<ScalarValue>>;

/// Removes constant columns from the keys of joins, groupings, windows and sorts. DataFusion must have optimised `plan`
/// already.
pub fn remove_constant_keys(plan: LogicalPlan, state: &SessionState) -> Result<LogicalPlan> {
    let rule = ConstantKeys(state);
    let rewritten = plan.transform_up_with_subqueries(|node| rule.rewrite(node))?;
    if !rewritten.transformed {
        return Ok(rewritten.data);
    }
    Optimizer::with_rules(vec![Arc::new(OptimizeProjections::new())]).optimize(rewritten.data, state, |_, _| {})
}

fn value_of(expr: &Expr, schema: &DFSchema, constants: &Constants) -> Option<ScalarValue> {
    let value = match expr {
        Expr::Alias(alias) => value_of(&alias.expr, schema, constants)?,
        Expr::Column(column) => constants.get(schema.maybe_index_of_column(column)?)?.clone()?,
        Expr::Literal(value, _) => value.clone(),
        Expr::Cast(cast) => value_of(&cast.expr, schema, constants)?.cast_to(cast.field.data_type()).ok()?,
        _ => return None,
    };
    // A NULL key matches nothing in a join, and a list stops being constant when it is unnested.
    (!value.is_null() && !value.data_type().is_nested()).then_some(value)
}

/// Whether the plan gives exactly one row.
fn is_one_row(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Values(values) => values.values.len() == 1,
        LogicalPlan::Projection(Projection { input, .. }) => is_one_row(input),
        LogicalPlan::SubqueryAlias(alias) => is_one_row(&alias.input),
        _ => false,
    }
}

/// Projects `input` to the columns of `schema`, with a literal for each one that has a value in `literals`.
fn with_literals(input: LogicalPlan, schema: &DFSchema, literals: Constants) -> Result<LogicalPlan> {
    let expr = |(column, literal): (Column, Option<ScalarValue>)| match literal {
        Some(value) => lit(value).alias_qualified(column.relation, column.name),
        None => Expr::Column(column),
    };
    Projection::try_new(schema.columns().into_iter().zip(literals).map(expr).collect(), Arc::new(input))
        .map(LogicalPlan::Projection)
}

struct ConstantKeys<'a>(&'a SessionState);

impl ConstantKeys<'_> {
    fn only_trace_of(&self, scan: &TableScan) -> Option<ScalarValue> {
        match LakeTable::scanned_by(scan)?.traces_passing(&scan.filters, self.0).ok()?[..] {
            [only] => Some(ScalarValue::Utf8View(Some(only.trace_id.clone()))),
            _ => None,
        }
    }

    fn constants(&self, plan: &LogicalPlan) -> Constants {
        let values_of = |exprs: &[Expr], input: &LogicalPlan| -> Constants {
            let constants = self.constants(input);
            exprs.iter().map(|expr| value_of(expr, input.schema(), &constants)).collect()
        };
        let unknown = |plan: &LogicalPlan| vec![None; plan.schema().fields().len()];
        let mut constants = match plan {
            LogicalPlan::TableScan(scan) => {
                let fields = scan.projected_schema.fields().iter();
                fields.map(|field| if field.name() == "trace_id" { self.only_trace_of(scan) } else { None }).collect()
            }
            LogicalPlan::Values(values) if is_one_row(plan) => {
                values.values[0].iter().map(|expr| value_of(expr, &DFSchema::empty(), &Vec::new())).collect()
            }
            LogicalPlan::Projection(projection) => values_of(&projection.expr, &projection.input),
            LogicalPlan::Aggregate(aggregate) => values_of(&aggregate.group_expr, &aggregate.input),
            LogicalPlan::Filter(_)
            | LogicalPlan::Sort(_)
            | LogicalPlan::Limit(_)
            | LogicalPlan::SubqueryAlias(_)
            | LogicalPlan::Window(_) => self.constants(plan.inputs()[0]),
            LogicalPlan::Unnest(unnest) => {
                let input = self.constants(&unnest.input);
                unnest.dependency_indices.iter().map(|&index| input[index].clone()).collect()
            }
            // The side that an outer join pads with NULLs is no longer constant.
            LogicalPlan::Join(Join { left, right, join_type, .. }) => match join_type {
                JoinType::Inner => [self.constants(left), self.constants(right)].concat(),
                JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti => self.constants(left),
                JoinType::Right => [unknown(left), self.constants(right)].concat(),
                JoinType::RightSemi | JoinType::RightAnti => self.constants(right),
                _ => Vec::new(),
            },
            LogicalPlan::Union(union) => {
                let in_both = |a: Constants, b: Constants| {
                    a.into_iter().zip(b).map(|(a, b)| a.filter(|a| Some(a) == b.as_ref())).collect()
                };
                union.inputs.iter().map(|input| self.constants(input)).reduce(in_both).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        constants.resize(plan.schema().fields().len(), None);
        for (constant, field) in constants.iter_mut().zip(plan.schema().fields()) {
            constant.take_if(|value| value.data_type() != *field.data_type());
        }
        constants
    }

    fn rewrite(&self, plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
        let rewritten = match &plan {
            LogicalPlan::Join(join) => self.join(join)?,
            LogicalPlan::Aggregate(aggregate) => self.aggregate(aggregate)?,
            LogicalPlan::Window(window) => self.window(window)?,
            LogicalPlan::Sort(sort) => self.sort(sort),
            _ => None,
        };
        Ok(rewritten.map_or_else(|| Transformed::no(plan), Transformed::yes))
    }

    fn join(&self, join: &Join) -> Result<Option<LogicalPlan>> {
        let (left, right) = (self.constants(&join.left), self.constants(&join.right));
        let always_match = |(left_key, right_key): &&(Expr, Expr)| {
            value_of(left_key, join.left.schema(), &left)
                .is_some_and(|value| Some(value) == value_of(right_key, join.right.schema(), &right))
        };
        let on: Vec<(Expr, Expr)> = join.on.iter().filter(|keys| !always_match(keys)).cloned().collect();
        if on.len() == join.on.len() {
            return Ok(None);
        } else if !on.is_empty() {
            return Ok(Some(LogicalPlan::Join(Join { on, ..join.clone() })));
        }
        // Joining a report's rows to its one row of `scope` only adds constants to them.
        let only_adds_constants = join.join_type == JoinType::Inner
            && join.filter.is_none()
            && is_one_row(&join.right)
            && right.iter().all(Option::is_some);
        let literals = [vec![None; left.len()], right].concat();
        only_adds_constants.then(|| with_literals(join.left.as_ref().clone(), &join.schema, literals)).transpose()
    }

    fn aggregate(&self, aggregate: &Aggregate) -> Result<Option<LogicalPlan>> {
        let mut literals = self.constants(&LogicalPlan::Aggregate(aggregate.clone()));
        // One key must stay, because an aggregate without keys returns a row even for an empty input.
        if literals.iter().take(aggregate.group_expr.len()).all(Option::is_some)
            && let Some(first) = literals.first_mut()
        {
            *first = None;
        }
        let has_grouping_sets = aggregate.group_expr.iter().any(|expr| matches!(expr, Expr::GroupingSet(_)));
        if has_grouping_sets || literals.iter().all(Option::is_none) {
            return Ok(None);
        }
        let keys = aggregate
            .group_expr
            .iter()
            .zip(&literals)
            .filter(|(_, literal)| literal.is_none())
            .map(|(key, _)| key.clone());
        let narrower = Aggregate::try_new(aggregate.input.clone(), keys.collect(), aggregate.aggr_expr.clone())?;
        with_literals(LogicalPlan::Aggregate(narrower), &aggregate.schema, literals).map(Some)
    }

    fn window(&self, window: &Window) -> Result<Option<LogicalPlan>> {
        let constants = self.constants(&window.input);
        let without_constants = |expr: &Expr| match expr.clone().unalias() {
            Expr::WindowFunction(mut function) => {
                let key_count = function.params.partition_by.len();
                function.params.partition_by.retain(|key| value_of(key, window.input.schema(), &constants).is_none());
                (function.params.partition_by.len() < key_count)
                    .then(|| Expr::WindowFunction(function).alias(expr.schema_name().to_string()))
            }
            _ => None,
        };
        // The functions of one node share their keys, so all change or none does.
        let Some(exprs) = window.window_expr.iter().map(without_constants).collect() else { return Ok(None) };
        Window::try_new(exprs, window.input.clone()).map(|window| Some(LogicalPlan::Window(window)))
    }

    fn sort(&self, sort: &Sort) -> Option<LogicalPlan> {
        let constants = self.constants(&sort.input);
        let keys: Vec<_> = sort
            .expr
            .iter()
            .filter(|key| value_of(&key.expr, sort.input.schema(), &constants).is_none())
            .cloned()
            .collect();
        (1..sort.expr.len()).contains(&keys.len()).then(|| LogicalPlan::Sort(Sort { expr: keys, ..sort.clone() }))
    }
}
