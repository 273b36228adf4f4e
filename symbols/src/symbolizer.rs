//! Looks addresses up in many PDBs, and keeps the parsed ones for later look-ups.

use std::collections::VecDeque;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::cache::{self, CachedSymbols};
use crate::mutex::lock;
use crate::options::{SymbolObserver, SymbolOptions};
use crate::path;
use crate::pdb_file::{ParsedPdb, PdbFile, Unusable, catch_reader_panic};
use crate::search::{Missing, NearbyPdbs, Search};
use crate::store::StoreKey;
use crate::symbol::{PdbIdentity, Symbol};

/// Parsed PDBs are kept while their files add up to less than this.
const MAX_KEPT_BYTES: u64 = 4 << 30;
/// A PDB that keeps its file open counts as at least this many bytes, which limits open files to 128.
const OPEN_FILE_BYTES: u64 = MAX_KEPT_BYTES / 128;

/// What the symbolizer knows about one PDB.
#[derive(Default)]
struct Entry {
    file: Option<PdbFile>,
    parsed: Option<ParsedPdb>,
    lookups: Option<CachedSymbols>,
    has_new_symbols: bool,
    /// Why the PDB was not found on the symbol path. It is saved so that a failed search is not repeated.
    missing_on_path: Option<Missing>,
}

/// Finds PDBs and looks up addresses in them. Any number of threads can share one symbolizer. Call [`Self::finish`] to
/// cache what it has looked up.
pub struct Symbolizer<'a> {
    search: Search<'a>,
    cache: Option<PathBuf>,
    /// Whether the user chose the cache folder. Only then are cached names used for a PDB that cannot be found.
    is_cache_user_chosen: bool,
    entries: Mutex<HashMap<PdbIdentity, Arc<Mutex<Entry>>>>,
    /// The entries that hold a file, least recently used first, each with the bytes that it counts towards
    /// [`MAX_KEPT_BYTES`].
    kept: Mutex<VecDeque<(Arc<Mutex<Entry>>, u64)>>,
}

/// Returns xparq's folder in the user's cache folder, or `None` if the system names neither that nor a home folder.
fn default_cache_folder() -> Option<PathBuf> {
    let named =
        ["XDG_CACHE_HOME", "LOCALAPPDATA"].into_iter().filter_map(env::var_os).find(|folder| !folder.is_empty());
    let in_home = || Some(env::home_dir()?.join(if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" }));
    Some(named.map(PathBuf::from).or_else(in_home)?.join("xparq"))
}

impl<'a> Symbolizer<'a> {
    pub fn new(options: &SymbolOptions, observer: impl SymbolObserver + 'a) -> Self {
        let default_folder = default_cache_folder();
        // On Windows the variable can list several folders.
        let named = options.cache.iter().flat_map(|text| text.split(';')).map(|folder| folder.trim_matches([' ', '"']));
        let named = named.filter(|folder| !folder.is_empty()).find_map(path::local_path);
        Self {
            search: Search::new(
                options,
                default_folder.as_ref().map(|folder| folder.join("symbols")),
                Box::new(observer),
            ),
            is_cache_user_chosen: named.is_some(),
            cache: named.or(default_folder.map(|folder| folder.join("symcache"))),
            entries: Mutex::default(),
            kept: Mutex::default(),
        }
    }

    /// Whether the symbol path has a server. If so, look-ups can wait for downloads, and it pays to run more of them at
    /// once than there are CPUs.
    pub fn has_servers(&self) -> bool {
        self.search.has_servers()
    }

    /// The folders beside a recording in which WPR has left the PDBs of precompiled .NET code.
    pub fn ngen_pdb_folders(&self, recording: &Path) -> Vec<PathBuf> {
        self.search.ngen_pdb_folders(recording)
    }

    /// Returns the symbol at each RVA, or `None` where there is none. If the PDB could not be used, this also returns
    /// the reason, and some symbols may still come from the cache.
    ///
    /// If the PDB parser panics on a damaged file, the panic is caught and returned as [`Missing::Unusable`]. The panic
    /// hook still sees it.
    pub fn look_up(
        &self,
        pdb: &PdbIdentity,
        rvas: &[u32],
        nearby: &NearbyPdbs,
    ) -> (Vec<Option<Symbol>>, Option<Missing>) {
        let Some(key) = StoreKey::of(pdb) else { return (vec![None; rvas.len()], Some(Missing::BadName)) };
        let shared = lock(&self.entries).entry(pdb.clone()).or_default().clone();
        let mut guard = lock(&shared);
        let entry = &mut *guard;
        let missing = match entry.file.clone() {
            Some(file) if self.resolve(entry, file.clone(), &key, rvas).is_ok() => None,
            _ => self.find_and_resolve(entry, pdb, &key, rvas, nearby),
        };
        let symbol = |rva| entry.lookups.as_ref()?.by_rva.get(rva)?.clone();
        let symbols = rvas.iter().map(symbol).collect();
        let weight = entry.file.as_ref().map(|file| file.size.max(if file.stays_open() { OPEN_FILE_BYTES } else { 0 }));
        drop(guard);
        weight.into_iter().for_each(|weight| self.mark_recently_used(&shared, weight));
        (symbols, missing)
    }

    fn find_and_resolve(
        &self,
        entry: &mut Entry,
        pdb: &PdbIdentity,
        key: &StoreKey,
        rvas: &[u32],
        nearby: &NearbyPdbs,
    ) -> Option<Missing> {
        (entry.file, entry.parsed) = (None, None);
        if self.is_cache_user_chosen && entry.lookups.is_none() {
            entry.lookups = self.cached(key);
        }
        let is_cached = entry.knows(rvas);
        let earlier = entry.missing_on_path.clone();
        let mut accept = |file| self.resolve(entry, file, key, rvas);
        let mut search = self.search.for_pdb(pdb, key, &mut accept);
        if search.nearby(nearby) || (earlier.is_none() && search.on_path(!is_cached)) || is_cached {
            return None;
        }
        let missing = earlier.unwrap_or(search.missing);
        Some(entry.missing_on_path.insert(missing).clone())
    }

    fn cached(&self, key: &StoreKey) -> Option<CachedSymbols> {
        CachedSymbols::read(&cache::file_in(self.cache.as_ref()?, key))
    }

    /// Looks up in `file` the RVAs that are not cached yet. The file is parsed only if there are any.
    fn resolve(&self, entry: &mut Entry, file: PdbFile, key: &StoreKey, rvas: &[u32]) -> Result<(), Unusable> {
        let is_of_file = |lookups: &CachedSymbols| lookups.pdb_size == file.size;
        let known = entry.lookups.take().filter(is_of_file).or_else(|| self.cached(key).filter(is_of_file));
        let lookups = entry
            .lookups
            .insert(known.unwrap_or_else(|| CachedSymbols { pdb_size: file.size, ..CachedSymbols::default() }));
        let mut unknown: Vec<u32> = rvas.iter().copied().filter(|rva| !lookups.by_rva.contains_key(rva)).collect();
        if !unknown.is_empty() {
            let parsed = entry.parsed.take().map_or_else(
                || catch_reader_panic(|| file.parse()).inspect(|_| self.search.observer.pdb_parsed(key.name)),
                Ok,
            )?;
            unknown.sort_unstable();
            entry.has_new_symbols = true;
            let mut failure = None;
            for rva in unknown {
                match catch_reader_panic(|| parsed.symbol_at(rva)) {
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

    fn mark_recently_used(&self, entry: &Arc<Mutex<Entry>>, weight: u64) {
        let mut kept = lock(&self.kept);
        kept.retain(|other| !Arc::ptr_eq(&other.0, entry));
        kept.push_back((entry.clone(), weight));
        while kept.len() > 1 && kept.iter().map(|other| other.1).sum::<u64>() > MAX_KEPT_BYTES {
            // An entry that is in use keeps its file, and is added to the list again when its look-up ends.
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
            let Entry { lookups, has_new_symbols, .. } = std::mem::take(&mut *lock(&entry));
            if let Some((lookups, key)) = lookups.filter(|_| has_new_symbols).zip(StoreKey::of(&pdb))
                && let Err(cause) = lookups.write(&cache::file_in(cache, &key))
            {
                return self.search.observer.noted(&format!("{}: names cannot be cached: {cause}", cache.display()));
            }
        }
    }
}

impl Entry {
    fn knows(&self, rvas: &[u32]) -> bool {
        self.lookups.as_ref().is_some_and(|lookups| rvas.iter().all(|rva| lookups.by_rva.contains_key(rva)))
    }
}
