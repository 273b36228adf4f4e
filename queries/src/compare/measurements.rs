//! Indexes the rows of `report metrics` by metric, item and trace, and warns if the runs were not measured alike.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use xparq_lake::{Warning, WarningKind, message};

use super::sides::{SIDE_OPTIONS, Sides};
use super::statistics::Runs;
use super::types::CompareOptions;
use crate::error::Result;
use crate::lake::Lake;
use crate::report::{Metric, Report, ReportOptions, TOTAL, unresolved_pct};
use crate::trace::{Trace, names};

/// The largest difference in symbol coverage between runs, in percentage points, that gives no warning. A larger one
/// moves enough weight between named and unnamed functions to look like a change.
const MAX_COVERAGE_GAP_PCT: f64 = 10.0;

pub struct Measurements {
    metrics: &'static [Metric],
    /// The values, keyed by the metric's index and the item, and then by trace id.
    values: BTreeMap<(usize, String), HashMap<String, f64>>,
    /// The metric's index and the trace id, for each metric whose events a trace recorded.
    recorded: HashSet<(usize, String)>,
}

impl Measurements {
    pub fn read(lake: &Lake, options: &ReportOptions, warnings: &mut Vec<Warning>) -> Result<Self> {
        let mut all = Self { metrics: Metric::all(), values: BTreeMap::new(), recorded: HashSet::default() };
        let mut options = options.clone();
        options
            .parameters
            .insert("metric".to_owned(), all.metrics.iter().map(|metric| metric.name).collect::<Vec<_>>().join(","));
        let bound = Report::named("metrics")?.bind(lake, &options)?;
        warnings.extend_from_slice(&bound.typed_warnings);
        let rows = lake.query_report(&bound)?;
        warnings.extend_from_slice(rows.typed_warnings());
        for row in rows.into_rows() {
            let row = row?;
            let name = row.text("metric")?;
            let trace_id = row.text("trace_id")?;
            if let Some(metric) = all.metrics.iter().position(|metric| metric.name == name) {
                all.recorded.insert((metric, trace_id.to_owned()));
                all.values
                    .entry((metric, row.get("item")?))
                    .or_default()
                    .insert(trace_id.to_owned(), row.float("value")?);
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
    pub fn values_or_zero(&self, sides: &Sides, metric: &str, item: &str) -> [Runs; 2] {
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

    /// Whether any of these traces has an item that passed the process and thread filters.
    pub fn has_process_items(&self, traces: &[&Trace]) -> bool {
        self.values.iter().any(|((metric, item), by_trace)| {
            item != TOTAL
                && self.metrics[*metric].takes_process_filter
                && traces.iter().any(|trace| by_trace.contains_key(&trace.id))
        })
    }

    /// Each item that any of these traces has, with each side's values.
    pub fn items<'a>(&'a self, sides: &'a Sides) -> impl Iterator<Item = (&'static Metric, &'a str, [Runs; 2])> {
        let present = self
            .values
            .iter()
            .filter(|(_, by_trace)| sides.iter().flatten().any(|trace| by_trace.contains_key(&trace.id)));
        present.map(|((metric, item), by_trace)| {
            let metric = &self.metrics[*metric];
            let value = |trace: &&Trace| {
                by_trace
                    .get(&trace.id)
                    .copied()
                    .or_else(|| (metric.is_additive && self.has(trace, metric.name)).then_some(0.0))
            };
            (metric, item.as_str(), sides.each_ref().map(|side| Runs::new(side.iter().filter_map(value).collect())))
        })
    }
}

/// Warns if the process and thread filters match nothing on one side, and returns whether it warned. Otherwise a
/// comparison of a misspelt or renamed program would always pass.
pub fn warn_of_empty_filters(
    sides: &Sides,
    measured: &Measurements,
    options: &CompareOptions,
    warnings: &mut Vec<Warning>,
) -> bool {
    let is_filtered = !options.report.processes.is_empty() || !options.report.threads.is_empty();
    let empty = SIDE_OPTIONS
        .into_iter()
        .zip(sides)
        .find(|(_, side)| is_filtered && !side.is_empty() && !measured.has_process_items(side));
    if let Some((side, _)) = empty {
        let message = message!("nothing in the runs of " [side] " matches " ["process"] " or " ["thread"]);
        warnings.push(Warning::new(WarningKind::NoMatch, message));
    }
    empty.is_some()
}

pub fn warn_of_differences(
    lake: &Lake,
    sides: &Sides,
    measured: &Measurements,
    options: &CompareOptions,
    warnings: &mut Vec<Warning>,
) -> Result<()> {
    type TraceProperty = fn(&Trace) -> Option<String>;
    let properties: [(&str, TraceProperty); 2] = [
        ("decoder versions", |trace| Some(trace.stored().recipe.decoder_version.to_string())),
        ("sampling intervals", |trace| Some(format!("{:.3} ms", trace.stored().sample_interval_ns? as f64 / 1e6))),
    ];
    for (what, value) in properties {
        let mut by_value: BTreeMap<String, Vec<&Trace>> = BTreeMap::new();
        sides
            .iter()
            .flatten()
            .filter_map(|&trace| Some((value(trace)?, trace)))
            .for_each(|(value, trace)| by_value.entry(value).or_default().push(trace));
        let each: Vec<String> =
            by_value.iter().map(|(value, traces)| format!("{value} in {}", names(traces))).collect();
        if each.len() > 1 {
            warnings.push(Warning::new(WarningKind::MixedTraces, format!("mixed {what}: {}", each.join("; "))));
        }
    }
    if sides.iter().all(|side| side.iter().any(|trace| measured.has(trace, "module"))) {
        let shares = unresolved_pct(lake, &options.report)?;
        warnings.extend(shares.warning());
        let of_sides: Vec<(f64, &Trace)> =
            sides.iter().flatten().filter_map(|&trace| Some((*shares.by_trace.get(&trace.id)?, trace))).collect();
        let by_share = |a: &&(f64, &Trace), b: &&(f64, &Trace)| a.0.total_cmp(&b.0);
        if let Some((best, worst)) = of_sides
            .iter()
            .min_by(by_share)
            .zip(of_sides.iter().max_by(by_share))
            .filter(|(best, worst)| worst.0 - best.0 > MAX_COVERAGE_GAP_PCT)
        {
            let message = format!(
                "mixed symbol coverage: {:.0}% of the weight is unresolved in {} and {:.0}% in {}, so functions can seem to change; run `xparq symbolize`",
                best.0,
                best.1.label(),
                worst.0,
                worst.1.label()
            );
            warnings.push(Warning::new(WarningKind::MixedTraces, message));
        }
    }
    Ok(())
}
