//! SOURCE: a lake, or a trace file that is ingested on the fly.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::Args;
use tempfile::TempDir;
use xparq_queries::Lake;

use crate::arguments::{Decoding, Selection, parse_bytes};
use crate::exit::{Reported, warn};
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
}

pub struct Source {
    pub lake: Lake,
    _temporary: Option<TempDir>,
}

impl SourceOptions {
    pub fn open(&self, path: &Path) -> anyhow::Result<Source> {
        if !path.is_dir() {
            return self.ingest(&[path.to_owned()]);
        }
        if self.decoding.merge || self.decoding.symbols.is_some() {
            warn("--merge and --symbols act at ingest, and SOURCE is a lake; use them with `xparq ingest --force`");
        }
        let source = self.open_lake(path, None)?;
        if source.lake.traces().is_empty() {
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
        if xparq_ingest::ingest(inputs, folder.path(), &self.decoding.options(), &Progress::new(false))
            .iter()
            .any(Result::is_err)
        {
            bail!(Reported);
        }
        let path = folder.path().to_owned();
        self.open_lake(&path, Some(folder))
    }

    fn open_lake(&self, path: &Path, temporary: Option<TempDir>) -> anyhow::Result<Source> {
        let mut options = self.selection.options();
        options.threads = self.decoding.threads;
        options.memory_bytes = self.memory;
        options.temp_dir = self.decoding.temp_dir.clone();
        Ok(Source { lake: Lake::open(path, &options)?, _temporary: temporary })
    }
}
