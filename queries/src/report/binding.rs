//! Turns a report and its options into one query that stands alone.

use std::collections::BTreeSet;
use std::sync::Arc;

use minijinja::Value;

use super::dimensions::Dimension;
use super::doubts::{region_ends, truncated_weight};
use super::needs::{Need, recorded};
use super::ranges::refuse_ambiguous;
use super::scope::Scope;
use super::summary::Summary;
use super::template::{distinct, grouping_values, scope_values, who_filter};
use super::wait_chain::chains;
use super::{Report, ReportOptions, unresolved_pct};
use crate::error::{Error, Result};
use crate::lake::gap_in;
use crate::lake_table::OnlyFolders;
use crate::rows::Part;
use crate::sql_text::{quote, quote_name};
use crate::trace::Diagnostic;
use crate::{Lake, Trace, trace};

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
    pub(crate) parts: Vec<Part>,
    pub(crate) trace_ids: BTreeSet<String>,
}

/// What a report sums on its way takes memory for each trace, so it takes so many at a time.
const TRACES_IN_PART: usize = 12;

const MOST_INTERVALS: i64 = 1_000_000;

/// The dimensions that show functions.
const FUNCTIONS: [&str; 4] = ["function", "inlined", "line", "stack"];

impl Report {
    pub fn bind(&self, lake: &Lake, options: &ReportOptions) -> Result<BoundReport> {
        self.check(options)?;
        if lake.traces().is_empty() {
            return Err(Error::new("the lake holds no trace; add one with `xparq ingest`"));
        }
        let mut warnings = Vec::new();
        let summary = self.summary_of(options)?;
        let mut traces: Vec<&Trace> = lake.traces().iter().collect();
        if let Some(need) = summary.as_ref().map_or(self.need(), |summary| Need::of_table(summary.table.name)) {
            traces = need.filter(&traces, &mut warnings)?;
        }
        let diagnostics = trace::for_each(&traces, Trace::diagnostics)?;
        let is_repeated =
            |found: &&Diagnostic| found.severity != "note" || self.list("notes").any(|kind| kind == found.kind);
        warnings.extend(diagnostics.iter().flatten().filter(is_repeated).map(|found| found.message.clone()));
        warnings.extend(self.list("reads").filter_map(|name| gap_in(xparq_schema::table(name)?, &traces)));
        let has_truncated_stacks = diagnostics.iter().flatten().any(|found| found.kind == "stack_truncated");
        let scope = Scope::new(lake, traces, options, &mut warnings)?;
        let dimensions = self.dimensions(options)?;

        let mut context = self.own_options(options)?;
        let shows_functions =
            self.list("shows").next().is_some() || dimensions.iter().any(|used| FUNCTIONS.contains(&used.name));
        if shows_functions && self.list("needs").eq(["samples"]) {
            warnings.extend(unresolved_pct(lake, options)?.warning());
            if has_truncated_stacks {
                warnings.extend(truncated_weight(lake, options)?);
            }
        }
        if options.parameters.contains_key("start") && !self.is_check() {
            let members: Vec<&Trace> = scope.members.iter().map(|member| member.trace).collect();
            for end in ["start", "stop"] {
                refuse_ambiguous(lake, &members, "events", "event", &options.parameters[end])?;
            }
            warnings.extend(region_ends(lake, options)?);
        }
        let tag_keys: BTreeSet<&String> = scope.members.iter().flat_map(|member| member.trace.tags.keys()).collect();
        let tag_column = |key: &&String| quote_name(&format!("tag:{key}"));
        let holds = |condition: &str| match condition {
            "grouped" => !options.by.is_empty(),
            "ungrouped" => options.by.is_empty(),
            dimension => dimensions.iter().any(|used| used.name == dimension),
        };
        let declared = |is_last: bool| -> Vec<String> {
            let placed = self.described("column").filter(|(words, _)| words.ends_with(&["last"]) == is_last);
            let names = placed.flat_map(|(words, _)| match words[..] {
                ["tag:KEY"] => tag_keys.iter().map(tag_column).collect(),
                [_, "if", condition, ..] if !holds(condition) => Vec::new(),
                _ => vec![words[0].to_owned()],
            });
            names.collect()
        };
        let columns = summary.as_ref().map_or_else(|| declared(false), |summary| summary.columns.clone());
        let tag_columns: Vec<Vec<String>> = tag_keys.iter().map(|key| vec![quote(key), tag_column(key)]).collect();
        let members: Vec<&Trace> = scope.members.iter().map(|member| member.trace).collect();
        let recorded = self.body.contains("recorded.").then(|| recorded(&members, &mut warnings)).transpose()?;
        let tree_weight =
            summary.as_ref().map(|summary| summary.weight.clone()).or(self.tree_weight().map(str::to_owned));
        // A limit keeps a tree's heaviest nodes, and so their ancestors.
        let order = tree_weight.as_ref().map_or_else(
            || self.list("order").map(str::to_owned).collect(),
            |weight| vec![format!("{weight} DESC"), "depth".to_owned(), "path".to_owned()],
        );
        let time_ns = |name: &str| context.get(name).and_then(Value::as_i64);
        if let Some(interval_ns) = time_ns("interval")
            && scope.members.iter().any(|member| (member.until_ns - member.from_ns) / interval_ns > MOST_INTERVALS)
        {
            return Err(Error::new(format!(
                "that makes more than {MOST_INTERVALS} intervals; choose a longer --interval or a shorter --range"
            )));
        }
        let filter = who_filter(options);
        let mut subjects = Vec::new();
        let chains = (self.name() == "wait-chain")
            .then(|| chains(lake, &scope, options, &mut warnings, &mut subjects))
            .transpose()?;
        let values = [
            ("name", Value::from(self.name())),
            ("tag_columns", Value::from(tag_columns)),
            ("recorded", Value::from(recorded.unwrap_or_default())),
            ("asked", Value::from(options.by.clone())),
            ("columns", Value::from(columns)),
            ("order", Value::from(order)),
            ("limit", options.limit.map_or(Value::from(()), Value::from)),
            ("has_range", Value::from(options.range.is_some())),
            ("is_tree", Value::from(tree_weight.is_some())),
            ("stack_keys", Value::from(self.stacks(&dimensions, options))),
            ("last_columns", Value::from(declared(true))),
            ("stacks", Value::from(if has_truncated_stacks { "marked_stacks" } else { "stacks" })),
        ];
        let values = values
            .into_iter()
            .chain(chains.into_iter().flatten())
            .chain(summary.into_iter().flat_map(|summary| summary.values));
        context.extend(values.map(|(name, value)| (name.to_owned(), value)));
        let render = |scope: &Scope| {
            let values = scope_values(scope).into_iter().chain(grouping_values(scope, &dimensions, filter.clone()));
            self.render(values.map(|(name, value)| (name.to_owned(), value)).chain(context.clone()).collect())
        };
        let part = |scope: &Scope| {
            let folders = scope.members.iter().map(|member| member.trace.storage.path.clone()).collect();
            Ok(Part { sql: render(scope)?, folders: Arc::new(OnlyFolders(folders)) })
        };
        // The segments of a chain are in the query already, for all traces.
        let has_parts = scope.members.len() > TRACES_IN_PART && self.name() != "wait-chain";
        let parts =
            if has_parts { scope.parts(TRACES_IN_PART).iter().map(part).collect::<Result<_>>()? } else { Vec::new() };

        let with_advice = |(words, text): (Vec<&str>, &str)| {
            let advice =
                words.get(1).and_then(|name| Need::named(name)).map(|need| need.advice(&members)).transpose()?;
            Ok((words[0].to_owned(), format!("{text}{}", advice.unwrap_or_default())))
        };
        let warnings_by_column = self.described("warn").map(with_advice).collect::<Result<_>>()?;
        Ok(BoundReport {
            sql: render(&scope)?,
            parts,
            trace_ids: members.iter().map(|trace| trace.id.clone()).collect(),
            warnings,
            warnings_by_column,
            label_columns: scope.labels().len(),
            tree_weight,
            subjects,
        })
    }

    pub(super) fn summary_of(&self, options: &ReportOptions) -> Result<Option<Summary>> {
        (self.name() == "summary").then(|| Summary::new(options)).transpose()
    }

    fn stacks(&self, dimensions: &[&'static Dimension], options: &ReportOptions) -> Vec<&'static str> {
        if options.omits_stacks {
            return Vec::new();
        }
        let ungrouped = self.list("ungrouped-stacks").filter(|_| options.by.is_empty());
        distinct(dimensions.iter().filter_map(|used| used.stack).chain(ungrouped).chain(self.list("stacks")))
    }

    /// Whether its rows are the nodes of a tree.
    pub fn is_tree(&self) -> bool {
        self.tree_weight().is_some()
    }

    /// Whether its rows come with stacks, which take many lines each to show.
    pub fn has_stacks(&self, options: &ReportOptions) -> bool {
        self.dimensions(options).is_ok_and(|dimensions| !self.stacks(&dimensions, options).is_empty())
    }
}
