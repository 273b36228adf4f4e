//! SOURCE: a lake, or a trace file that is ingested on the fly.

use std::path::{Path, PathBuf};

use clap::Args;
use xparq_engine::{Lake, OpenOptions};

use crate::arguments::{Decoding, TraceChoice, parse_bytes};
use crate::exit::tell_once;
use crate::progress::Progress;

#[derive(Args, Default)]
pub struct SourceOptions {
    #[command(flatten)]
    pub traces: TraceChoice,
    #[command(flatten, next_help_heading = "Resources, and decoding when SOURCE is a trace file")]
    pub decoding: Decoding,
    /// Memory for the query, as in 2GB; beyond it, sorts and aggregations spill to disk
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    pub memory: Option<usize>,
    /// Run the queries on a Ballista cluster, as in df://host:50050
    #[arg(long, value_name = "URL")]
    pub cluster: Option<String>,
    /// Only the traces with the tags of one of these
    #[arg(skip)]
    pub groups: Vec<Vec<(String, String)>>,
}

impl SourceOptions {
    pub fn open(&self, source: &Path) -> anyhow::Result<Lake> {
        let lake = Lake::open(source, &self.options(), &Progress::before_a_query())?;
        tell_once(lake.warnings());
        Ok(lake)
    }

    pub fn open_files(&self, inputs: &[PathBuf]) -> anyhow::Result<Lake> {
        Ok(Lake::open_files(inputs, &self.options(), &Progress::before_a_query())?)
    }

    fn options(&self) -> OpenOptions {
        let mut options = OpenOptions::default();
        options.selection = self.traces.selection();
        options.selection.groups = self.groups.clone();
        options.ingest = self.decoding.options();
        options.memory_bytes = self.memory;
        options.cluster = self.cluster.clone();
        options
    }
}
