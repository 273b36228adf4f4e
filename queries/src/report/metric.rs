//! A metric's .sql file: a header, and a query that gives `trace_id`, `item` and `value`.

use std::sync::LazyLock;

use super::description::Filter;
use crate::error::{Error, Result};
use crate::header::{SqlFile, parse_built_in};
use crate::needs::Need;
use crate::sql_files::METRICS;
use crate::sql_text::quote;

/// The item that holds an additive metric's sum.
pub const TOTAL: &str = "[Total]";

static BUILT_IN: LazyLock<Vec<Metric>> = LazyLock::new(|| parse_built_in(METRICS, Metric::parse));

#[derive(Debug, Default)]
pub struct Metric {
    pub name: &'static str,
    pub unit: &'static str,
    pub meaning: String,
    pub body: &'static str,
    /// A trace has the metric if it has any of these events, or if none are listed.
    needs: Vec<Need>,
    /// Whether the filters on processes and threads apply to the metric.
    pub takes_process_filter: bool,
    /// Whether its items add up to a total. An item that a trace lacks then counts as 0 rather than as unknown.
    pub is_additive: bool,
    /// Whether it measures work that was done, as opposed to time spent waiting for such work.
    pub is_cause: bool,
    /// The kind of interval that it measures, such as `region`, or `None` for other metrics. The metrics `KIND_count`
    /// and `KIND_unfinished` count those intervals.
    pub kind: Option<&'static str>,
    /// How closely an item points at a cause. A comparison multiplies a change by it, to rank it.
    pub specificity: f64,
}

impl Metric {
    fn parse(file: SqlFile) -> Result<Self> {
        let mut metric = Self { meaning: file.prose.join(" "), body: file.body, specificity: 1.0, ..Self::default() };
        for directive in &file.directives {
            match directive.name {
                "metric" => metric.name = directive.value,
                "unit" => metric.unit = directive.value,
                "needs" => metric.needs = directive.look_up_all("kinds of events", Need::named)?,
                "filters" => {
                    metric.takes_process_filter =
                        directive.look_up_all("range, process or thread", Filter::named)?.contains(&Filter::Process)
                }
                "additive" => metric.is_additive = true,
                "cause" => metric.is_cause = true,
                "repeats" => metric.kind = Some(directive.value),
                "specificity" => {
                    metric.specificity = directive.look_up(directive.value, "a number", |text| text.parse().ok())?
                }
                _ => return Err(directive.unknown()),
            }
        }
        if metric.name.is_empty() || metric.unit.is_empty() {
            return Err(Error::usage(format!("{}.sql: a metric needs @metric NAME and @unit UNIT", file.name)));
        }
        Ok(metric)
    }

    pub fn all() -> &'static [Self] {
        &BUILT_IN
    }

    pub fn all_names() -> String {
        Self::all().iter().map(|metric| metric.name).collect::<Vec<_>>().join(", ")
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        let found = Self::all().iter().find(|metric| metric.name == name);
        found.ok_or_else(|| Error::usage(format!("there is no metric '{name}'; the metrics are {}", Self::all_names())))
    }

    /// Returns the SQL for this metric's rows in the report `metrics`. `body` is the metric's query, with the variables
    /// filled in.
    pub fn rows_sql(&self, body: &str) -> String {
        let described = format!(
            "trace_id, {} AS metric, {} AS unit, {} AS is_additive",
            quote(self.name),
            quote(self.unit),
            self.is_additive
        );
        let needs: Vec<String> =
            self.needs.iter().map(|need| format!("has_events(trace_id, {})", quote(need.source.name))).collect();
        let recorded = if needs.is_empty() { String::new() } else { format!(" WHERE {}", needs.join(" OR ")) };
        let items = format!("SELECT {described}, item, CAST(value AS DOUBLE) AS value FROM (\n{body}\n){recorded}");
        if !self.is_additive {
            return items;
        }
        format!("{items}\nUNION ALL\nSELECT {described}, {} AS item, 0e0 AS value FROM scope{recorded}", quote(TOTAL))
    }
}
