//! A report that is ready to run, and running it.

use std::sync::Arc;

use foldhash::HashSet;
use xparq_lake::Warning;

use super::description::Layout;
use crate::error::Result;
use crate::lake::Lake;
use crate::needs::incomplete_table;
use crate::rows::{Rows, run_ahead};
use crate::trace::Trace;

/// A report, ready to run with [`Lake::query_report`], or as its `sql` with [`Lake::query`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BoundReport {
    pub sql: String,
    /// What the reader must know: lost events, traces left out and the like.
    pub warnings: Vec<String>,
    /// Columns, each with a warning that applies if the column is above 0 in any row.
    pub warnings_by_column: Vec<(String, String)>,
    /// How many of the first columns name a row's trace or group.
    pub label_columns: usize,
    /// If the rows are a tree: the column by which its nodes are ranked.
    pub tree_weight: Option<String>,
    /// What the report chose to explain, where the user left that open. There is a line for each trace.
    pub subjects: Vec<String>,
    #[doc(hidden)]
    pub typed_warnings: Vec<Warning>,
    #[doc(hidden)]
    pub layout: Layout,
    /// Their rows, one part after another, are the result.
    pub(super) parts: Arc<[QueryPart]>,
}

/// The report's query for some of its traces.
#[derive(Debug)]
pub(super) struct QueryPart {
    pub sql: String,
    pub trace_ids: HashSet<String>,
}

impl Lake {
    /// The rows of the report's `sql`. Over many traces it takes far less memory than that query.
    /// Their warnings add to the report's own.
    pub fn query_report(&self, report: &BoundReport) -> Result<Rows<'static>> {
        let is_member = |trace: &&Trace| report.parts.iter().any(|part| part.trace_ids.contains(&trace.id));
        let members: Vec<&Trace> = self.traces().iter().filter(is_member).collect();
        let has_parts = report.parts.len() > 1 && !self.planner.is_on_cluster();
        let (lake, parts) = (self.clone(), report.parts.clone());
        let start_part = move |index: usize| {
            let QueryPart { sql, trace_ids } = &parts[index];
            let lake =
                lake.with_traces(lake.traces().iter().filter(|trace| trace_ids.contains(&trace.id)).cloned().collect());
            lake.start(sql).map(|query| (lake, query))
        };
        let (lake, query) = if has_parts {
            run_ahead(start_part(0)?)?
        } else {
            let lake = self.with_traces(members.iter().copied().cloned().collect());
            lake.start(&report.sql).map(|query| (lake, query))?
        };
        let gaps = query.tables.iter().filter_map(|table| incomplete_table(table, &members));
        let warnings = gaps.filter(|gap| !report.typed_warnings.contains(gap)).collect();
        let later = if has_parts { 1..report.parts.len() } else { 0..0 };
        Ok(Rows::new(lake, query, warnings).followed_by(later.map(start_part)))
    }
}
