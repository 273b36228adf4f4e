//! Expands the calls of xparq's SQL functions in a parsed statement, because DataFusion does not know them.
//!
//! A call becomes the function's own SQL, with the arguments in place. The optimiser therefore sees through it:
//! `in_range(ts_ns, NULL, NULL)` folds to `true`, and `in_range(ts_ns, 1, 2)` skips row groups.

use std::ops::ControlFlow;

use datafusion::sql::parser::{CopyToSource, Statement};
use datafusion::sql::sqlparser::ast::{
    self, Cte, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, ObjectName, Query, Select, SelectItem,
    TableAlias, TableFactor, TableFunctionArgs, Value, VisitMut, VisitorMut, With, visit_expressions, visit_relations,
};
use xparq_lake::ErrorKind;

use super::definition::{FunctionBody, SqlFunction};
use crate::computed_table::COMPUTED_TABLE;
use crate::error::{Error, Result};
use crate::needs::Need;
use crate::table_functions::{TABLE_FUNCTIONS, TableFunction};
use crate::trace::{self, Trace};

/// A call of a table function that is Rust.
pub struct TableCall {
    pub function: &'static TableFunction,
    pub table: Query,
    pub constants: Vec<Expr>,
}

/// Expands the calls in `statement`, and returns those whose tables must be computed. Each such call is replaced by a
/// reference to the computed table with the same index.
pub fn expand_functions(statement: &mut Statement, traces: &[Trace]) -> Result<Vec<TableCall>> {
    let mut expander = Expander { traces, calls: Vec::new(), enclosing: Vec::new() };
    match statement {
        Statement::Statement(inner) => apply(inner, &mut expander)?,
        Statement::Explain(explain) => return expand_functions(&mut explain.statement, traces),
        Statement::CopyTo(copy) => {
            if let CopyToSource::Query(query) = &mut copy.source {
                apply(query, &mut expander)?;
            }
        }
        _ => {}
    }
    Ok(expander.calls)
}

fn apply(node: &mut impl VisitMut, visitor: &mut impl VisitorMut<Break = Error>) -> Result<()> {
    node.visit(visitor).break_value().map_or(Ok(()), Err)
}

fn to_control_flow(result: Result<()>) -> ControlFlow<Error> {
    result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

fn sql_error(message: String) -> Error {
    Error::new(ErrorKind::Sql, message)
}

fn lower_case(name: &ObjectName) -> String {
    name.to_string().to_lowercase()
}

/// Returns the call's arguments. It is an error unless there is one for each of `names`.
fn arguments_of(function: &str, names: &[&str], given: &[FunctionArg]) -> Result<Vec<Expr>> {
    let plain = |argument: &FunctionArg| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr.clone()),
        _ => None,
    };
    let arguments: Option<Vec<Expr>> = given.iter().map(plain).collect();
    arguments
        .filter(|arguments| arguments.len() == names.len())
        .ok_or_else(|| sql_error(format!("write {function}({})", names.join(", "))))
}

/// Converts a table argument, which is a table's name or a query in parentheses, to a query.
fn as_query(argument: &Expr) -> Result<Box<Query>> {
    match argument {
        Expr::Subquery(query) => Ok(query.clone()),
        Expr::Identifier(name) => parse_query(&format!("SELECT * FROM {name}")),
        _ => Err(sql_error(format!("{argument} is neither a table's name nor a query in parentheses"))),
    }
}

fn parse_query(sql: &str) -> Result<Box<Query>> {
    match FunctionBody::parse(sql)? {
        FunctionBody::Table(query) => Ok(query),
        FunctionBody::Value(_) => Err(sql_error(format!("{sql} is not a query"))),
    }
}

fn derived_table(subquery: Box<Query>, alias: Option<TableAlias>, default_name: &str) -> TableFactor {
    let alias =
        alias.or(Some(TableAlias { explicit: true, name: Ident::new(default_name), columns: Vec::new(), at: None }));
    TableFactor::Derived { lateral: false, subquery, alias, sample: None }
}

struct Expander<'a> {
    traces: &'a [Trace],
    calls: Vec<TableCall>,
    /// The `WITH` clause of each query that is being visited, outermost first, and how many of its tables lie behind.
    enclosing: Vec<(Option<With>, usize)>,
}

impl Expander<'_> {
    /// The table of a [`TableCall`] runs as a query of its own, so it takes along the `WITH` tables that it can see.
    fn standing_alone(&self, query: Query) -> Result<Query> {
        let visible = self.enclosing.iter().filter_map(|(with, defined)| Some((with.as_ref()?, *defined)));
        let tables: Vec<&Cte> =
            visible.clone().flat_map(|(with, defined)| with.cte_tables.iter().take(defined)).collect();
        let is_defined = |name: &ObjectName| {
            tables.iter().any(|table| table.alias.name.to_string().to_lowercase() == lower_case(name))
        };
        let search =
            visit_relations(
                &query,
                |name| if is_defined(name) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) },
            );
        if search.is_continue() {
            return Ok(query);
        }
        let recursive = if visible.clone().any(|(with, _)| with.recursive) { "RECURSIVE " } else { "" };
        let tables: Vec<String> = tables.iter().map(ToString::to_string).collect();
        parse_query(&format!("WITH {recursive}{} SELECT * FROM ({query})", tables.join(", "))).map(|whole| *whole)
    }

    fn instantiate<Body: VisitMut + Clone>(
        &mut self,
        function: &SqlFunction,
        body: &Body,
        given: &[FunctionArg],
    ) -> Result<Body> {
        let values = arguments_of(function.name, &function.arguments, given)?;
        let mut body = body.clone();
        apply(&mut body, self)?;
        apply(&mut body, &mut Substitution { names: &function.arguments, values })?;
        Ok(body)
    }

    /// Returns a condition that is true for the traces that satisfy `holds`. It lists their ids, so that a scan can
    /// skip the other traces' files.
    fn trace_condition(&self, trace_id: &Expr, holds: impl Fn(&Trace) -> Result<bool> + Sync) -> Result<Expr> {
        let verdicts = trace::for_each(&self.traces.iter().collect::<Vec<_>>(), holds)?;
        let passing = self.traces.iter().zip(verdicts).filter(|(_, holds)| *holds);
        let list: Vec<Expr> =
            passing.map(|(trace, _)| Expr::value(Value::SingleQuotedString(trace.id.clone()))).collect();
        Ok(if list.is_empty() || list.len() == self.traces.len() {
            Expr::value(Value::Boolean(!list.is_empty()))
        } else {
            Expr::InList { expr: Box::new(trace_id.clone()), list, negated: false }
        })
    }

    /// Returns the expression that replaces `call`, or `None` if the function is not one that xparq expands.
    fn value_of(&mut self, call: &ast::Function) -> Result<Option<Expr>> {
        let FunctionArguments::List(given) = &call.args else { return Ok(None) };
        let name = lower_case(&call.name);
        Ok(Some(match (name.as_str(), SqlFunction::named(&name)) {
            (_, Some(function @ SqlFunction { body: FunctionBody::Value(body), .. })) => {
                *self.instantiate(function, body, &given.args)?
            }
            (_, Some(_)) => return Err(sql_error(format!("{name} gives a table; write it after FROM"))),
            ("has_precise_cpu_time", _) => {
                self.trace_condition(&arguments_of(&name, &["trace_id"], &given.args)?[0], Trace::has_precise_cpu_time)?
            }
            ("has_events", _) => {
                let arguments = arguments_of(&name, &["trace_id", "'name'"], &given.args)?;
                let need = match &arguments[1] {
                    Expr::Value(literal) => literal.clone().into_string().as_deref().and_then(Need::named),
                    _ => None,
                };
                let need = need.ok_or_else(|| {
                    let mut known: Vec<&str> =
                        xparq_schema::TABLES.iter().flat_map(|table| table.sources).map(|source| source.name).collect();
                    known.dedup();
                    sql_error(format!(
                        "has_events does not know {}; it takes one of '{}'",
                        arguments[1],
                        known.join("', '")
                    ))
                })?;
                self.trace_condition(&arguments[0], |trace| need.is_met_by(trace))?
            }
            _ => return Ok(None),
        }))
    }

    fn expand_table(&mut self, factor: &mut TableFactor) -> Result<()> {
        let TableFactor::Table { name: called, alias, args: Some(given), .. } = factor else { return Ok(()) };
        let name = lower_case(called);
        if let Some(function @ SqlFunction { body: FunctionBody::Table(body), .. }) = SqlFunction::named(&name) {
            *factor = derived_table(self.instantiate(function, body, &given.args)?, alias.take(), &name);
        } else if let Some(function) = TABLE_FUNCTIONS.iter().find(|function| function.name == name) {
            let index = Expr::value(Value::Number(self.calls.len().to_string(), false));
            let mut constants = arguments_of(&name, function.arguments, &given.args)?;
            let table = self.standing_alone(*as_query(&constants.remove(0))?)?;
            self.calls.push(TableCall { function, table, constants });
            *called = Ident::new(COMPUTED_TABLE).into();
            *given =
                TableFunctionArgs { args: vec![FunctionArg::Unnamed(FunctionArgExpr::Expr(index))], settings: None };
            alias.get_or_insert(TableAlias { explicit: true, name: Ident::new(name), columns: Vec::new(), at: None });
        }
        Ok(())
    }
}

fn calls_expanded_function(expr: &Expr) -> bool {
    let is_expanded =
        |name: &str| ["has_events", "has_precise_cpu_time"].contains(&name) || SqlFunction::named(name).is_some();
    let search = visit_expressions(expr, |expr| match expr {
        Expr::Function(call) if is_expanded(&lower_case(&call.name)) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    search.is_break()
}

impl VisitorMut for Expander<'_> {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        self.enclosing.push((query.with.clone(), 0));
        ControlFlow::Continue(())
    }

    /// The first queries that are visited inside another are those of its `WITH` clause, in order.
    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Error> {
        self.enclosing.pop();
        if let Some((_, defined)) = self.enclosing.last_mut() {
            *defined += 1;
        }
        ControlFlow::Continue(())
    }

    /// Names each column that has no alias after the text that the user wrote, so that the expansion does not show in
    /// its name.
    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        for item in &mut select.projection {
            if let SelectItem::UnnamedExpr(expr) = item
                && calls_expanded_function(expr)
            {
                *item =
                    SelectItem::ExprWithAlias { alias: Ident::with_quote('"', expr.to_string()), expr: expr.clone() };
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        let Expr::Function(call) = expr else { return ControlFlow::Continue(()) };
        to_control_flow(self.value_of(call).map(|value| {
            if let Some(value) = value {
                *expr = Expr::Nested(Box::new(value));
            }
        }))
    }

    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        to_control_flow(self.expand_table(factor))
    }
}

/// Puts a call's arguments into a copy of the function's body.
struct Substitution<'a> {
    names: &'a [&'static str],
    values: Vec<Expr>,
}

impl Substitution<'_> {
    fn value(&self, name: &str) -> Option<&Expr> {
        self.names.iter().position(|known| *known == name).map(|index| &self.values[index])
    }
}

impl VisitorMut for Substitution<'_> {
    type Break = Error;

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        if let Expr::Value(literal) = expr
            && let Value::Placeholder(placeholder) = &literal.value
            && let Some(value) = self.value(placeholder.trim_start_matches('$'))
        {
            *expr = Expr::Nested(Box::new(value.clone()));
        }
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        let TableFactor::Table { name, alias, args: None, .. } = factor else { return ControlFlow::Continue(()) };
        let name = lower_case(name);
        let alias = alias.clone();
        let Some(table) = self.value(&name) else { return ControlFlow::Continue(()) };
        to_control_flow(as_query(table).map(|query| *factor = derived_table(query, alias, &name)))
    }
}
