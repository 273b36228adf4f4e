//! The rows of `report metrics`, by metric, item and trace.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::sides::Sides;
use super::statistics::Runs;
use crate::columns::{numbers, texts};
use crate::error::{Error, Result};
use crate::{Lake, Report, ReportOptions, Trace};

pub const TOTAL: &str = "[Total]";
/// --process and --thread do not apply to these.
const UNFILTERED: [&str; 5] = ["dpc", "isr", "elapsed", "marks", "marks_count"];

/// As an `@metric` line of metrics.sql declares it.
#[derive(Clone, Copy)]
pub struct Metric {
    pub name: &'static str,
    pub unit: &'static str,
    /// It measures work that was done, as opposed to the time that others lost by it.
    pub is_cause: bool,
    /// An item that a trace lacks is 0 there, not unknown.
    is_sum: bool,
    /// It measures intervals of this kind, which `KIND_count` and `KIND_unfinished` count.
    pub kind: Option<&'static str>,
}

impl Metric {
    fn all() -> Result<Vec<Self>> {
        let metric = |(words, _): (Vec<&'static str>, _)| Self {
            name: words[0],
            unit: words[1],
            is_cause: words.contains(&"cause"),
            is_sum: words.contains(&"sum"),
            kind: words.windows(2).find(|pair| pair[0] == "of").map(|pair| pair[1]),
        };
        Ok(Report::named("metrics")?.described("metric").map(metric).collect())
    }

    pub fn named(name: &str) -> Result<Self> {
        let all = Self::all()?;
        let known = all.iter().map(|metric| metric.name).collect::<Vec<_>>().join(", ");
        all.into_iter()
            .find(|metric| metric.name == name)
            .ok_or_else(|| Error::usage(format!("there is no metric '{name}'; the metrics are {known}")))
    }

    pub fn floor(&self) -> f64 {
        match self.unit {
            "ms" => 5.0,
            "bytes" => f64::from(1 << 20),
            _ => 10.0,
        }
    }

    /// A function goes before its module and its process if it holds most of their change.
    pub fn precision(&self, item: &str) -> f64 {
        match self.name {
            _ if item == TOTAL => 0.5,
            "function" if item.ends_with("!?") => 1.25,
            "function" => 3.0,
            "module" => 1.5,
            _ => 1.0,
        }
    }
}

pub struct Measurements {
    metrics: Vec<Metric>,
    /// By metric and item, and then by trace id.
    values: BTreeMap<(usize, String), HashMap<String, f64>>,
    /// The metrics that each trace has the events for.
    recorded: HashSet<(usize, String)>,
}

impl Measurements {
    pub fn read(lake: &Lake, options: &ReportOptions, warnings: &mut Vec<String>) -> Result<Self> {
        let mut all = Self { metrics: Metric::all()?, values: BTreeMap::new(), recorded: HashSet::default() };
        let mut options = options.clone();
        options
            .parameters
            .insert("metric".to_owned(), all.metrics.iter().map(|metric| metric.name).collect::<Vec<_>>().join(","));
        let bound = Report::named("metrics")?.bind(lake, &options)?;
        warnings.extend_from_slice(&bound.warnings);
        let rows = lake.query_report(&bound)?;
        warnings.extend_from_slice(rows.warnings());
        for batch in rows {
            let batch = batch?;
            let (ids, metrics, items) = (texts(&batch, "trace_id")?, texts(&batch, "metric")?, texts(&batch, "item")?);
            for (row, value) in numbers(&batch, "value")?.iter().enumerate() {
                let (Some(metric), Some(value)) =
                    (all.metrics.iter().position(|metric| metric.name == metrics.value(row)), value)
                else {
                    continue;
                };
                all.recorded.insert((metric, ids.value(row).to_owned()));
                all.values
                    .entry((metric, items.value(row).to_owned()))
                    .or_default()
                    .insert(ids.value(row).to_owned(), value);
            }
        }
        Ok(all)
    }

    pub fn has(&self, trace: &Trace, metric: &str) -> bool {
        self.metrics
            .iter()
            .position(|known| known.name == metric)
            .is_some_and(|metric| self.recorded.contains(&(metric, trace.id.clone())))
    }

    /// Each side's values of one item, with 0 for a run that lacks it.
    pub fn or_zero(&self, sides: &Sides, metric: &str, item: &str) -> [Runs; 2] {
        let metric = self.metrics.iter().position(|known| known.name == metric);
        let by_trace = metric.and_then(|metric| self.values.get(&(metric, item.to_owned())));
        let value = |trace: &&Trace| by_trace.and_then(|values| values.get(&trace.id)).copied().unwrap_or(0.0);
        sides.each_ref().map(|side| Runs::new(side.iter().map(value).collect()))
    }

    /// Each side's sums of all items of `metric`.
    pub fn totals(&self, sides: &Sides, metric: &str) -> [Runs; 2] {
        let items = || self.values.iter().filter(|((number, _), _)| self.metrics[*number].name == metric);
        let total = |trace: &&Trace| items().filter_map(|(_, by_trace)| by_trace.get(&trace.id)).sum();
        sides.each_ref().map(|side| Runs::new(side.iter().map(total).collect()))
    }

    /// Whether the filters have left anything of these traces.
    pub fn has_anything_of(&self, traces: &[&Trace]) -> bool {
        self.values.iter().any(|((metric, item), by_trace)| {
            item != TOTAL
                && !UNFILTERED.contains(&self.metrics[*metric].name)
                && traces.iter().any(|trace| by_trace.contains_key(&trace.id))
        })
    }

    /// Each item that any of these traces has, with each side's values.
    pub fn of<'a>(&'a self, sides: &'a Sides) -> impl Iterator<Item = (Metric, &'a str, [Runs; 2])> {
        let present = self
            .values
            .iter()
            .filter(|(_, by_trace)| sides.iter().flatten().any(|trace| by_trace.contains_key(&trace.id)));
        present.map(|((metric, item), by_trace)| {
            let metric = self.metrics[*metric];
            let value = |trace: &&Trace| {
                by_trace
                    .get(&trace.id)
                    .copied()
                    .or_else(|| (metric.is_sum && self.has(trace, metric.name)).then_some(0.0))
            };
            (metric, item.as_str(), sides.each_ref().map(|side| Runs::new(side.iter().filter_map(value).collect())))
        })
    }
}
