//! Looks addresses up in many PDBs, and keeps the parsed ones for later look-ups.

use std::collections::VecDeque;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::cache::{self, Lookups};
use crate::options::{SymbolObserver, SymbolOptions};
use crate::pdb_file::{ParsedPdb, PdbFile, Unusable, guarded};
use crate::search::{Missing, NearbyPdbs, Search};
use crate::store::StoreKey;
use crate::symbol::{PdbIdentity, Symbol};
use crate::{lock, path};

/// Parsed PDBs are kept while their files add up to less than this.
const KEPT_BYTES: u64 = 4 << 30;
/// One that keeps a file open counts for at least this, which limits such files to 128.
const OPEN_FILE_BYTES: u64 = KEPT_BYTES / 128;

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

/// One symbolizer serves any number of threads. Call [`Self::finish`] to cache what it has looked up.
pub struct Symbolizer<'a> {
    search: Search<'a>,
    cache: Option<PathBuf>,
    /// The user chose the cache. Only then does it answer for a PDB that is not at hand.
    cache_stands_alone: bool,
    entries: Mutex<HashMap<PdbIdentity, Arc<Mutex<Entry>>>>,
    /// The entries with a file, and what each counts for; the least recently used first.
    kept: Mutex<VecDeque<(Arc<Mutex<Entry>>, u64)>>,
}

/// Where a user's caches go on this system.
fn own_cache_folder() -> Option<PathBuf> {
    let named =
        ["XDG_CACHE_HOME", "LOCALAPPDATA"].into_iter().filter_map(env::var_os).find(|folder| !folder.is_empty());
    let in_home = || Some(env::home_dir()?.join(if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" }));
    Some(named.map(PathBuf::from).or_else(in_home)?.join("xparq"))
}

impl<'a> Symbolizer<'a> {
    pub fn new(options: &SymbolOptions, observer: impl SymbolObserver + 'a) -> Self {
        let own = own_cache_folder();
        // On Windows the variable can list several folders.
        let named = options.cache.iter().flat_map(|text| text.split(';')).map(|folder| folder.trim_matches([' ', '"']));
        let named = named.filter(|folder| !folder.is_empty()).find_map(path::local_path);
        Self {
            search: Search::new(options, own.as_ref().map(|own| own.join("symbols")), Box::new(observer)),
            cache_stands_alone: named.is_some(),
            cache: named.or(own.map(|own| own.join("symcache"))),
            entries: Mutex::default(),
            kept: Mutex::default(),
        }
    }

    /// Whether a look-up can wait for a download, so that more of them at once than there are CPUs pay off.
    pub fn has_servers(&self) -> bool {
        self.search.has_servers()
    }

    /// The folders beside a recording in which WPR has left the PDBs of precompiled .NET code.
    pub fn folders_beside(&self, recording: &Path) -> Vec<PathBuf> {
        self.search.folders_beside(recording)
    }

    /// Gives the symbol at each RVA, and why the PDB could not be used if that is so. A cache can still know some then.
    ///
    /// A reader's panic on a damaged PDB is caught and given as [`Missing::Unusable`], but the panic hook still sees it.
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
            Some(file) if self.answer(entry, file.clone(), &key, rvas).is_ok() => None,
            _ => self.find_and_answer(entry, pdb, &key, rvas, nearby),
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
        nearby: &NearbyPdbs,
    ) -> Option<Missing> {
        (entry.file, entry.parsed) = (None, None);
        if self.cache_stands_alone && entry.lookups.is_none() {
            entry.lookups = self.cached(key);
        }
        let (is_answered, earlier) = (entry.knows(rvas), entry.missing_on_path.clone());
        let mut accept = |file| self.answer(entry, file, key, rvas);
        let mut search = self.search.for_pdb(pdb, key, &mut accept);
        if search.nearby(nearby) || (earlier.is_none() && search.on_path(!is_answered)) || is_answered {
            return None;
        }
        let missing = earlier.unwrap_or(search.missing);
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
                .map_or_else(|| guarded(|| file.parse()).inspect(|_| self.search.observer.pdb_parsed(key.name)), Ok)?;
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
