//! Gives a trace's frames their function names. One [`FrameNamer`] serves a whole batch of traces.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use xparq_storage::{catch_panic, map_in_parallel};
use xparq_symbols::{Missing, NearbyPdbs, OpenPdb, PdbIdentity, SymbolObserver, SymbolOptions, Symbolizer};

use crate::diagnostics::{Trouble, Troubles};
use crate::tables::frames::FrameRow;
use crate::{Observer, Options};

const DOWNLOADS_AT_ONCE: usize = 8;

/// Where the PDBs that come with a trace are.
#[derive(Default)]
pub struct Nearby {
    /// The PDBs in the trace's archive.
    pub packed: Vec<OpenPdb>,
    /// The files that the trace came from.
    pub sources: Vec<PathBuf>,
}

struct Forwarding<'a>(&'a dyn Observer);

impl SymbolObserver for Forwarding<'_> {
    fn noted(&self, message: &str) {
        self.0.noted(message);
    }

    fn warned(&self, message: &str) {
        self.0.warned(message);
    }

    fn downloading(&self, file: &str, bytes: u64, total: Option<u64>) {
        self.0.downloading(file, bytes, total);
    }

    fn pdb_parsed(&self, file: &str) {
        self.0.pdb_parsed(file);
    }
}

pub struct FrameNamer<'a>(Symbolizer<'a>);

impl<'a> FrameNamer<'a> {
    pub fn new(options: &Options, observer: &'a dyn Observer) -> Self {
        let mut symbols = SymbolOptions::default();
        symbols.path = options.symbols.clone().unwrap_or_default();
        symbols.cache = options.symbol_cache.clone();
        symbols.temp_dir = options.temp_dir.clone();
        symbols.retry_missing = options.retry_missing;
        Self(Symbolizer::new(&symbols, Forwarding(observer)))
    }

    /// Gives each frame in an image its symbol or, if it has none, the reason. No frame loses a name.
    pub fn resolve(&self, frames: &mut [FrameRow], nearby: &Nearby, troubles: &mut Troubles) {
        let mut by_pdb: BTreeMap<&PdbIdentity, (Vec<usize>, Vec<u32>)> = BTreeMap::new();
        for (index, frame) in frames.iter().enumerate() {
            if let Some((pdb, rva)) = frame.wanted() {
                let (indexes, rvas) = by_pdb.entry(pdb).or_default();
                indexes.push(index);
                rvas.push(rva);
            }
        }
        let folders = nearby.sources.iter().flat_map(|trace| self.0.folders_beside(trace)).collect();
        let nearby = NearbyPdbs { files: nearby.packed.clone(), folders };
        let threads = if self.0.has_servers() { DOWNLOADS_AT_ONCE } else { rayon::current_num_threads() };
        let jobs: Vec<_> = by_pdb.into_iter().collect();
        let answers = map_in_parallel(&jobs, threads, |(pdb, (_, rvas))| {
            // The symbolizer reports a reader's panic as damage, so the panic itself must not be printed.
            catch_panic(|| self.0.look_up(pdb, rvas, &nearby)).unwrap_or_else(|| {
                (vec![None; rvas.len()], Some(Missing::Unusable(format!("{}: the look-up failed", pdb.name))))
            })
        });
        let indexes: Vec<Vec<usize>> = jobs.into_iter().map(|(_, (indexes, _))| indexes).collect();
        for (indexes, (symbols, missing)) in indexes.into_iter().zip(answers) {
            let reason: Arc<str> = missing.as_ref().map_or("the PDB has no function there", Missing::reason).into();
            let mut lacks_names = false;
            for (index, symbol) in indexes.into_iter().zip(symbols) {
                frames[index].learn(symbol, &reason, missing == Some(Missing::NoPath));
                lacks_names |= frames[index].symbol.is_none();
            }
            match missing.filter(|_| lacks_names) {
                Some(Missing::Unusable(detail)) => troubles.add_with(Trouble::UnusablePdb, detail),
                Some(Missing::Unreachable(detail)) => troubles.add_with(Trouble::UnreachablePdb, detail),
                _ => {}
            }
        }
    }

    /// Writes what was looked up to the cache.
    pub fn finish(self) {
        self.0.finish();
    }
}
