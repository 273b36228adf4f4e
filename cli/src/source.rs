//! SOURCE: a lake, or a trace file that is ingested on the fly.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::Args;
use tempfile::TempDir;
use xparq_queries::Lake;

use crate::arguments::{Decoding, Selection, parse_bytes};
use crate::exit::{Reported, Usage, warn};
use crate::interrupt::Scratch;
use crate::progress::Progress;

#[derive(Args, Default)]
pub struct SourceOptions {
    #[command(flatten)]
    pub selection: Selection,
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
    /// Query on one thread, which gives rows in the order of their files
    #[arg(skip)]
    pub keeps_row_order: bool,
}

pub struct Source {
    pub lake: Lake,
    _temporary: Option<(TempDir, Scratch)>,
}

impl SourceOptions {
    pub fn open(&self, path: &Path) -> anyhow::Result<Source> {
        if !path.is_dir() && !xparq_storage::is_url(path) {
            if self.cluster.is_some() {
                bail!(Usage("--cluster reads a lake that its executors can reach, not a trace file".to_owned()));
            }
            return self.ingest(&[path.to_owned()]);
        }
        let Decoding { merge, symbols, manifests, tables, providers, .. } = &self.decoding;
        if symbols.path.is_some() {
            warn("--symbols acts at ingest, and SOURCE is a lake; `xparq symbolize` adds names to it");
        } else if *merge || !(manifests.is_empty() && tables.is_empty() && providers.is_empty()) {
            warn("--merge, --manifest, --tables and --providers act at ingest, and SOURCE is a lake");
        }
        let source = self.open_lake(path, None)?;
        if source.lake.traces().is_empty() {
            let holds_traces =
                |lake: &PathBuf| xparq_schema::trace_folders(lake).is_ok_and(|folders| !folders.is_empty());
            if let Some(lake) =
                path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).find(holds_traces)
            {
                bail!("{}: holds no ingested trace, but {} does", path.display(), lake.display());
            }
            bail!("{}: holds no ingested trace; add some with `xparq ingest INPUT --lake LAKE`", path.display());
        }
        for trace in source.lake.traces().iter().filter(|_| self.decoding.strict) {
            if let Some(loss) = trace.losses()?.first() {
                bail!("refused by --strict: {loss}");
            }
        }
        Ok(source)
    }

    /// Into a lake that lasts as long as the result.
    pub fn ingest(&self, inputs: &[PathBuf]) -> anyhow::Result<Source> {
        let parent = self.decoding.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
        let folder = tempfile::Builder::new()
            .prefix("xparq-")
            .tempdir_in(&parent)
            .with_context(|| parent.display().to_string())?;
        let scratch = Scratch::of(folder.path());
        let results = xparq_ingest::ingest(inputs, folder.path(), &self.decoding.options(), &Progress::new(false));
        if let Some(error) = results.into_iter().find_map(Result::err) {
            bail!(Reported::of(&error));
        }
        let path = folder.path().to_owned();
        self.open_lake(&path, Some((folder, scratch)))
    }

    fn open_lake(&self, path: &Path, temporary: Option<(TempDir, Scratch)>) -> anyhow::Result<Source> {
        let mut options = self.selection.options();
        options.threads = self.keeps_row_order.then_some(NonZeroUsize::MIN).or(self.decoding.threads);
        options.memory_bytes = self.memory;
        (options.cluster, options.groups) = (self.cluster.clone(), self.groups.clone());
        options.temp_dir = self.decoding.temp_dir.clone();
        let lake = Lake::open(path, &options)?;
        lake.warnings().iter().for_each(warn);
        Ok(Source { lake, _temporary: temporary })
    }
}
