use std::path::PathBuf;
use std::time::Duration;

use anyhow::bail;
use clap::Args;
use xparq_engine::{Retention, TraceLocation};

use crate::arguments::{TraceChoice, parse_tag};
use crate::exit::{Usage, each_or_count_failures, note, say, tell};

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
    traces: TraceChoice,
}

/// `6m` could be meant as months and would be read as minutes, which deletes nearly everything.
fn parse_age(text: &str) -> Result<Duration, &'static str> {
    let age = humantime::parse_duration(text).ok().filter(|_| !text.trim_end().ends_with(['m', 'M']));
    age.ok_or("write an age as in 30min, 36h, 90d, 8w, 6months or 2y")
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    if arguments.traces.is_empty() && arguments.older_than.is_none() && !arguments.all {
        bail!(Usage("choose traces with --trace, --tag, --since, --last or --older-than, or give --all".to_owned()));
    }
    let mut retention = Retention::default();
    retention.older_than = arguments.older_than;
    retention.keep = arguments.keep.clone();
    let (traces, warnings) = xparq_engine::find_expired(&arguments.lake, &arguments.traces.selection(), &retention)?;
    tell(&warnings);
    if traces.is_empty() {
        note("no trace is to be deleted");
    }
    each_or_count_failures(&traces, |TraceLocation { id, name, folder, .. }| {
        let mut what = name.as_ref().map_or_else(|| id.clone(), |name| format!("{name} ({id})"));
        if folder.is_symlink() {
            what += &format!(": only the link {}, not its target", folder.display());
        }
        if arguments.dry_run {
            say("would delete", what);
            return Ok(());
        }
        let warning = xparq_engine::remove(folder)?;
        say("deleted", what);
        tell(warning.as_slice());
        Ok(())
    })
}
