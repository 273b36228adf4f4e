//! Keeps the symbols that were looked up in a PDB between runs. A cache file has this layout, with little-endian
//! numbers:
//!
//! ```text
//! signature | u64 size of the PDB | entries | u64 XXH3 of all before
//! entry: u32 RVA | u32 count of texts, 0 for no symbol | u32 line | function, file, inlined functions
//! ```
//!
//! Texts end in a zero byte.

use std::ffi::CStr;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::Buf;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::store::{StoreKey, write_atomically};
use crate::symbol::Symbol;

/// Change the version in this signature whenever a change to the code makes the same PDB give different names.
const SIGNATURE: &[u8] = b"xparq symbols 1\n";

#[derive(Default)]
pub struct CachedSymbols {
    /// The size of the PDB. A build's public and private PDBs have the same identity, so only the size tells them
    /// apart.
    pub pdb_size: u64,
    pub by_rva: HashMap<u32, Option<Symbol>>,
}

pub fn file_in(cache: &Path, pdb: &StoreKey) -> PathBuf {
    cache.join(pdb.name.to_lowercase()).join(&pdb.key).join("names.xparqsym")
}

fn take_text(rest: &mut &[u8]) -> Option<String> {
    let text = CStr::from_bytes_until_nul(rest).ok()?;
    *rest = &rest[text.count_bytes() + 1..];
    Some(text.to_string_lossy().into_owned())
}

impl CachedSymbols {
    /// Reads a cache file. Returns `None` if it is missing, damaged or of another version, and the next write replaces
    /// it.
    pub fn read(file: &Path) -> Option<Self> {
        let bytes = fs::read(file).ok()?;
        let (content, checksum) = bytes.split_last_chunk()?;
        let mut rest = content.strip_prefix(SIGNATURE).filter(|_| xxh3_64(content) == u64::from_le_bytes(*checksum))?;
        let mut lookups = Self { pdb_size: rest.try_get_u64_le().ok()?, ..Self::default() };
        while !rest.is_empty() {
            let [rva, count, line] = [(); 3].map(|()| rest.try_get_u32_le().ok());
            let (rva, line) = (rva?, line?);
            let texts: Vec<String> = (0..count?).map(|_| take_text(&mut rest)).collect::<Option<_>>()?;
            let mut texts = texts.into_iter();
            let symbol = texts.next().map(|function| Symbol {
                function,
                source_file: texts.next().filter(|file| !file.is_empty()),
                line: (line > 0).then_some(line),
                inlined: texts.collect(),
            });
            lookups.by_rva.insert(rva, symbol);
        }
        Some(lookups)
    }

    /// Writes the cache file, keeping the entries that another run has added in the meantime.
    pub fn write(mut self, file: &Path) -> io::Result<()> {
        self.by_rva
            .extend(Self::read(file).filter(|theirs| theirs.pdb_size == self.pdb_size).unwrap_or_default().by_rva);
        let mut bytes = [SIGNATURE, &self.pdb_size.to_le_bytes()].concat();
        for (rva, symbol) in &self.by_rva {
            let (count, line) =
                symbol.as_ref().map_or((0, 0), |symbol| (2 + symbol.inlined.len() as u32, symbol.line.unwrap_or(0)));
            bytes.extend([*rva, count, line].map(u32::to_le_bytes).as_flattened());
            let Some(Symbol { function, source_file, inlined, .. }) = symbol else { continue };
            for text in [function, source_file.as_deref().unwrap_or_default()]
                .into_iter()
                .chain(inlined.iter().map(String::as_str))
            {
                bytes.extend(text.bytes().filter(|&byte| byte != 0).chain([0]));
            }
        }
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        write_atomically(file, |out| out.write_all(&bytes))
    }
}
