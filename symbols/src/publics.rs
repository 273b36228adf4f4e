//! PDBs that hold nothing but public symbols, as those of precompiled .NET images do.

use std::ops::Range;

use pdb_addr2line::pdb::{self, AddressMap, FallibleIterator, PDB, Rva, SymbolData};

use crate::pdb_file::PdbFile;

const SECTION_ALIGNMENT: u64 = 0x1000;

enum Layout {
    /// With section headers, and with OMAP if the image was rearranged after linking.
    Mapped(AddressMap<'static>),
    /// Without headers only the sizes are known, and the sections lie end to end.
    EndToEnd(Vec<Range<u64>>),
}

pub struct Publics {
    layout: Layout,
    /// By section and offset.
    names: Vec<((u16, u32), String)>,
}

impl Publics {
    pub fn read(pdb: &mut PDB<'static, PdbFile>) -> pdb::Result<Self> {
        let sections = pdb.sections()?.unwrap_or_default();
        // In place of missing headers the PDB crate makes nameless ones, but does not align them.
        let layout = if sections.iter().any(|section| section.name != [0; 8]) {
            Layout::Mapped(pdb.address_map()?)
        } else {
            let places = sections.iter().scan(SECTION_ALIGNMENT, |start, section| {
                let place = *start..*start + u64::from(section.virtual_size);
                *start = place.end.next_multiple_of(SECTION_ALIGNMENT);
                Some(place)
            });
            Layout::EndToEnd(places.collect())
        };
        let table = pdb.global_symbols()?;
        let (mut symbols, mut names) = (table.iter(), Vec::new());
        while let Some(symbol) = symbols.next()? {
            if let Ok(SymbolData::Public(public)) = symbol.parse() {
                names.push(((public.offset.section, public.offset.offset), public.name.to_string().into_owned()));
            }
        }
        names.sort_by_key(|public| public.0);
        Ok(Self { layout, names })
    }

    /// The last symbol at or before `rva` in its section.
    pub fn name_at(&self, rva: u32) -> Option<&str> {
        let place = match &self.layout {
            Layout::Mapped(map) => Rva(rva).to_internal_offset(map).map(|place| (place.section, place.offset))?,
            Layout::EndToEnd(sections) => {
                let index = sections.iter().position(|section| section.contains(&rva.into()))?;
                (u16::try_from(index + 1).ok()?, rva - sections[index].start as u32)
            }
        };
        let ((section, _), name) = self.names[..self.names.partition_point(|public| public.0 <= place)].last()?;
        (*section == place.0).then_some(name)
    }
}
