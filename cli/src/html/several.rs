//! The data of the pages over several traces: trends, and a comparison.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use xparq_queries::{Comparison, Lake, Report, ReportOptions, Trace};

use super::flame::flame;
use super::tables::{Object, number, objects, rounded, table, text};
use crate::commands::compare::batch;
use crate::exit::warn;
use crate::export::Stack;

const ITEMS: usize = 6;

const CHANGES: usize = 300;
const DEFAULT_TAG: &str = "build";

/// Values by item, and then by trace.
type Items<'a> = BTreeMap<&'a str, HashMap<&'a str, f64>>;

/// Steps along a tag are in the order in which each was first recorded.
pub fn trends_page(lake: &Lake, across: Option<&str>, filters: ReportOptions) -> Result<Value> {
    let is_known = |key: &&str| lake.traces().iter().any(|trace| trace.tags.contains_key(*key));
    if let Some(unknown) = across.filter(|key| !is_known(key)) {
        bail!("no chosen trace has the tag '{unknown}'; `xparq ls` lists the tags");
    }
    let key = across.or(Some(DEFAULT_TAG)).filter(is_known);
    let step_of = |trace: &Trace| match key {
        Some(key) => trace.tags.get(key).cloned().unwrap_or_else(|| format!("no {key}")),
        None => format!("{} {}", trace.name, &trace.id[..trace.id.len().min(6)]),
    };
    let (mut steps, mut runs) = (Vec::new(), HashMap::new());
    for trace in lake.traces() {
        let step = step_of(trace);
        let place = steps.iter().position(|known| *known == step).unwrap_or(steps.len());
        steps.extend((place == steps.len()).then_some(step));
        runs.insert(trace.id.as_str(), place);
    }
    let bound = Report::named("metrics")?.bind(lake, &filters)?;
    bound.warnings.iter().for_each(warn);
    let rows = objects(lake.query_report(&bound)?.map(|batch| Ok(batch?)))?;
    let mut by_metric: BTreeMap<(&str, &str), Items> = BTreeMap::new();
    for row in &rows {
        let items = by_metric.entry((text(row, "metric"), text(row, "unit"))).or_default();
        items.entry(text(row, "item")).or_default().insert(text(row, "trace_id"), number(row, "value"));
    }
    let trend = |((metric, unit), items): (&(&str, &str), &Items)| {
        let mut largest: Vec<(&str, f64)> =
            items.iter().map(|(item, values)| (*item, values.values().sum())).filter(|(_, sum)| *sum > 0.0).collect();
        largest.sort_by(|a, b| b.1.total_cmp(&a.1));
        let series = largest.iter().take(ITEMS).map(|(item, _)| {
            // Where a metric has a total, a trace that lacks an item had none of it.
            let value = |id: &str| items[item].get(id).copied().or_else(|| items.get("[Total]")?.get(id).map(|_| 0.0));
            let point = |trace: &Trace| Some(json!([runs[trace.id.as_str()], rounded(value(&trace.id)?), trace.name]));
            json!({ "name": item, "runs": lake.traces().iter().filter_map(point).collect::<Value>() })
        });
        (!largest.is_empty()).then(|| json!({ "metric": metric, "unit": unit, "series": series.collect::<Value>() }))
    };
    let title = format!("{} traces{}", lake.traces().len(), key.map(|key| format!(" by {key}")).unwrap_or_default());
    Ok(
        json!({ "kind": "trends", "title": title, "steps": steps, "warnings": bound.warnings, "trends": by_metric.iter().filter_map(trend).collect::<Value>() }),
    )
}

pub fn comparison_page(lake: &Lake, comparison: &Comparison, headline: &str, filters: ReportOptions) -> Result<Value> {
    let changes: Vec<Object> =
        objects(std::iter::once(batch(&comparison.changes.iter().take(CHANGES).collect::<Vec<_>>(), Some(2))))?;
    let sides = [&comparison.base, &comparison.new];
    let per_run = |stack: &Stack| {
        sides.iter().position(|ids| ids.contains(&stack.trace_id)).map(|side| (side, 1.0 / sides[side].len() as f64))
    };
    let difference = flame(lake, filters, false, per_run)?;
    let cut = (changes.len() < comparison.changes.len())
        .then(|| format!(", the first {} of {}", changes.len(), comparison.changes.len()));
    let title = format!("Ranked changes{}", cut.unwrap_or_default());
    Ok(
        json!({ "kind": "comparison", "title": headline, "warnings": comparison.warnings, "changes": table("changes", &title, &changes), "flame": difference }),
    )
}
