//! Runs SQL on a lake.

use datafusion::arrow::array::RecordBatch;
use datafusion::sql::parser::{DFParser, Statement};
use datafusion::sql::sqlparser::ast;
use xparq_lake::{Row, Value, Warning, WarningKind, message};

use crate::computed_table::{ComputedTable, ComputedTables};
use crate::error::{Error, Result};
use crate::functions::{TableCall, expand_functions};
use crate::lake::Lake;
use crate::needs::incomplete_table;
use crate::planner::RunningQuery;
use crate::query_source::{Batches, InputTable, QuerySource};
use crate::rows::Rows;
use crate::sql_text::comment_hides_a_line;
use crate::trace::Trace;

impl Lake {
    /// Runs statements separated by semicolons, and gives the rows of the last. Those before it can
    /// create views or change settings, but cannot be queries, whose rows would be lost.
    pub fn query(&self, sql: &str) -> Result<Rows<'static>> {
        let query = self.start(sql)?;
        let mixes_traces = |key: &String| {
            let message = message!(
                "this query joins on {key} without trace_id, so it mixes the rows of different traces; "
                "add trace_id to the join, or choose one trace with " ["trace"]
            );
            Warning::new(WarningKind::DoubtfulRequest, message)
        };
        let mut warnings: Vec<Warning> = query.keys_across_traces.iter().map(mixes_traces).collect();
        let traces: Vec<&Trace> = self.traces().iter().collect();
        warnings.extend(query.tables.iter().filter_map(|table| incomplete_table(table, &traces)));
        Ok(Rows::new(self.clone(), query, warnings))
    }

    /// Runs one of xparq's own queries and collects its rows, which must be few.
    pub(crate) fn collect_rows(&self, sql: &str) -> Result<Vec<Row>> {
        self.query(sql)?.into_rows().collect()
    }

    pub(crate) fn start(&self, sql: &str) -> Result<RunningQuery> {
        if comment_hides_a_line(sql) {
            return Err(Error::usage("a comment's line ends in CR alone; save the query with LF or CRLF line ends"));
        }
        let mut statements = DFParser::parse_sql(sql)?;
        let last = statements.pop_back().ok_or_else(|| Error::usage("the query is empty"))?;
        for mut statement in statements {
            let computed = self.expand(&mut statement)?;
            self.workers().run(&self.cancellation, self.planner.clone().execute(statement, computed))?;
        }
        self.start_statement(last)
    }

    fn start_statement(&self, mut statement: Statement) -> Result<RunningQuery> {
        let computed = self.expand(&mut statement)?;
        self.workers().run(&self.cancellation, self.planner.clone().start(statement, computed))
    }

    /// Replaces the calls of xparq's functions, and computes the tables of those that are Rust.
    fn expand(&self, statement: &mut Statement) -> Result<ComputedTables> {
        // All handles share a view, so what its functions say of traces must hold for those of any handle.
        let is_view =
            matches!(statement, Statement::Statement(inner) if matches!(**inner, ast::Statement::CreateView(_)));
        let traces = if is_view { self.traces_before_narrowing() } else { self.traces() };
        let calls = expand_functions(statement, traces)?;
        Ok(ComputedTables::new(calls.into_iter().map(|call| self.compute(call)).collect::<Result<_>>()?))
    }

    fn compute(&self, TableCall { function, table, constants }: TableCall) -> Result<ComputedTable> {
        let named: Vec<String> =
            constants.iter().zip(&function.arguments[1..]).map(|(value, name)| format!("{value} AS {name}")).collect();
        let options = self.collect_rows(&format!("SELECT {}", named.join(", ")))?.remove(0);
        let values = function.arguments[1..].iter().map(|name| Ok(options.get::<Value>(name)?.to_string()));
        let call = format!("{}({table}, {})", function.name, values.collect::<Result<Vec<_>>>()?.join(", "));
        let batches = self.memoized(&call, || {
            let query = self.start_statement(Statement::Statement(Box::new(ast::Statement::Query(Box::new(table)))))?;
            let input = InputTable {
                schema: query.schema.clone(),
                batches: Box::new(Rows::new(self.clone(), query, Vec::new())),
            };
            let ComputedTable { schema, batches } = (function.compute)(input, &options, self)?;
            // The empty batch carries the schema.
            Ok([vec![RecordBatch::new_empty(schema)], batches].concat())
        })?;
        Ok(ComputedTable::new(batches[0].schema(), batches[1..].to_vec()))
    }
}

impl QuerySource for Lake {
    fn stream(&self, sql: &str) -> Result<Batches> {
        Ok(Box::new(self.query(sql)?))
    }

    fn collect_once(&self, sql: &str) -> Result<Vec<RecordBatch>> {
        self.memoized(sql, || self.query(sql)?.collect())
    }
}
