//! Chooses traces by name, id, tag and date.

use std::path::Path;

use xparq_schema::{TRACES, trace_folders};

use crate::error::{Error, Result};
use crate::{LakeOptions, Trace};

/// A shorter start of an id could be meant as a name.
const SHORTEST_ID_PREFIX: usize = 6;

/// The chosen traces, oldest first.
pub fn select(lake: &Path, options: &LakeOptions) -> Result<Vec<Trace>> {
    let is_one_trace = lake.join(TRACES.file_name()).is_file();
    let folders = if is_one_trace {
        vec![lake.to_owned()]
    } else {
        trace_folders(lake).map_err(|cause| Error::in_file(lake, cause))?
    };
    let mut traces: Vec<Trace> = folders.iter().map(|folder| Trace::read(folder)).collect::<Result<_>>()?;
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
    let had_traces = !traces.is_empty();
    traces.retain(|trace| is_chosen(trace, options));
    traces.drain(..options.last.map_or(0, |last| traces.len().saturating_sub(last)));
    if had_traces && traces.is_empty() {
        return Err(Error::in_file(lake, "has no trace that matches the selection; `xparq ls` lists them"));
    }
    Ok(traces)
}

fn is_chosen(trace: &Trace, options: &LakeOptions) -> bool {
    let has_tag =
        |key: &String| options.tags.iter().any(|(wanted, value)| wanted == key && trace.tags.get(key) == Some(value));
    (options.traces.is_empty() || options.traces.iter().any(|wanted| is_called(trace, wanted)))
        && options.tags.iter().all(|(key, _)| has_tag(key))
        && options.since_us.is_none_or(|since_us| trace.start_time_us >= Some(since_us))
}

/// A name matches with or without the endings of a trace's file.
fn is_called(trace: &Trace, wanted: &str) -> bool {
    let stem = |name| {
        [".zip", ".7z", ".gz", ".diagsession", ".etl"]
            .iter()
            .fold(name, |name: &str, ending| name.strip_suffix(ending).unwrap_or(name))
    };
    stem(&trace.name) == stem(wanted) || (wanted.len() >= SHORTEST_ID_PREFIX && trace.id.starts_with(wanted))
}
