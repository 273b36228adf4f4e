//! Gathers the data for the page that shows each metric's trend over many traces.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};
use xparq_lake::{ErrorKind, Row, Warning};
use xparq_queries::{Report, ReportOptions, Trace};

use super::tables::rounded;
use crate::error::{Error, Result};
use crate::lake::Lake;

/// The most items that one graph shows.
const MAX_ITEMS: usize = 6;
const DEFAULT_TAG: &str = "build";

/// One metric's values, by item and then by trace id.
type ValuesByItem<'a> = BTreeMap<&'a str, HashMap<&'a str, f64>>;

/// Groups the traces by their values for these tags, as in `test=open, machine=a`.
pub fn group_by_tags<'a>(lake: &'a Lake, keys: &[String]) -> BTreeMap<String, Vec<&'a Trace>> {
    let mut groups: BTreeMap<String, Vec<&Trace>> = BTreeMap::new();
    for trace in lake.traces() {
        let value = |key: &String| format!("{key}={}", trace.tags.get(key).map_or("", String::as_str));
        groups.entry(keys.iter().map(value).collect::<Vec<_>>().join(", ")).or_default().push(trace);
    }
    groups
}

/// Splits a value such as `1234`, `v1.10.2`, `2025-03-31` or `2.0-rc1` into the text before its first digit and a sort
/// key. A pre-release sorts before its release. Returns `None` if the value is not a number or a version.
fn parse_version(value: &str) -> Option<(&str, impl Ord)> {
    let numbers = |text: &str| -> Option<Vec<u128>> {
        text.split(|letter: char| !letter.is_ascii_digit())
            .filter(|part| !part.is_empty())
            .map(|part| part.parse().ok())
            .collect()
    };
    let (prefix, rest) = value.split_at(value.find(|letter: char| letter.is_ascii_digit())?);
    let (release, suffix) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
    // A letter directly after a digit suggests a commit hash, and hashes have no order.
    let is_version = suffix.is_empty() || release.ends_with(['-', '.', '_', '+']);
    let stage: String = suffix.chars().take_while(|letter| letter.is_alphabetic()).collect();
    is_version.then_some((prefix, (numbers(release)?, suffix.is_empty(), stage, numbers(suffix)?)))
}

/// Sorts the values if all are numbers or versions with the same prefix, so that an old build keeps its position when
/// it is run again later. Otherwise they stay in the order of recording.
fn order_by_value(values: &mut [&str]) {
    let prefixes: Option<BTreeSet<String>> = values
        .iter()
        .map(|value| Some(parse_version(value)?.0.to_lowercase().trim_start_matches('v').to_owned()))
        .collect();
    if prefixes.is_some_and(|prefixes| prefixes.len() == 1) {
        values.sort_by_cached_key(|value| parse_version(value).map(|(_, key)| key));
    }
}

pub fn data(
    lake: &Lake,
    across: Option<&str>,
    within: &[String],
    options: &ReportOptions,
) -> Result<(Value, Vec<Warning>)> {
    let is_known = |key: &&str| lake.traces().iter().any(|trace| trace.tags.contains_key(*key));
    if let Some(unknown) = across.into_iter().chain(within.iter().map(String::as_str)).find(|key| !is_known(key)) {
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("no chosen trace has the tag '{unknown}'; `xparq ls` lists the tags"),
        ));
    }
    let key = across.or(Some(DEFAULT_TAG)).filter(is_known);
    let step_of = |trace: &Trace| match key {
        Some(key) => trace.tags.get(key).cloned().unwrap_or_else(|| format!("no {key}")),
        None => format!("{} {}", trace.name, &trace.id[..trace.id.len().min(6)]),
    };
    let mut seen = BTreeSet::new();
    let tagged = lake.traces().iter().filter_map(|trace| Some(trace.tags.get(key?)?.as_str()));
    let mut values: Vec<&str> = tagged.filter(|value| seen.insert(*value)).collect();
    order_by_value(&mut values);
    let mut steps: Vec<String> = values.into_iter().map(str::to_owned).collect();
    let mut step_by_trace = HashMap::new();
    for trace in lake.traces() {
        let step = step_of(trace);
        let index = steps.iter().position(|known| *known == step).unwrap_or(steps.len());
        if index == steps.len() {
            steps.push(step);
        }
        step_by_trace.insert(trace.id.as_str(), index);
    }
    let rows = lake.report(&Report::named("metrics")?, options)?;
    let warnings = rows.warnings().to_vec();
    let rows: Vec<Row> = rows.into_rows().collect::<Result<_>>()?;
    let mut by_metric: BTreeMap<(&str, &str), ValuesByItem> = BTreeMap::new();
    for row in &rows {
        let items = by_metric.entry((row.text("metric")?, row.text("unit")?)).or_default();
        items.entry(row.text("item")?).or_default().insert(row.text("trace_id")?, row.float("value")?);
    }
    let trend = |group: &str, traces: &[&Trace], (metric, unit): (&str, &str), items: &ValuesByItem| {
        let sum = |values: &HashMap<&str, f64>| traces.iter().filter_map(|trace| values.get(trace.id.as_str())).sum();
        let mut largest: Vec<(&str, f64)> =
            items.iter().map(|(item, values)| (*item, sum(values))).filter(|(_, sum)| *sum > 0.0).collect();
        largest.sort_by(|a, b| b.1.total_cmp(&a.1));
        let series = largest.iter().take(MAX_ITEMS).map(|(item, _)| {
            // If a trace has the metric's total but not this item, the item's value is 0 and not unknown.
            let value = |id: &str| items[item].get(id).copied().or_else(|| items.get("[Total]")?.get(id).map(|_| 0.0));
            let point = |trace: &&Trace| {
                Some(json!([step_by_trace[trace.id.as_str()], rounded(value(&trace.id)?), trace.name]))
            };
            json!({ "name": item, "runs": traces.iter().filter_map(point).collect::<Value>() })
        });
        (!largest.is_empty())
            .then(|| json!({ "group": group, "metric": metric, "unit": unit, "series": series.collect::<Value>() }))
    };
    let groups = group_by_tags(lake, within);
    let trends = groups
        .iter()
        .flat_map(|(group, traces)| by_metric.iter().filter_map(|(kind, items)| trend(group, traces, *kind, items)));
    let trends: Value = trends.collect();
    let title = format!("{} traces{}", lake.traces().len(), key.map(|key| format!(" by {key}")).unwrap_or_default());
    let texts: Vec<String> = warnings.iter().map(Warning::to_string).collect();
    Ok((json!({ "kind": "trends", "title": title, "steps": steps, "warnings": texts, "trends": trends }), warnings))
}
