//! The data of a comparison's page.

use std::collections::HashMap;

use serde_json::{Value, json};
use xparq_lake::{Row, Warning};

use super::flame::flame;
use super::tables::table;
use super::trends::groups;
use crate::comparison::{Comparison, batch};
use crate::error::Result;
use crate::lake::Lake;
use crate::profile::StackSource;

const MAX_CHANGES: usize = 300;

pub fn data(lake: &Lake, comparison: &Comparison) -> Result<(Value, Vec<Warning>)> {
    let Comparison { changes, options, warnings, .. } = comparison;
    let shown: Vec<Row> = Row::all_in(batch(&changes[..changes.len().min(MAX_CHANGES)], Some(6))?).collect();
    let mut title = "Ranked changes".to_owned();
    if shown.len() < changes.len() {
        title += &format!(", the first {} of {}", shown.len(), changes.len());
    }
    // Each run gets its side and its share of that side. As in the table, it is set only against its own group.
    let mut shares = HashMap::new();
    for traces in groups(lake, &options.within).values() {
        let sides = [&comparison.base, &comparison.new]
            .map(|ids| traces.iter().filter(|trace| ids.contains(&trace.id)).collect::<Vec<_>>());
        if sides.iter().all(|runs| !runs.is_empty()) {
            for (side, runs) in sides.iter().enumerate() {
                shares.extend(runs.iter().map(|trace| (trace.id.clone(), (side, 1.0 / runs.len() as f64))));
            }
        }
    }
    let data = json!({
        "kind": "comparison",
        "title": comparison.headline,
        "warnings": warnings.iter().map(Warning::to_string).collect::<Value>(),
        "changes": table("changes", &title, &shown)?,
        "flame": flame(lake, StackSource::Samples, &options.report, |stack| shares.get(&stack.trace_id).copied())?,
        "within": options.within,
    });
    Ok((data, warnings.clone()))
}
