//! Gives a trace's frames their function names. One [`FrameNamer`] serves a whole batch of traces.

use std::collections::BTreeMap;
use std::sync::Arc;

use xparq_lake::{Cancellation, Warning, WarningKind, catch_panic, map_in_parallel};
use xparq_symbols::{Missing, NearbyPdbs, PdbIdentity, SymbolObserver, SymbolOptions, Symbolizer};

use crate::diagnostics::{DiagnosticCounts, DiagnosticKind};
use crate::options::Options;
use crate::origin::PdbLocations;
use crate::outcome::Observer;
use crate::tables::frames::FrameRow;

const MAX_CONCURRENT_DOWNLOADS: usize = 8;

/// Passes the symbolizer's callbacks on to the ingest's observer.
struct ObserverAdapter<'a>(&'a dyn Observer, Cancellation);

impl SymbolObserver for ObserverAdapter<'_> {
    fn noted(&self, message: &str) {
        self.0.warning(&Warning::new(WarningKind::Advice, message));
    }

    fn warned(&self, message: &str) {
        self.0.warning(&Warning::new(WarningKind::Symbols, message));
    }

    fn downloading(&self, file: &str, bytes: u64, total: Option<u64>) {
        self.0.downloading(file, bytes, total);
    }

    fn pdb_parsed(&self, file: &str) {
        self.0.pdb_parsed(file);
    }

    fn is_cancelled(&self) -> bool {
        self.1.is_cancelled()
    }
}

pub struct FrameNamer<'a> {
    symbolizer: Symbolizer<'a>,
    pub cancellation: Cancellation,
}

impl<'a> FrameNamer<'a> {
    pub fn new(options: &Options, observer: &'a dyn Observer) -> Self {
        let mut symbols = SymbolOptions::default();
        symbols.path = options.symbols.clone().unwrap_or_default();
        symbols.cache = options.symbol_cache.clone();
        symbols.temp_dir = options.temp_dir.clone();
        symbols.retry_missing = options.retry_missing;
        let cancellation = options.cancellation.clone();
        Self { symbolizer: Symbolizer::new(&symbols, ObserverAdapter(observer, cancellation.clone())), cancellation }
    }

    /// Sets the symbol of each frame whose image names a PDB, or else the reason why it has none. A frame never
    /// loses a name that it already has. After a cancellation some frames have not been looked up, so the result
    /// must not be stored.
    pub fn resolve(&self, frames: &mut [FrameRow], nearby: &PdbLocations, diagnostics: &mut DiagnosticCounts) {
        let mut by_pdb: BTreeMap<&PdbIdentity, (Vec<usize>, Vec<u32>)> = BTreeMap::new();
        for (index, frame) in frames.iter().enumerate() {
            if let Some((pdb, rva)) = frame.lookup_key() {
                let (indexes, rvas) = by_pdb.entry(pdb).or_default();
                indexes.push(index);
                rvas.push(rva);
            }
        }
        let folders = nearby.sources.iter().flat_map(|trace| self.symbolizer.ngen_pdb_folders(trace)).collect();
        let nearby = NearbyPdbs { files: nearby.packed.clone(), folders };
        let threads =
            if self.symbolizer.has_servers() { MAX_CONCURRENT_DOWNLOADS } else { rayon::current_num_threads() };
        let jobs: Vec<_> = by_pdb.into_iter().collect();
        let answers = map_in_parallel(&jobs, threads, |(pdb, (_, rvas))| {
            if self.cancellation.is_cancelled() {
                return (Vec::new(), None);
            }
            // The symbolizer reports a panic in the PDB reader as a damaged PDB. `catch_panic` keeps the panic
            // message from being printed as well.
            catch_panic(|| self.symbolizer.look_up(pdb, rvas, &nearby)).unwrap_or_else(|| {
                (vec![None; rvas.len()], Some(Missing::Unusable(format!("{}: the look-up failed", pdb.name))))
            })
        });
        let indexes: Vec<Vec<usize>> = jobs.into_iter().map(|(_, (indexes, _))| indexes).collect();
        for (indexes, (symbols, missing)) in indexes.into_iter().zip(answers) {
            let reason: Arc<str> = missing.as_ref().map_or("the PDB has no function there", Missing::reason).into();
            let mut lacks_names = false;
            for (index, symbol) in indexes.into_iter().zip(symbols) {
                frames[index].set_symbol(symbol, &reason, missing == Some(Missing::NoPath));
                lacks_names |= frames[index].symbol.is_none();
            }
            match missing.filter(|_| lacks_names) {
                Some(Missing::Unusable(detail)) => diagnostics.add_with(DiagnosticKind::UnusablePdb, detail),
                Some(Missing::Unreachable(detail)) => diagnostics.add_with(DiagnosticKind::UnreachablePdb, detail),
                _ => {}
            }
        }
    }

    /// Writes what was looked up to the cache.
    pub fn finish(self) {
        self.symbolizer.finish();
    }
}
