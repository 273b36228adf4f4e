//! Looks addresses up in one PDB.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use pdb_addr2line::pdb::{self, FallibleIterator, MachineType, PDB, Source, SourceSlice, SourceView};
use pdb_addr2line::{Context, ContextPdbData, TypeFormatterFlags};
use sync_file::{RandomAccessFile, ReadAt};
use uuid::Uuid;

use crate::demangle::demangle;
use crate::publics::Publics;
use crate::symbol::{PdbIdentity, Symbol};

#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is from another build (GUID {found_guid}, age {found_age}; wanted {}, age {})", wanted.guid, wanted.age)]
    OtherBuild { found_guid: Uuid, found_age: u32, wanted: PdbIdentity },
    #[error("it is a portable PDB, which holds no addresses")]
    Portable,
    #[error("it is damaged or no PDB ({0})")]
    Damaged(String),
}

impl Unusable {
    pub fn damaged(cause: impl Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<pdb::Error> for Unusable {
    fn from(cause: pdb::Error) -> Self {
        Self::damaged(cause)
    }
}

/// Runs `read`, and turns a panic into an error. The crates that read PDBs and their containers use numbers from the
/// file as indexes, so they can panic on damage. One bad PDB must not stop the look-ups in others.
pub fn catch_reader_panic<T>(read: impl FnOnce() -> Result<T, Unusable>) -> Result<T, Unusable> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(Unusable::damaged("its reader gave up")))
}

#[derive(Clone, Debug)]
enum Handle {
    /// The file's path and modification time. It is reopened for each read, because a batch can use more PDBs than a
    /// process may keep open.
    Named(PathBuf, Option<SystemTime>),
    /// A file that has no path, and so must stay open.
    Open(Arc<RandomAccessFile>),
}

/// An uncompressed PDB file.
#[derive(Clone, Debug)]
pub struct PdbFile {
    handle: Handle,
    pub size: u64,
}

#[derive(Debug)]
struct StreamBytes(Vec<u8>);

impl SourceView<'_> for StreamBytes {
    fn as_slice(&self) -> &[u8] {
        &self.0
    }
}

impl Source<'static> for PdbFile {
    fn view(&mut self, slices: &[SourceSlice]) -> io::Result<Box<dyn SourceView<'static> + Send + Sync>> {
        let file = match &self.handle {
            Handle::Open(file) => file.clone(),
            Handle::Named(path, modified) => {
                let file = File::open(path)?;
                let metadata = file.metadata()?;
                if (metadata.len(), metadata.modified().ok()) != (self.size, *modified) {
                    return Err(io::Error::other("it changed while it was being read"));
                }
                Arc::new(file.into())
            }
        };
        let size: u64 = slices.iter().map(|slice| slice.size as u64).sum();
        if size > self.size {
            return Err(io::Error::other("a stream is larger than the file"));
        }
        let mut bytes = vec![0; size as usize];
        let mut free = &mut bytes[..];
        for slice in slices {
            let target;
            (target, free) = free.split_at_mut(slice.size);
            file.read_exact_at(target, slice.offset)?;
        }
        Ok(Box::new(StreamBytes(bytes)))
    }
}

impl PdbFile {
    pub fn new(file: Arc<File>, path: Option<PathBuf>) -> io::Result<Self> {
        let metadata = file.metadata()?;
        let handle = match path {
            Some(path) => Handle::Named(path, metadata.modified().ok()),
            None => Handle::Open(Arc::new(file.try_clone()?.into())),
        };
        Ok(Self { handle, size: metadata.len() })
    }

    pub fn stays_open(&self) -> bool {
        matches!(self.handle, Handle::Open(_))
    }

    pub fn check(&self, wanted: &PdbIdentity) -> Result<(), Unusable> {
        let mut pdb = PDB::open(self.clone())?;
        let (information, debug) = (pdb.pdb_information()?, pdb.debug_information()?);
        // The image holds the age from the DBI stream. Tools that edit a PDB raise the age in its information stream.
        let (found_guid, found_age) = (information.guid, debug.age().unwrap_or(information.age));
        if (found_guid, found_age) == (wanted.guid, wanted.age) {
            return Ok(());
        }
        Err(Unusable::OtherBuild { found_guid, found_age, wanted: wanted.clone() })
    }

    pub fn parse(&self) -> Result<ParsedPdb, Unusable> {
        let mut pdb = PDB::open(self.clone())?;
        let debug = pdb.debug_information()?;
        let is_x86 = debug.machine_type().is_ok_and(|machine| machine == MachineType::X86);
        // pdb-addr2line finds addresses through the section contributions, so a PDB without any needs another index.
        if !debug.section_contributions().and_then(|mut all| all.next()).is_ok_and(|first| first.is_some()) {
            return Ok(ParsedPdb { index: Index::Publics(Publics::read(&mut pdb)?), is_x86 });
        }
        let flags = TypeFormatterFlags::default() | TypeFormatterFlags::NO_ARGUMENTS;
        let data = ContextPdbData::try_from_pdb(pdb).map_err(Unusable::damaged)?;
        let modules = Modules::try_new(data, |data| data.make_context_with_formatter_flags(flags));
        Ok(ParsedPdb { index: Index::Modules(modules.map_err(Unusable::damaged)?), is_x86 })
    }
}

type ModuleData = ContextPdbData<'static, 'static, PdbFile>;
type ModuleContext<'a> = Context<'a, 'static>;

self_cell::self_cell!(
    struct Modules {
        owner: ModuleData,
        #[not_covariant]
        dependent: ModuleContext,
    }
);

enum Index {
    Modules(Modules),
    Publics(Publics),
}

pub struct ParsedPdb {
    index: Index,
    is_x86: bool,
}

impl ParsedPdb {
    /// Returns the symbol at `rva`, or `None` if no function covers it. It fails if that part of the PDB cannot be
    /// read.
    pub fn symbol_at(&self, rva: u32) -> Result<Option<Symbol>, Unusable> {
        let named = |name: &str| Symbol { function: demangle(name, self.is_x86), ..Symbol::default() };
        let in_module = |context: &Context| {
            let Ok(found) = context.find_frames(rva) else {
                // If the line information is unreadable, the function's name may still be readable.
                return Ok(context
                    .find_function(rva)
                    .map_err(Unusable::damaged)?
                    .and_then(|found| Some(named(&found.name?))));
            };
            let mut outermost_first = found.into_iter().flat_map(|found| found.frames.into_iter().rev());
            Ok(outermost_first.next().and_then(|outer| {
                Some(Symbol {
                    source_file: outer.file.map(Into::into),
                    line: outer.line.filter(|line| ![0, 0xFEEFEE, 0xF00F00].contains(line)),
                    inlined: outermost_first.filter_map(|inlined| inlined.function).collect(),
                    ..named(&outer.function?)
                })
            }))
        };
        match &self.index {
            Index::Publics(publics) => Ok(publics.name_at(rva).map(named)),
            Index::Modules(modules) => modules.with_dependent(|_, context| in_module(context)),
        }
    }
}
