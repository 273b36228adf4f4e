//! Turns a report and its options into one self-contained query, and collects the warnings that go with it.

use std::collections::BTreeSet;
use std::sync::Arc;

use xparq_lake::{DiagnosticRow, ErrorKind, Row, Warning, message};
use xparq_schema::SAMPLES;

use super::catalog::Report;
use super::checks::{region_ends, truncated_weight, unresolved_pct};
use super::description::Layout;
use super::options::ReportOptions;
use super::outer_query;
use super::ranges::refuse_ambiguous;
use super::request::Request;
use super::running::{BoundReport, QueryPart};
use super::scope::ReportScope;
use super::subjects::Subjects;
use super::variables::Variables;
use crate::error::{Error, Result};
use crate::lake::Lake;
use crate::needs::{Need, incomplete_table, mixed_cpu_time};
use crate::sql_files::SOURCE_HASH;
use crate::trace::{self, Trace};

/// The number of traces that one query of a report covers. A report's intermediate sums take memory for each trace, so
/// many traces are queried in parts.
const TRACES_PER_PART: usize = 12;

/// A timeline has rows for quiet intervals too, so one damaged timestamp could make it endless.
const MAX_TIMELINE_ROWS: i64 = 1_000_000;

impl Report {
    pub fn bind(&self, lake: &Lake, options: &ReportOptions) -> Result<BoundReport> {
        self.bind_with(lake, options, None)
    }

    /// Binds a report that explains a wait, such as `wait-chain`, to the given `wait` instead of letting it choose one.
    /// `wait` is a row of `longest-waits`. The stack columns hold stack ids, so that the caller can look up those of
    /// several waits in one pass.
    #[doc(hidden)]
    pub fn bind_to_wait(&self, lake: &Lake, options: &ReportOptions, wait: &Row) -> Result<BoundReport> {
        let options = &ReportOptions { gives_stack_ids: true, ..options.clone() };
        self.bind_with(lake, options, Some(Subjects::of(std::slice::from_ref(wait))?))
    }

    fn bind_with(&self, lake: &Lake, options: &ReportOptions, subjects: Option<Subjects>) -> Result<BoundReport> {
        let request = Request::new(self.0, options)?;
        let mut warnings = Vec::new();
        let traces = traces_with_events(lake, &request, &mut warnings)?;
        let scope = ReportScope::new(lake, traces, options, &mut warnings)?;
        let members: Vec<&Trace> = scope.members.iter().map(|member| member.trace).collect();
        run_checks(lake, &request, &members, &mut warnings)?;
        check_timeline_length(&request, &scope)?;
        let subjects = match (subjects, self.0.explains) {
            (None, Some(chooser)) => Some(choose_subjects(lake, chooser, options)?),
            (given, _) => given,
        };
        let subject_lines = subjects.as_ref().map(|subjects| subjects.describe(&scope, &mut warnings)).transpose()?;

        let tag_keys: BTreeSet<&String> = members.iter().flat_map(|trace| trace.tags.keys()).collect();
        let tag_keys = &Vec::from_iter(tag_keys);
        let subjects = &subjects.unwrap_or_default();
        let sql_for =
            |scope: &ReportScope| outer_query::build(&Variables { request: &request, scope, tag_keys, subjects });
        let part = |scope: &ReportScope| {
            let trace_ids = scope.members.iter().map(|member| member.trace.id.clone()).collect();
            Ok(QueryPart { sql: sql_for(scope)?, trace_ids })
        };
        let parts: Arc<[QueryPart]> = scope.parts(TRACES_PER_PART).iter().map(part).collect::<Result<_>>()?;
        let column_warnings = self.0.column_warnings.iter();
        let with_advice = column_warnings
            .map(|warning| Ok((warning.column.to_owned(), warning.text.to_owned() + &warning.need.advice(&members)?)));
        let tree_weight = outer_query::tree_weight(&request);
        Ok(BoundReport {
            sql: sql_for(&scope)?,
            warnings: warnings.iter().map(Warning::to_string).collect(),
            typed_warnings: warnings,
            warnings_by_column: with_advice.collect::<Result<_>>()?,
            label_columns: scope.labels().len(),
            layout: tree_weight.clone().map_or_else(|| self.0.layout.clone(), |weight| Layout::Tree { weight }),
            tree_weight,
            subjects: subject_lines.unwrap_or_default(),
            parts,
            storage_key: self
                .0
                .is_stored
                .then(|| format!("{SOURCE_HASH} {} {options:?} {tag_keys:?}", self.0.name).into()),
        })
    }
}

/// Returns the traces that have the report's events, and adds their diagnostics to `warnings`.
fn traces_with_events<'a>(lake: &'a Lake, request: &Request, warnings: &mut Vec<Warning>) -> Result<Vec<&'a Trace>> {
    let mut traces: Vec<&Trace> = lake.traces().iter().collect();
    if traces.is_empty() {
        return Err(Error::not_found("the lake holds no trace; add one with `xparq ingest`"));
    }
    if let Some(need) = request.summary.as_ref().map_or(request.report.need, |summary| Need::of_table(summary.table)) {
        traces = need.filter(&traces, warnings)?;
    }
    let is_repeated =
        |found: &&DiagnosticRow| found.severity != "note" || request.report.notes.contains(&found.kind.as_str());
    let repeated = |trace: &Trace| {
        Ok(trace.diagnostics()?.iter().filter(is_repeated).map(|found| trace.warning_of(found)).collect())
    };
    warnings.extend(trace::for_each::<Vec<Warning>>(&traces, repeated)?.into_iter().flatten());
    warnings.extend(request.report.reads.iter().filter_map(|table| incomplete_table(table, &traces)));
    Ok(traces)
}

fn check_timeline_length(request: &Request, scope: &ReportScope) -> Result<()> {
    let Some(interval_ns) = request.interval_ns() else { return Ok(()) };
    for member in &scope.members {
        let intervals = (member.until_ns - member.from_ns) / interval_ns;
        let cpus = if request.is_by("cpu") { member.trace.cpu_count } else { 1 };
        if intervals.saturating_mul(cpus) > MAX_TIMELINE_ROWS {
            let trace = member.trace.label();
            let of_cpus = if cpus > 1 { format!(" on {cpus} CPUs") } else { String::new() };
            let message = message!(
                "{trace}: {intervals} intervals{of_cpus} make more than {MAX_TIMELINE_ROWS} rows; choose a longer "
                ["interval"] " or a shorter " ["range"]
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
    }
    Ok(())
}

/// Runs the queries that find reasons to doubt the report's rows.
fn run_checks(lake: &Lake, request: &Request, traces: &[&Trace], warnings: &mut Vec<Warning>) -> Result<()> {
    let Request { report, options, dimensions, .. } = request;
    let shows_functions = report.shows_functions || dimensions.iter().any(|used| used.shows_functions());
    if shows_functions && report.need.is_some_and(|need| need.table.name == SAMPLES.name) {
        warnings.extend(unresolved_pct(lake, options)?.warning());
        let has_truncated = trace::for_each(traces, |trace| {
            Ok(trace.diagnostics()?.iter().any(|found| found.kind == "stack_truncated"))
        })?;
        if has_truncated.contains(&true) {
            warnings.extend(truncated_weight(lake, options)?);
        }
    }
    if let Some([Some(start), Some(stop)]) =
        report.paired_options.map(|names| names.map(|name| options.parameters.get(name)))
    {
        refuse_ambiguous(lake, traces, "events", "event", start)?;
        refuse_ambiguous(lake, traces, "events", "event", stop)?;
        warnings.extend(region_ends(lake, options, start, stop)?);
    }
    if report.uses_cpu_time {
        warnings.extend(mixed_cpu_time(traces)?);
    }
    Ok(())
}

/// Runs the report `chooser` with the same filters and options, and returns each trace's first row as the wait to
/// explain.
fn choose_subjects(lake: &Lake, chooser: &str, options: &ReportOptions) -> Result<Subjects> {
    let options = ReportOptions { by: Vec::new(), limit: Some(1), omits_stacks: true, ..options.clone() };
    let bound = Report::named(chooser)?.bind(lake, &options)?;
    let batches = lake.memoized(&bound.sql, || lake.query_report(&bound)?.collect())?;
    Subjects::of(&batches.into_iter().flat_map(Row::all_in).collect::<Vec<_>>())
}
