//! Which traces are set against which, and whether they were measured alike.

use std::collections::BTreeMap;

use super::CompareOptions;
use super::measurements::Measurements;
use crate::error::{Error, Result};
use crate::report::{names, unresolved_pct};
use crate::selection::has_tags;
use crate::{Lake, Trace};

/// Names that cover this much more of the weight on one side move weight between functions.
const COVERAGE_GAP_PCT: f64 = 10.0;

/// The base, and the new.
pub type Sides<'a> = [Vec<&'a Trace>; 2];

pub fn sides<'a>(lake: &'a Lake, options: &CompareOptions) -> Result<Sides<'a>> {
    let side = |tags: &[(String, String)]| {
        lake.traces().iter().filter(|trace| has_tags(&trace.tags, tags)).collect::<Vec<_>>()
    };
    match side(&options.base).into_iter().find(|trace| has_tags(&trace.tags, &options.new)) {
        Some(both) => Err(Error::usage(format!("{} has the tags of both --base and --new", both.label))),
        None => Ok([side(&options.base), side(&options.new)]),
    }
}

/// The groups that have both sides, and whether one that was run before has no new runs.
pub fn groups<'a>(
    sides: &Sides<'a>,
    keys: &[String],
    warnings: &mut Vec<String>,
) -> Result<(BTreeMap<String, Sides<'a>>, bool)> {
    if let Some(unknown) = keys.iter().find(|key| !sides.iter().flatten().any(|trace| trace.tags.contains_key(*key))) {
        return Err(Error::new(format!("no trace of either side has the tag '{unknown}'; `xparq ls` lists the tags")));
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
        let empty = ["--base", "--new"].into_iter().zip(group.iter()).find(|(_, side)| side.is_empty());
        warnings.extend(
            empty.map(|(flag, _)| format!("too few runs{}: no trace has the tags of {flag}", for_group(within))),
        );
        empty.is_none()
    });
    let lacks_a_side = groups.len() < count;
    Ok((groups, lacks_a_side))
}

/// As in ` for test=open`; nothing without groups.
pub fn for_group(within: &str) -> String {
    if within.is_empty() { String::new() } else { format!(" for {within}") }
}

/// Whether a side has nothing left. A misspelt or renamed program would otherwise pass for ever.
pub fn warn_of_empty_filters(
    sides: &Sides,
    measured: &Measurements,
    options: &CompareOptions,
    warnings: &mut Vec<String>,
) -> bool {
    let is_filtered = !options.report.processes.is_empty() || !options.report.threads.is_empty();
    let mut flags = ["--base", "--new"].into_iter().zip(sides);
    let empty = flags.find(|(_, side)| is_filtered && !side.is_empty() && !measured.has_anything_of(side));
    warnings.extend(empty.map(|(flag, _)| format!("nothing in the runs of {flag} matches --process or --thread")));
    empty.is_some()
}

pub fn warn_of_differences(
    lake: &Lake,
    sides: &Sides,
    measured: &Measurements,
    options: &CompareOptions,
    warnings: &mut Vec<String>,
) -> Result<()> {
    type Property = fn(&Trace) -> Option<String>;
    let properties: [(&str, Property); 2] = [
        ("decoder versions", |trace| Some(trace.recipe.decoder_version.to_string())),
        ("sampling intervals", |trace| Some(format!("{:.3} ms", trace.sample_interval_ns? as f64 / 1e6))),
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
        warnings.extend((each.len() > 1).then(|| format!("mixed {what}: {}", each.join("; "))));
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
            .filter(|(best, worst)| worst.0 - best.0 > COVERAGE_GAP_PCT)
        {
            warnings.push(format!(
                "mixed symbol coverage: {:.0}% of the weight is unresolved in {} and {:.0}% in {}, so functions can seem to change; run `xparq symbolize`",
                best.0, best.1.label, worst.0, worst.1.label
            ));
        }
    }
    Ok(())
}
