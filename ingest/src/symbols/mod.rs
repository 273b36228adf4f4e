//! Function names for frames, from PDBs. One [`Symbols`] serves a whole batch of traces.

mod cache;
mod container;
mod demangle;
pub mod path;
mod pdb_file;
mod publics;
mod search;
mod server;
mod store;

use std::collections::{BTreeMap, VecDeque};
use std::env;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use xparq_storage::map_in_parallel;

use self::cache::Lookups;
use self::pdb_file::{ParsedPdb, PdbFile, Unusable, guarded};

pub use self::search::Nearby;
use self::search::{Missing, Search};
use self::store::StoreKey;
use crate::diagnostics::{Trouble, Troubles};
use crate::input::PackedPdb;
use crate::tables::frames::FrameRow;
use crate::workers::lock;
use crate::{Observer, Options};
use xparq_etl::kernel::image::PdbIdentity;

const DOWNLOADS_AT_ONCE: usize = 8;
/// Parsed PDBs are kept while their files add up to less than this.
const KEPT_BYTES: u64 = 4 << 30;
/// One that keeps a file open counts for at least this, which limits such files to 128.
const OPEN_FILE_BYTES: u64 = KEPT_BYTES / 128;

/// What is known about one place in code.
#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub function: String,
    pub source_file: Option<String>,
    pub line: Option<u32>,
    /// Outermost first.
    pub inlined: Vec<String>,
}

/// One PDB over the batch.
#[derive(Default)]
struct Entry {
    file: Option<PdbFile>,
    parsed: Option<ParsedPdb>,
    lookups: Option<Lookups>,
    has_news: bool,
    /// The symbol path is walked in vain only once.
    missing_on_path: Option<Missing>,
}

pub struct Symbols<'a> {
    search: Search<'a>,
    cache: Option<PathBuf>,
    /// The user chose the cache. Only then does it answer for a PDB that is not at hand.
    cache_stands_alone: bool,
    entries: Mutex<HashMap<PdbIdentity, Arc<Mutex<Entry>>>>,
    /// The entries with a file, and what each counts for; the least recently used first.
    kept: Mutex<VecDeque<(Arc<Mutex<Entry>>, u64)>>,
    observer: &'a dyn Observer,
}

/// Where a user's caches go on this system.
fn own_cache_folder() -> Option<PathBuf> {
    let named =
        ["XDG_CACHE_HOME", "LOCALAPPDATA"].into_iter().filter_map(env::var_os).find(|folder| !folder.is_empty());
    let in_home = || Some(env::home_dir()?.join(if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" }));
    Some(named.map(PathBuf::from).or_else(in_home)?.join("xparq"))
}

impl<'a> Symbols<'a> {
    pub fn new(options: &Options, observer: &'a dyn Observer) -> Self {
        let own = own_cache_folder();
        // On Windows the variable can list several folders.
        let named =
            options.symbol_cache.iter().flat_map(|text| text.split(';')).map(|folder| folder.trim_matches([' ', '"']));
        let named = named.filter(|folder| !folder.is_empty()).find_map(path::local_path);
        Self {
            search: Search::new(options, own.as_ref().map(|own| own.join("symbols")), observer),
            cache_stands_alone: named.is_some(),
            cache: named.or(own.map(|own| own.join("symcache"))),
            entries: Mutex::default(),
            kept: Mutex::default(),
            observer,
        }
    }

    /// Gives each frame in an image its symbol or, if it has none, the reason. None loses a name.
    pub fn resolve(&self, frames: &mut [FrameRow], nearby: &Nearby, troubles: &mut Troubles) {
        let mut by_pdb: BTreeMap<&PdbIdentity, (Vec<usize>, Vec<u32>)> = BTreeMap::new();
        for (index, frame) in frames.iter().enumerate() {
            if let Some((pdb, rva)) = frame.wanted() {
                let (indexes, rvas) = by_pdb.entry(pdb).or_default();
                indexes.push(index);
                rvas.push(rva);
            }
        }
        let folders: Vec<PathBuf> = nearby.sources.iter().flat_map(|trace| self.search.folders_beside(trace)).collect();
        let threads = if self.search.has_servers() { DOWNLOADS_AT_ONCE } else { rayon::current_num_threads() };
        let jobs: Vec<_> = by_pdb.into_iter().collect();
        let answers =
            map_in_parallel(&jobs, threads, |(pdb, (_, rvas))| self.look_up(pdb, rvas, &nearby.packed, &folders));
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

    fn look_up(
        &self,
        pdb: &PdbIdentity,
        rvas: &[u32],
        packed: &[PackedPdb],
        folders: &[PathBuf],
    ) -> (Vec<Option<Symbol>>, Option<Missing>) {
        let Some(key) = StoreKey::of(pdb) else { return (vec![None; rvas.len()], Some(Missing::BadName)) };
        let shared = lock(&self.entries).entry(pdb.clone()).or_default().clone();
        let mut guard = lock(&shared);
        let entry = &mut *guard;
        let missing = match entry.file.clone() {
            Some(file) if self.answer(entry, file.clone(), &key, rvas).is_ok() => None,
            _ => self.find_and_answer(entry, pdb, &key, rvas, packed, folders),
        };
        let symbol = |rva| entry.lookups.as_ref()?.by_rva.get(rva)?.clone();
        let symbols = rvas.iter().map(symbol).collect();
        let weight = entry.file.as_ref().map(|file| file.size.max(if file.stays_open() { OPEN_FILE_BYTES } else { 0 }));
        drop(guard);
        weight.into_iter().for_each(|weight| self.keep(&shared, weight));
        (symbols, missing)
    }

    fn find_and_answer(
        &self,
        entry: &mut Entry,
        pdb: &PdbIdentity,
        key: &StoreKey,
        rvas: &[u32],
        packed: &[PackedPdb],
        folders: &[PathBuf],
    ) -> Option<Missing> {
        (entry.file, entry.parsed) = (None, None);
        if self.cache_stands_alone && entry.lookups.is_none() {
            entry.lookups = self.cached(key);
        }
        let (is_answered, earlier) = (entry.knows(rvas), entry.missing_on_path.clone());
        let mut accept = |file| self.answer(entry, file, key, rvas);
        let mut quest = self.search.quest(pdb, key, &mut accept);
        if quest.nearby(packed, folders) || (earlier.is_none() && quest.on_path(!is_answered)) || is_answered {
            return None;
        }
        let missing = earlier.unwrap_or(quest.missing);
        Some(entry.missing_on_path.insert(missing).clone())
    }

    fn cached(&self, key: &StoreKey) -> Option<Lookups> {
        Lookups::read(&cache::file_in(self.cache.as_ref()?, key))
    }

    /// Looks up in `file` what is not known yet, and parses it only then.
    fn answer(&self, entry: &mut Entry, file: PdbFile, key: &StoreKey, rvas: &[u32]) -> Result<(), Unusable> {
        let is_of_file = |lookups: &Lookups| lookups.pdb_size == file.size;
        let known = entry.lookups.take().filter(is_of_file).or_else(|| self.cached(key).filter(is_of_file));
        let lookups =
            entry.lookups.insert(known.unwrap_or_else(|| Lookups { pdb_size: file.size, ..Lookups::default() }));
        let mut unknown: Vec<u32> = rvas.iter().copied().filter(|rva| !lookups.by_rva.contains_key(rva)).collect();
        if !unknown.is_empty() {
            let parsed = entry
                .parsed
                .take()
                .map_or_else(|| guarded(|| file.parse()).inspect(|_| self.observer.pdb_parsed(key.name)), Ok)?;
            unknown.sort_unstable();
            entry.has_news = true;
            let mut failure = None;
            for rva in unknown {
                match guarded(|| parsed.symbol_at(rva)) {
                    Ok(symbol) => drop(lookups.by_rva.insert(rva, symbol)),
                    Err(cause) => failure = failure.or(Some(cause)),
                }
            }
            failure.map_or(Ok(()), Err)?;
            entry.parsed = Some(parsed);
        }
        entry.file = Some(file);
        Ok(())
    }

    fn keep(&self, entry: &Arc<Mutex<Entry>>, weight: u64) {
        let mut kept = lock(&self.kept);
        kept.retain(|other| !Arc::ptr_eq(&other.0, entry));
        kept.push_back((entry.clone(), weight));
        while kept.len() > 1 && kept.iter().map(|other| other.1).sum::<u64>() > KEPT_BYTES {
            // One that is in use is listed again when its look-up ends.
            if let Some((oldest, _)) = kept.pop_front()
                && let Ok(mut oldest) = oldest.try_lock()
            {
                (oldest.file, oldest.parsed) = (None, None);
            }
        }
    }

    /// Writes what was looked up to the cache.
    pub fn finish(self) {
        let Some(cache) = &self.cache else { return };
        for (pdb, entry) in lock(&self.entries).drain() {
            let Entry { lookups, has_news, .. } = std::mem::take(&mut *lock(&entry));
            if let Some((lookups, key)) = lookups.filter(|_| has_news).zip(StoreKey::of(&pdb))
                && let Err(cause) = lookups.write(&cache::file_in(cache, &key))
            {
                return self.observer.noted(&format!("{}: names cannot be cached: {cause}", cache.display()));
            }
        }
    }
}

impl Entry {
    fn knows(&self, rvas: &[u32]) -> bool {
        self.lookups.as_ref().is_some_and(|lookups| rvas.iter().all(|rva| lookups.by_rva.contains_key(rva)))
    }
}
