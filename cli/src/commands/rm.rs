use std::path::PathBuf;
use std::time::Duration;

use anyhow::bail;
use clap::Args;
use xparq_queries::Trace;

use crate::arguments::{Selection, parse_tag};
use crate::exit::{Usage, each_or_count_failures, note, say, warn};

/// Delete traces from a lake
#[derive(Args)]
#[command(after_help = "Example:\n  xparq rm lake --older-than 90d --keep keep=yes --dry-run")]
pub struct Arguments {
    lake: PathBuf,
    /// Only traces recorded more than this long ago, as in 36h, 90d or 2y
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    older_than: Option<Duration>,
    /// Spare the traces with this tag, in any letter case; can be repeated
    #[arg(long, value_name = "K=V", value_parser = parse_tag)]
    keep: Vec<(String, String)>,
    /// Every trace, if none is chosen
    #[arg(long)]
    all: bool,
    /// Only say what would be deleted
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    selection: Selection,
}

/// `6m` could be meant as months and would be read as minutes, which deletes nearly everything.
fn parse_age(text: &str) -> Result<Duration, &'static str> {
    let age = humantime::parse_duration(text).ok().filter(|_| !text.trim_end().ends_with(['m', 'M']));
    age.ok_or("write an age as in 30min, 36h, 90d, 8w, 6months or 2y")
}

fn has_in_any_case(trace: &Trace, (key, value): &(String, String)) -> bool {
    trace.tags.iter().any(|tag| tag.0.eq_ignore_ascii_case(key) && tag.1.eq_ignore_ascii_case(value))
}

/// A slip in `--keep` would delete what it is meant to spare.
fn check_spelling(traces: &[Trace], tag @ (key, value): &(String, String)) -> anyhow::Result<()> {
    let keys = || traces.iter().flat_map(|trace| trace.tags.keys());
    if !keys().any(|known| known.eq_ignore_ascii_case(key))
        && let Some(near) = keys().find(|known| strsim::damerau_levenshtein(known, key) == 1)
    {
        bail!(Usage(format!("no trace has the tag '{key}', but some have '{near}'; nothing was deleted")));
    } else if !traces.iter().any(|trace| has_in_any_case(trace, tag)) {
        warn(format_args!("--keep {key}={value} spares no trace"));
    }
    Ok(())
}

impl Arguments {
    /// Given only whole ids, nothing is read, so that a damaged trace can be deleted.
    fn by_id(&self) -> Option<Vec<(PathBuf, String)>> {
        let Selection { traces, tags, since, last } = &self.selection;
        let is_all =
            tags.is_empty() && since.is_none() && last.is_none() && self.older_than.is_none() && self.keep.is_empty();
        let lake = xparq_storage::Folder::at(&self.lake)
            .ok()
            .filter(|_| is_all && !traces.is_empty() && traces.iter().all(|id| xparq_storage::is_trace_id(id)))?;
        let found = |id: &String| {
            Some((lake.file(id), id.clone()))
                .filter(|(path, _)| lake.remote.is_some() || path.is_dir() || path.is_symlink())
        };
        traces.iter().map(found).collect()
    }

    fn chosen(&self) -> anyhow::Result<Vec<(PathBuf, String)>> {
        let now_us = i128::from(chrono::Utc::now().timestamp_micros());
        let is_old = |trace: &&Trace| {
            self.older_than.is_none_or(|age| {
                trace.start_time_us.is_some_and(|start_us| now_us - i128::from(start_us) > age.as_micros() as i128)
            })
        };
        let is_spared = |trace: &&Trace| self.keep.iter().any(|tag| has_in_any_case(trace, tag));
        let lake = self.selection.open_readable(&self.lake)?;
        self.keep.iter().try_for_each(|tag| check_spelling(lake.traces(), tag))?;
        let traces = lake.traces().iter().filter(is_old).filter(|trace| !is_spared(trace));
        Ok(traces.map(|trace| (trace.folder.clone(), format!("{} ({})", trace.name, trace.id))).collect())
    }
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    if arguments.selection.is_empty() && arguments.older_than.is_none() && !arguments.all {
        bail!(Usage("choose traces with --trace, --tag, --since, --last or --older-than, or give --all".to_owned()));
    }
    let traces = arguments.by_id().map_or_else(|| arguments.chosen(), Ok)?;
    if traces.is_empty() {
        note("no trace is to be deleted");
    }
    each_or_count_failures(&traces, |(folder, name)| {
        let is_link = folder.is_symlink();
        let what =
            if is_link { format!("{name}: only the link {}, not its target", folder.display()) } else { name.clone() };
        if arguments.dry_run {
            say("would delete", what);
            return Ok(());
        }
        xparq_ingest::remove(folder)?;
        say("deleted", what);
        if xparq_storage::Folder::at(folder).and_then(|left| left.entries()).is_ok_and(|entries| !entries.is_empty()) {
            note(format_args!("{} stays, with the files in it that xparq did not write", folder.display()));
        }
        Ok(())
    })
}
