//! Chooses traces by name, id, tag and date.

use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};
use xparq_schema::{TABLES, TRACES};

use crate::error::{Error, ErrorKind, Result};
use crate::folder::Folder;
use crate::message;
use crate::message::Message;
use crate::names::{is_trace_id, without_endings};
use crate::parallel::map_in_parallel;
use crate::stored::StoredTrace;
use crate::table_reader::Tags;
use crate::warning::{Warning, WarningKind};

/// A shorter start of an id could be meant as a name.
const SHORTEST_ID_PREFIX: usize = 6;

/// Which of a lake's traces to use. The default is all of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Names, ids or starts of ids. A trace must match one.
    pub traces: Vec<String>,
    /// A trace must have each key, with one of the values given for it.
    pub tags: Vec<(String, String)>,
    /// The earliest start, in microseconds since 1970.
    pub since_us: Option<i64>,
    /// Of the traces that match, only this many that started last.
    pub last: Option<usize>,
    /// If there are any, a trace must also have the tags of one of these, each read as `tags` is.
    pub groups: Vec<Vec<(String, String)>>,
    /// Goes on, with a warning, past a chosen trace that cannot be read, unless `traces` names it.
    pub skips_unreadable: bool,
}

/// A trace as it was when its lake was listed.
#[derive(Clone, Debug)]
pub struct ListedTrace {
    pub stored: StoredTrace,
    pub tags: Tags,
    /// Its name in messages, which ends in the start of its id if another chosen trace has the same name.
    pub label: String,
    /// When its description was written. An object store does not say without a request.
    written: Option<SystemTime>,
}

fn written(folder: &Folder) -> Option<SystemTime> {
    folder.file(&TRACES.file_name()).metadata().ok()?.modified().ok()
}

impl ListedTrace {
    /// Returns `None` if the trace has been removed since the lake was listed.
    fn read(folder: &Folder, tags: Tags) -> Result<Option<Self>> {
        let written = written(folder);
        Ok(StoredTrace::read(folder)?.map(|stored| Self { label: stored.name.clone(), stored, tags, written }))
    }

    /// Whether the trace is still there, with ids that mean the same as when it was listed.
    pub fn is_unchanged(&self) -> Result<bool> {
        if self.written.is_some() && self.written == written(&self.stored.folder) {
            return Ok(true);
        }
        Ok(StoredTrace::read(&self.stored.folder)?.is_some_and(|now| now.recipe == self.stored.recipe))
    }
}

/// A folder whose description or tags cannot be read, with what can be.
struct Unreadable<'a> {
    folder: &'a Folder,
    error: Error,
    tags: Option<Tags>,
    trace: Option<Box<ListedTrace>>,
}

impl Unreadable<'_> {
    fn is_called(&self, wanted: &str) -> bool {
        self.trace.as_ref().is_some_and(|trace| is_called(trace, wanted)) || is_id_of(&self.folder.name(), wanted)
    }

    /// Only if that is sure: a trace is not chosen by what cannot be read of it.
    fn is_chosen(&self, selection: &Selection) -> bool {
        let has_tags = has_chosen_tags(self.tags.as_ref().unwrap_or(&Tags::new()), selection);
        let start_us = self.trace.as_ref().and_then(|trace| trace.stored.start_time_us);
        is_trace_id(&self.folder.name())
            && (selection.traces.is_empty() || selection.traces.iter().any(|wanted| self.is_called(wanted)))
            && has_tags
            && selection.since_us.is_none_or(|since_us| start_us >= Some(since_us))
            && selection.last.is_none()
    }
}

/// `None` for a trace that is gone, or that its tags rule out.
fn read<'a>(folder: &'a Folder, selection: &Selection) -> Result<Option<ListedTrace>, Box<Unreadable<'a>>> {
    let unreadable = |error, tags, trace| Box::new(Unreadable { folder, error, tags, trace });
    // Tags come first, because they are quick to read and can spare the rest.
    match folder.tags() {
        Ok(tags) if !has_chosen_tags(&tags, selection) && selection.traces.is_empty() => Ok(None),
        Ok(tags) => ListedTrace::read(folder, tags.clone()).map_err(|error| unreadable(error, Some(tags), None)),
        // A newer format may keep tags another way, and that is the thing to say.
        Err(error) => match ListedTrace::read(folder, Tags::new()) {
            Ok(None) => Ok(None),
            Ok(Some(trace)) => Err(unreadable(error, None, Some(Box::new(trace)))),
            Err(error) => Err(unreadable(error, None, None)),
        },
    }
}

fn left_out(reason: impl Into<Message>) -> Warning {
    Warning::new(WarningKind::TraceLeftOut, message!("left out: "(reason.into())))
}

/// Leaves out, with a warning, the folders that xparq did not make. A renamed trace is still read, if it is whole.
fn without_strangers(mut traces: Vec<ListedTrace>, warnings: &mut Vec<Warning>) -> Result<Vec<ListedTrace>> {
    let is_renamed = |trace: &ListedTrace| trace.stored.folder.name() != trace.stored.trace_id;
    traces.sort_by_key(is_renamed);
    let (mut kept, mut folders) = (Vec::new(), HashMap::<String, PathBuf>::default());
    for trace in traces {
        let folder = trace.stored.folder.path.display().to_string();
        if is_renamed(&trace) {
            let entries = trace.stored.folder.entries()?;
            let mut tables = TABLES.iter().filter(|table| trace.stored.recipe.has_file_of(table));
            if let Some(missing) = tables.find(|table| !entries.contains(&table.file_name())) {
                warnings.push(left_out(format!("{folder} is not a trace's folder: it has no {}", missing.file_name())));
                continue;
            }
        }
        match folders.entry(trace.stored.trace_id.clone()) {
            // A copy would count everything twice.
            Entry::Occupied(first) => {
                warnings.push(left_out(format!("{folder} holds the same trace as {}", first.get().display())))
            }
            Entry::Vacant(place) => {
                if is_renamed(&trace) && !trace.stored.folder.path.is_symlink() {
                    let id = &trace.stored.trace_id;
                    let message = format!("{folder} has been renamed; ingest and rm know it only under the name {id}");
                    warnings.push(Warning::new(WarningKind::DoubtfulRequest, message));
                }
                place.insert(trace.stored.folder.path.clone());
                kept.push(trace);
            }
        }
    }
    Ok(kept)
}

/// A warning for each trace that has lost its description, and so is not among `listed`. In an object store such a
/// folder can be an upload that is under way.
fn undescribed(root: &Folder, listed: &[Folder]) -> Result<Vec<Warning>> {
    if root.remote.is_some() {
        return Ok(Vec::new());
    }
    let listed: HashSet<String> = listed.iter().map(Folder::name).collect();
    let mut others: Vec<String> =
        root.entries()?.into_iter().filter(|id| is_trace_id(id) && !listed.contains(id)).collect();
    others.sort();
    let is_left_over = |folder: &Folder| {
        let is_broken_link = folder.path.is_symlink() && !folder.path.exists();
        let has_tables = TABLES.iter().any(|table| folder.file(&table.file_name()).exists());
        is_broken_link || (has_tables && !folder.file(&TRACES.file_name()).exists())
    };
    let warning =
        |folder: Folder| left_out(Error::damaged(&folder.file(&TRACES.file_name()), "it is missing").message());
    Ok(others.iter().map(|id| root.child(id)).filter(is_left_over).map(warning).collect())
}

/// The chosen traces, oldest first, and a warning for each folder that was left out.
pub fn select(lake: &Path, selection: &Selection) -> Result<(Vec<ListedTrace>, Vec<Warning>)> {
    let root = Folder::at(lake)?;
    let is_one_trace = root.holds_trace()?;
    let folders = if is_one_trace { vec![root.clone()] } else { root.traces()? };
    let (mut traces, mut warnings) = (Vec::new(), Vec::new());
    for result in map_in_parallel(&folders, root.readers(), |folder| read(folder, selection)) {
        match result {
            Ok(trace) => traces.extend(trace),
            Err(unreadable) => {
                let may_skip = selection.skips_unreadable && selection.traces.is_empty() && folders.len() > 1;
                if is_one_trace || (unreadable.is_chosen(selection) && !may_skip) {
                    return Err(unreadable.error);
                }
                warnings.push(left_out(unreadable.error.message()));
            }
        }
    }
    if !is_one_trace {
        traces = without_strangers(traces, &mut warnings)?;
        warnings.extend(undescribed(&root, &folders)?);
    }
    traces.sort_by_cached_key(|ListedTrace { stored, .. }| {
        (stored.start_time_us, stored.name.clone(), stored.trace_id.clone())
    });
    if folders.is_empty() && selection.traces.is_empty() {
        return Ok((traces, warnings));
    }
    let chosen = narrow(lake, traces.iter(), selection).map_err(|error| {
        // What is wanted may be in a folder that was left out.
        let message = warnings.iter().fold(error.cause.message(), |all, warning| all.and("\n").and(&warning.message));
        Error::new(ErrorKind::NotFound, lake, message)
    })?;
    let mut chosen: Vec<ListedTrace> = chosen.into_iter().map(|index| traces[index].clone()).collect();
    label_namesakes(&mut chosen);
    Ok((chosen, warnings))
}

/// Returns the indexes of the chosen ones among `traces`, which are oldest first. It is an error if there is none.
pub fn narrow<'a>(
    lake: &Path,
    traces: impl Iterator<Item = &'a ListedTrace> + Clone,
    selection: &Selection,
) -> Result<Vec<usize>> {
    let not_found =
        |problem: String| Error::new(ErrorKind::NotFound, lake, format!("{problem}; `xparq ls` lists them"));
    if let Some(unknown) = selection.traces.iter().find(|wanted| !traces.clone().any(|trace| is_called(trace, wanted)))
    {
        return Err(not_found(format!("has no trace with the name or id '{unknown}'")));
    }
    let mut chosen: Vec<usize> =
        traces.enumerate().filter(|(_, trace)| is_chosen(trace, selection)).map(|(index, _)| index).collect();
    chosen.drain(..selection.last.map_or(0, |last| chosen.len().saturating_sub(last)));
    if chosen.is_empty() {
        return Err(not_found("has no trace that matches the selection".to_owned()));
    }
    Ok(chosen)
}

fn label_namesakes(traces: &mut [ListedTrace]) {
    let mut counts: HashMap<String, usize> = HashMap::default();
    traces.iter().for_each(|trace| *counts.entry(trace.stored.name.clone()).or_default() += 1);
    for trace in traces.iter_mut().filter(|trace| counts[&trace.stored.name] > 1) {
        trace.label = format!("{} ({:.SHORTEST_ID_PREFIX$})", trace.stored.name, trace.stored.trace_id);
    }
}

/// Whether `tags` has each key of `wanted`, with one of the values given for it.
pub fn has_tags(tags: &Tags, wanted: &[(String, String)]) -> bool {
    wanted.iter().all(|(key, _)| wanted.iter().any(|(other, value)| other == key && tags.get(key) == Some(value)))
}

fn has_chosen_tags(tags: &Tags, selection: &Selection) -> bool {
    has_tags(tags, &selection.tags)
        && (selection.groups.is_empty() || selection.groups.iter().any(|group| has_tags(tags, group)))
}

fn is_chosen(trace: &ListedTrace, selection: &Selection) -> bool {
    (selection.traces.is_empty() || selection.traces.iter().any(|wanted| is_called(trace, wanted)))
        && has_chosen_tags(&trace.tags, selection)
        && selection.since_us.is_none_or(|since_us| trace.stored.start_time_us >= Some(since_us))
}

/// A name matches with or without the endings of a trace's file.
fn is_called(trace: &ListedTrace, wanted: &str) -> bool {
    without_endings(&trace.stored.name) == without_endings(wanted) || is_id_of(&trace.stored.trace_id, wanted)
}

fn is_id_of(id: &str, wanted: &str) -> bool {
    wanted.len() >= SHORTEST_ID_PREFIX && id.starts_with(wanted)
}
