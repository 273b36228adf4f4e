//! Chooses traces by name, id, tag and date.

use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use xparq_schema::{TABLES, TRACES};
use xparq_storage::{Folder, Tags, is_trace_id, map_in_parallel, without_endings};

use crate::error::{Error, Result};
use crate::{LakeOptions, Trace};

/// A shorter start of an id could be meant as a name.
const SHORTEST_ID_PREFIX: usize = 6;

/// A folder whose description or tags cannot be read, with what can be.
struct Unreadable<'a> {
    folder: &'a Folder,
    error: Error,
    tags: Option<Tags>,
    trace: Option<Box<Trace>>,
}

impl Unreadable<'_> {
    fn is_called(&self, wanted: &str) -> bool {
        self.trace.as_ref().is_some_and(|trace| is_called(trace, wanted)) || is_id_of(&folder_name(self.folder), wanted)
    }

    /// Only if that is sure: a trace is not chosen by what cannot be read of it.
    fn is_chosen(&self, options: &LakeOptions) -> bool {
        let has_tags = has_chosen_tags(self.tags.as_ref().unwrap_or(&Tags::new()), options);
        let start_us = self.trace.as_ref().and_then(|trace| trace.start_time_us);
        is_trace_id(&folder_name(self.folder))
            && (options.traces.is_empty() || options.traces.iter().any(|wanted| self.is_called(wanted)))
            && has_tags
            && options.since_us.is_none_or(|since_us| start_us >= Some(since_us))
            && options.last.is_none()
    }
}

fn folder_name(folder: &Folder) -> String {
    folder.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// `None` for a trace that is gone, or that its tags rule out.
fn read<'a>(folder: &'a Folder, options: &LakeOptions) -> Result<Option<Trace>, Box<Unreadable<'a>>> {
    let unreadable = |error, tags, trace| Box::new(Unreadable { folder, error, tags, trace });
    // Tags come first, because they are quick to read and can spare the rest.
    match folder.tags() {
        Ok(tags) if !has_chosen_tags(&tags, options) && options.traces.is_empty() => Ok(None),
        Ok(tags) => Trace::read(folder, tags.clone()).map_err(|error| unreadable(error, Some(tags), None)),
        // A newer format may keep tags another way, and that is the thing to say.
        Err(error) => match Trace::read(folder, Tags::new()) {
            Ok(None) => Ok(None),
            Ok(Some(trace)) => Err(unreadable(error.into(), None, Some(Box::new(trace)))),
            Err(error) => Err(unreadable(error, None, None)),
        },
    }
}

/// Leaves out, with a warning, the folders that xparq did not make. A renamed trace is still read, if it is whole.
fn without_strangers(mut traces: Vec<Trace>, warnings: &mut Vec<String>) -> Result<Vec<Trace>> {
    let is_renamed = |trace: &Trace| folder_name(&trace.storage) != trace.id;
    traces.sort_by_key(is_renamed);
    let (mut kept, mut folders) = (Vec::new(), HashMap::<String, PathBuf>::default());
    for trace in traces {
        let left_out = format!("left out: {}", trace.folder.display());
        if is_renamed(&trace) {
            let entries = trace.storage.entries()?;
            let mut tables = TABLES.iter().filter(|table| trace.recipe.has_file_of(table));
            if let Some(missing) = tables.find(|table| !entries.contains(&table.file_name())) {
                warnings.push(format!("{left_out} is not a trace's folder: it has no {}", missing.file_name()));
                continue;
            }
        }
        match folders.entry(trace.id.clone()) {
            // A copy would count everything twice.
            Entry::Occupied(first) => {
                warnings.push(format!("{left_out} holds the same trace as {}", first.get().display()))
            }
            Entry::Vacant(place) => {
                if is_renamed(&trace) && !trace.folder.is_symlink() {
                    let (folder, id) = (trace.folder.display(), &trace.id);
                    warnings.push(format!("{folder} has been renamed; ingest and rm know it only under the name {id}"));
                }
                place.insert(trace.folder.clone());
                kept.push(trace);
            }
        }
    }
    Ok(kept)
}

/// A warning for each trace that has lost its description, and so is not among `listed`. In an object store such a
/// folder can be an upload that is under way.
fn undescribed(root: &Folder, listed: &[Folder]) -> Result<Vec<String>> {
    if root.remote.is_some() {
        return Ok(Vec::new());
    }
    let listed: HashSet<String> = listed.iter().map(folder_name).collect();
    let mut others: Vec<String> =
        root.entries()?.into_iter().filter(|id| is_trace_id(id) && !listed.contains(id)).collect();
    others.sort();
    let is_left_over = |folder: &Folder| {
        let is_broken_link = folder.path.is_symlink() && !folder.path.exists();
        let has_tables = TABLES.iter().any(|table| folder.file(&table.file_name()).exists());
        is_broken_link || (has_tables && !folder.file(&TRACES.file_name()).exists())
    };
    let warning = |folder: Folder| {
        format!("left out: {}", xparq_storage::Error::damaged(&folder.file(&TRACES.file_name()), "it is missing"))
    };
    Ok(others.iter().map(|id| root.child(id)).filter(is_left_over).map(warning).collect())
}

/// The chosen traces, oldest first, and a warning for each folder that was left out.
pub fn select(lake: &Path, options: &LakeOptions) -> Result<(Vec<Trace>, Vec<String>)> {
    let root = Folder::at(lake)?;
    let is_one_trace = root.holds_trace()?;
    let folders = if is_one_trace { vec![root.clone()] } else { root.traces()? };
    let (mut traces, mut warnings) = (Vec::new(), Vec::new());
    for result in map_in_parallel(&folders, root.readers(), |folder| read(folder, options)) {
        match result {
            Ok(trace) => traces.extend(trace),
            Err(unreadable) => {
                let may_skip = options.skips_unreadable && options.traces.is_empty() && folders.len() > 1;
                if is_one_trace || (unreadable.is_chosen(options) && !may_skip) {
                    return Err(unreadable.error);
                }
                warnings.push(format!("left out: {}", unreadable.error));
            }
        }
    }
    if !is_one_trace {
        traces = without_strangers(traces, &mut warnings)?;
        warnings.extend(undescribed(&root, &folders)?);
    }
    traces.sort_by(|a, b| (a.start_time_us, &a.name, &a.id).cmp(&(b.start_time_us, &b.name, &b.id)));
    // What is wanted may be in a folder that was left out.
    let not_found = |problem: String| {
        let left_out: String = warnings.iter().map(|warning| format!("\n{warning}")).collect();
        Error::in_file(lake, format!("{problem}; `xparq ls` lists them{left_out}"))
    };
    if let Some(unknown) = options.traces.iter().find(|wanted| !traces.iter().any(|trace| is_called(trace, wanted))) {
        return Err(not_found(format!("has no trace with the name or id '{unknown}'")));
    }
    traces.retain(|trace| is_chosen(trace, options));
    traces.drain(..options.last.map_or(0, |last| traces.len().saturating_sub(last)));
    if !folders.is_empty() && traces.is_empty() {
        return Err(not_found("has no trace that matches the selection".to_owned()));
    }
    label_namesakes(&mut traces);
    Ok((traces, warnings))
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
    without_endings(&trace.name) == without_endings(wanted) || is_id_of(&trace.id, wanted)
}

fn is_id_of(id: &str, wanted: &str) -> bool {
    wanted.len() >= SHORTEST_ID_PREFIX && id.starts_with(wanted)
}
