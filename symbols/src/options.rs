use std::path::PathBuf;

/// Where to look for PDBs. Start from the default, which looks nowhere.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SymbolOptions {
    /// Folders, stores and servers, in the syntax of `_NT_SYMBOL_PATH`.
    pub path: String,
    /// The folder that keeps looked-up names between runs, as in `_NT_SYMCACHE_PATH`. By default it is in the user's cache.
    pub cache: Option<String>,
    /// Where PDBs are downloaded and expanded. By default it is the system's temporary folder.
    pub temp_dir: Option<PathBuf>,
    /// Asks a server again for a PDB that it lacked within the last hour.
    pub retry_missing: bool,
}

/// Receives messages and progress from a symbol search. Calls can come from any thread.
pub trait SymbolObserver: Send + Sync {
    /// Reports something that the user should know, although nothing is wrong.
    fn noted(&self, _message: &str) {}
    /// Reports what is probably a mistake by the user.
    fn warned(&self, _message: &str) {}
    /// Reports how many bytes of a PDB have arrived from a symbol server. `total` is `None` if the server gave no size.
    fn downloading(&self, _file: &str, _bytes: u64, _total: Option<u64>) {}
    /// Reports that a PDB had to be parsed, because no cache held its names.
    fn pdb_parsed(&self, _file: &str) {}
    /// A download stops as soon as this returns true.
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// Observes nothing.
impl SymbolObserver for () {}
