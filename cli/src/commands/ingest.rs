use std::path::PathBuf;

use anyhow::bail;
use clap::Args;
use xparq_ingest::Status;

use crate::arguments::{Decoding, parse_tag};
use crate::exit::{Reported, note};
use crate::progress::Progress;

/// Decode traces into a lake of Parquet files
#[derive(Args)]
#[command(after_help = "Example:\n  xparq ingest 'runs/*.etl.zip' --lake lake --tag build=1234 --symbols pdbs")]
pub struct Arguments {
    /// .etl files, zip, 7z or gzip archives of them, folders to search, or patterns with *
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The lake's folder; it is created if need be
    #[arg(long)]
    lake: PathBuf,
    /// The trace's name [default: the file's]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// A tag for each trace; can be repeated
    #[arg(long = "tag", value_name = "K=V", value_parser = parse_tag)]
    tags: Vec<(String, String)>,
    /// Redo traces that the lake has already; they keep their names and tags
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    decoding: Decoding,
    /// Bytes that a worker takes at a time, for tests and tuning; the rows do not depend on it
    #[arg(long, hide = true)]
    chunk_bytes: Option<usize>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    if let Some((scheme, _)) = arguments.lake.to_str().and_then(|lake| lake.split_once("://")) {
        bail!("{}: a lake must be a folder; {scheme}:// is not supported", arguments.lake.display());
    }
    let mut options = arguments.decoding.options();
    options.name = arguments.name.clone();
    options.tags = arguments.tags.iter().cloned().collect();
    options.force = arguments.force;
    options.chunk_bytes = arguments.chunk_bytes;
    let results = xparq_ingest::ingest(&arguments.inputs, &arguments.lake, &options, &Progress::new(true));
    if arguments.decoding.symbols.is_some() && results.iter().flatten().any(|trace| trace.status == Status::Present) {
        note("--symbols does not change traces that the lake has already; add --force to redo them");
    }
    match results.iter().filter(|result| result.is_err()).count() {
        0 => Ok(()),
        1 if results.len() == 1 => bail!(Reported),
        failed => bail!("{failed} of {} failed, as listed above", results.len()),
    }
}
