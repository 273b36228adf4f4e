//! PDBs that hold nothing but public symbols, as those of precompiled .NET images do.

use std::ops::Range;

use pdb_addr2line::pdb::{self, AddressMap, FallibleIterator, PDB, Rva, Source, SymbolData};

const SECTION_ALIGNMENT: u64 = 0x1000;

enum SectionLayout {
    /// The PDB has section headers, and OMAP tables too if the image was rearranged after linking.
    Mapped(AddressMap<'static>),
    /// The PDB has no section headers, so only the sections' sizes are known. They are assumed to follow one another.
    EndToEnd(Vec<Range<u64>>),
}

pub struct Publics {
    layout: SectionLayout,
    /// Each symbol's section, offset and name, sorted by section and offset.
    names: Vec<((u16, u32), String)>,
}

impl Publics {
    pub fn read<S: Source<'static> + 'static>(pdb: &mut PDB<'static, S>) -> pdb::Result<Self> {
        let sections = pdb.sections()?.unwrap_or_default();
        // If the headers are missing, the PDB crate makes up nameless ones, but does not align their addresses.
        let layout = if sections.iter().any(|section| section.name != [0; 8]) {
            SectionLayout::Mapped(pdb.address_map()?)
        } else {
            let places = sections.iter().scan(SECTION_ALIGNMENT, |start, section| {
                let place = *start..*start + u64::from(section.virtual_size);
                *start = place.end.next_multiple_of(SECTION_ALIGNMENT);
                Some(place)
            });
            SectionLayout::EndToEnd(places.collect())
        };
        let table = pdb.global_symbols()?;
        let mut symbols = table.iter();
        let mut names = Vec::new();
        while let Some(symbol) = symbols.next()? {
            if let Ok(SymbolData::Public(public)) = symbol.parse() {
                names.push(((public.offset.section, public.offset.offset), public.name.to_string().into_owned()));
            }
        }
        names.sort_by_key(|public| public.0);
        Ok(Self { layout, names })
    }

    /// Returns the name of the last symbol at or before `rva` in the same section, or `None` if there is none.
    pub fn name_at(&self, rva: u32) -> Option<&str> {
        let place = match &self.layout {
            SectionLayout::Mapped(map) => {
                Rva(rva).to_internal_offset(map).map(|place| (place.section, place.offset))?
            }
            SectionLayout::EndToEnd(sections) => {
                let index = sections.iter().position(|section| section.contains(&rva.into()))?;
                (u16::try_from(index + 1).ok()?, rva - sections[index].start as u32)
            }
        };
        let ((section, _), name) = self.names[..self.names.partition_point(|public| public.0 <= place)].last()?;
        (*section == place.0).then_some(name)
    }
}
