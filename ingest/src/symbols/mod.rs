//! Function names for frames, from PDBs.

mod demangle;
mod pdb_file;
mod publics;
mod search;

use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;

pub use self::search::SymbolPath;
use crate::diagnostics::{Trouble, Troubles};
use crate::kernel::image::PdbIdentity;

/// What a PDB says about one place in code.
#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub function: String,
    pub source_file: Option<String>,
    pub line: Option<u32>,
    /// Outermost first.
    pub inlined: Vec<String>,
}

/// A place to look up.
pub struct Wanted<'a> {
    pub pdb: &'a PdbIdentity,
    pub rva: u64,
    pub is_return: bool,
}

/// The symbol of each frame that has one. Each PDB is opened once, and in parallel with the others.
pub fn symbolize(frames: &[Option<Wanted>], path: &SymbolPath, troubles: &mut Troubles) -> Vec<Option<Symbol>> {
    let mut by_pdb: BTreeMap<&PdbIdentity, (Vec<usize>, Vec<u32>)> = BTreeMap::new();
    for (index, wanted) in frames.iter().enumerate().filter(|_| !path.is_empty()) {
        // A return address can be the first byte of the next line or function; the call is before it.
        let Some(wanted) = wanted else { continue };
        if let Ok(rva) = u32::try_from(wanted.rva.saturating_sub(wanted.is_return.into())) {
            let (indexes, rvas) = by_pdb.entry(wanted.pdb).or_default();
            indexes.push(index);
            rvas.push(rva);
        }
    }
    let looked_up: Vec<_> =
        by_pdb.into_par_iter().map(|(pdb, (indexes, rvas))| (indexes, look_up(pdb, &rvas, path))).collect();
    let mut symbols = vec![None; frames.len()];
    for (indexes, found) in looked_up {
        match found {
            Ok(found) => indexes.into_iter().zip(found).for_each(|(index, symbol)| symbols[index] = symbol),
            Err(Some((file, reason))) => {
                troubles.add_with(Trouble::UnusablePdb, format!("{}: {reason}", file.display()))
            }
            Err(None) => {}
        }
    }
    symbols
}

/// Fails with the first file that had the right name and why it was not used, if there was one.
fn look_up(
    pdb: &PdbIdentity,
    rvas: &[u32],
    path: &SymbolPath,
) -> Result<Vec<Option<Symbol>>, Option<(PathBuf, pdb_file::Unusable)>> {
    let mut refusal = None;
    for file in path.candidates(pdb) {
        match pdb_file::resolve(&file, pdb, rvas) {
            Ok(symbols) => return Ok(symbols),
            Err(reason) => refusal = refusal.or(Some((file, reason))),
        }
    }
    Err(refusal)
}
