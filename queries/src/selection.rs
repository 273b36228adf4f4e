//! Chooses traces by name, id, tag and date.

use std::path::Path;

use foldhash::HashMap;
use xparq_storage::{Folder, Tags, map_in_parallel, without_endings};

use crate::error::{Error, Result};
use crate::trace::read_tags;
use crate::{LakeOptions, Trace};

/// A shorter start of an id could be meant as a name.
const SHORTEST_ID_PREFIX: usize = 6;

/// The chosen traces, oldest first.
pub fn select(lake: &Path, options: &LakeOptions) -> Result<Vec<Trace>> {
    let root = Folder::at(lake)?;
    let folders = if root.holds_trace()? { vec![root.clone()] } else { root.traces()? };
    // Tags come first, because they are quick to read and can spare the rest.
    let read = |folder| match read_tags(folder)? {
        Some(tags) if has_chosen_tags(&tags, options) || !options.traces.is_empty() => Trace::read(folder, tags),
        _ => Ok(None),
    };
    let read = map_in_parallel(&folders, root.readers(), read).into_iter().filter_map(Result::transpose);
    let mut traces: Vec<Trace> = read.collect::<Result<_>>()?;
    traces.sort_by(|a, b| (a.start_time_us, &a.name, &a.id).cmp(&(b.start_time_us, &b.name, &b.id)));
    // A copy of a trace's folder under another name would count everything twice.
    if let Some([first, copy]) = traces.windows(2).find(|pair| pair[0].id == pair[1].id) {
        return Err(Error::in_file(
            &copy.folder,
            format!("holds the same trace as {}; remove one", first.folder.display()),
        ));
    }
    if let Some(unknown) = options.traces.iter().find(|wanted| !traces.iter().any(|trace| is_called(trace, wanted))) {
        return Err(Error::in_file(
            lake,
            format!("has no trace with the name or id '{unknown}'; `xparq ls` lists them"),
        ));
    }
    traces.retain(|trace| is_chosen(trace, options));
    traces.drain(..options.last.map_or(0, |last| traces.len().saturating_sub(last)));
    if !folders.is_empty() && traces.is_empty() {
        return Err(Error::in_file(lake, "has no trace that matches the selection; `xparq ls` lists them"));
    }
    label_namesakes(&mut traces);
    Ok(traces)
}

fn label_namesakes(traces: &mut [Trace]) {
    let mut counts: HashMap<String, usize> = HashMap::default();
    traces.iter().for_each(|trace| *counts.entry(trace.name.clone()).or_default() += 1);
    for trace in traces.iter_mut().filter(|trace| counts[&trace.name] > 1) {
        trace.label = format!("{} ({:.SHORTEST_ID_PREFIX$})", trace.name, trace.id);
    }
}

/// Whether `tags` has each key of `wanted`, with one of the values given for it.
pub fn has_tags(tags: &Tags, wanted: &[(String, String)]) -> bool {
    wanted.iter().all(|(key, _)| wanted.iter().any(|(other, value)| other == key && tags.get(key) == Some(value)))
}

fn has_chosen_tags(tags: &Tags, options: &LakeOptions) -> bool {
    has_tags(tags, &options.tags)
        && (options.groups.is_empty() || options.groups.iter().any(|group| has_tags(tags, group)))
}

fn is_chosen(trace: &Trace, options: &LakeOptions) -> bool {
    (options.traces.is_empty() || options.traces.iter().any(|wanted| is_called(trace, wanted)))
        && has_chosen_tags(&trace.tags, options)
        && options.since_us.is_none_or(|since_us| trace.start_time_us >= Some(since_us))
}

/// A name matches with or without the endings of a trace's file.
fn is_called(trace: &Trace, wanted: &str) -> bool {
    without_endings(&trace.name) == without_endings(wanted)
        || (wanted.len() >= SHORTEST_ID_PREFIX && trace.id.starts_with(wanted))
}
