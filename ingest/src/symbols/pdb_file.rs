//! Looks addresses up in one PDB.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use pdb_addr2line::pdb::{self, FallibleIterator, MachineType, PDB};
use pdb_addr2line::{Context, ContextPdbData, TypeFormatterFlags};

use super::demangle::demangle;
use super::{Symbol, publics};
use crate::etl::guid::Guid;
use crate::kernel::image::PdbIdentity;

#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("it is from another build (GUID {found_guid}, age {found_age}; wanted {}, age {})", wanted.guid, wanted.age)]
    OtherBuild { found_guid: Guid, found_age: u32, wanted: PdbIdentity },
    #[error("it is a portable PDB, which holds no addresses")]
    Portable,
    #[error("it is damaged or no PDB ({0})")]
    Damaged(String),
}

impl From<pdb::Error> for Unusable {
    fn from(cause: pdb::Error) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<pdb_addr2line::Error> for Unusable {
    fn from(cause: pdb_addr2line::Error) -> Self {
        Self::Damaged(cause.to_string())
    }
}

pub fn resolve(path: &Path, wanted: &PdbIdentity, rvas: &[u32]) -> Result<Vec<Option<Symbol>>, Unusable> {
    // The PDB crates index by the file's own numbers. A bad file must cost only its own names.
    std::panic::catch_unwind(|| read(path, wanted, rvas))
        .unwrap_or_else(|_| Err(Unusable::Damaged("its reader gave up".to_owned())))
}

fn read(path: &Path, wanted: &PdbIdentity, rvas: &[u32]) -> Result<Vec<Option<Symbol>>, Unusable> {
    let (mut file, mut magic) = (File::open(path)?, [0; 4]);
    if file.read_exact(&mut magic).is_ok() && magic == *b"BSJB" {
        return Err(Unusable::Portable);
    }
    let mut pdb = PDB::open(file)?;
    let (information, debug) = (pdb.pdb_information()?, pdb.debug_information()?);
    // Tools that edit a PDB raise the other age; the image holds this one.
    let (found_guid, found_age) = (Guid(information.guid.as_u128()), debug.age().unwrap_or(information.age));
    if (found_guid, found_age) != (wanted.guid, wanted.age) {
        return Err(Unusable::OtherBuild { found_guid, found_age, wanted: wanted.clone() });
    }
    let is_x86 = debug.machine_type().is_ok_and(|machine| machine == MachineType::X86);
    // pdb-addr2line finds every address through the section contributions.
    if !debug.section_contributions().and_then(|mut all| all.next()).is_ok_and(|first| first.is_some()) {
        let symbol = |name: String| Symbol { function: demangle(&name, is_x86), ..Symbol::default() };
        return Ok(publics::names_at(&mut pdb, rvas)?.into_iter().map(|name| name.map(symbol)).collect());
    }
    let data = ContextPdbData::try_from_pdb(pdb)?;
    let flags = TypeFormatterFlags::default() | TypeFormatterFlags::NO_ARGUMENTS;
    let context = data.make_context_with_formatter_flags(flags)?;
    Ok(rvas.iter().map(|&rva| symbol_at(&context, rva, is_x86)).collect())
}

fn symbol_at(context: &Context, rva: u32, is_x86: bool) -> Option<Symbol> {
    let Ok(found) = context.find_frames(rva) else {
        // Unreadable line information need not cost the name.
        let function = demangle(&context.find_function(rva).ok()??.name?, is_x86);
        return Some(Symbol { function, ..Symbol::default() });
    };
    let mut outermost_first = found?.frames.into_iter().rev();
    let outer = outermost_first.next()?;
    Some(Symbol {
        function: demangle(&outer.function?, is_x86),
        source_file: outer.file.map(Into::into),
        line: outer.line,
        inlined: outermost_first.filter_map(|inlined| inlined.function).collect(),
    })
}
