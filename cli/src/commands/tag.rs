use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::bail;
use clap::Args;

use crate::arguments::{Selection, parse_tag};
use crate::exit::{Usage, each_or_count_failures, say};

/// Set or remove tags of traces in a lake
#[derive(Args)]
#[command(after_help = "Example:\n  xparq tag lake keep=yes --last 1")]
pub struct Arguments {
    lake: PathBuf,
    /// The tags to set
    #[arg(value_name = "K=V", value_parser = parse_tag, required_unless_present = "removed")]
    set: Vec<(String, String)>,
    /// Remove the tag with this key; can be repeated
    #[arg(long = "remove", value_name = "K")]
    removed: Vec<String>,
    /// Every trace, if none is chosen
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    if arguments.selection.is_empty() && !arguments.all {
        bail!(Usage("choose traces with --trace, --tag, --since or --last, or give --all".to_owned()));
    }
    let removed = arguments.removed.iter().map(|key| (key.clone(), None));
    let changes: BTreeMap<_, _> =
        removed.chain(arguments.set.iter().map(|(key, value)| (key.clone(), Some(value.clone())))).collect();
    each_or_count_failures(arguments.selection.open_readable(&arguments.lake)?.traces(), |trace| {
        let tags: Vec<String> = xparq_ingest::change_tags(&trace.folder, &changes)?
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        say(
            "tagged",
            format_args!("{} has {}", trace.name, if tags.is_empty() { "no tags".to_owned() } else { tags.join(", ") }),
        );
        Ok(())
    })
}
