//! Splits the traces into the base side and the new side, and into the groups within which they are compared.

use std::collections::BTreeMap;

use xparq_lake::{Warning, WarningKind, has_tags, message};

use super::types::CompareOptions;
use crate::error::{Error, Result};
use crate::lake::Lake;
use crate::trace::Trace;

/// The options that choose each side's traces.
pub const SIDE_OPTIONS: [&str; 2] = ["base", "new"];

/// The base runs, and the new ones.
pub type Sides<'a> = [Vec<&'a Trace>; 2];

pub fn sides<'a>(lake: &'a Lake, options: &CompareOptions) -> Result<Sides<'a>> {
    let side = |tags: &[(String, String)]| {
        lake.traces().iter().filter(|trace| has_tags(&trace.tags, tags)).collect::<Vec<_>>()
    };
    match side(&options.base).into_iter().find(|trace| has_tags(&trace.tags, &options.new)) {
        Some(both) => Err(Error::usage(message!((both.label()) " has the tags of both " ["base"] " and " ["new"]))),
        None => Ok([side(&options.base), side(&options.new)]),
    }
}

/// Groups the runs by their values of the tags `keys`. Returns the groups that have runs on both sides, and whether any
/// group was dropped because one of its sides is empty.
pub fn groups<'a>(
    sides: &Sides<'a>,
    keys: &[String],
    warnings: &mut Vec<Warning>,
) -> Result<(BTreeMap<String, Sides<'a>>, bool)> {
    if let Some(unknown) = keys.iter().find(|key| !sides.iter().flatten().any(|trace| trace.tags.contains_key(*key))) {
        return Err(Error::not_found(format!(
            "no trace of either side has the tag '{unknown}'; `xparq ls` lists the tags"
        )));
    }
    let mut groups: BTreeMap<String, Sides> = keys.is_empty().then(Default::default).into_iter().collect();
    for (index, side) in sides.iter().enumerate() {
        for &trace in side {
            let values: Vec<String> =
                keys.iter().map(|key| format!("{key}={}", trace.tags.get(key).map_or("", String::as_str))).collect();
            groups.entry(values.join(", ")).or_default()[index].push(trace);
        }
    }
    let count = groups.len();
    groups.retain(|within, group| {
        let empty = SIDE_OPTIONS.into_iter().zip(group.iter()).find(|(_, side)| side.is_empty());
        if let Some((side, _)) = empty {
            let message = message!("too few runs" (for_group(within)) ": no trace has the tags of " [side]);
            warnings.push(Warning::new(WarningKind::TooFewRuns, message));
        }
        empty.is_none()
    });
    let lacks_a_side = groups.len() < count;
    Ok((groups, lacks_a_side))
}

/// Returns a phrase for messages, such as ` for test=open`. It is empty if the runs are not grouped.
pub fn for_group(within: &str) -> String {
    if within.is_empty() { String::new() } else { format!(" for {within}") }
}
