//! PDBs that hold nothing but public symbols, as those of precompiled .NET images do.

use std::fs::File;

use pdb_addr2line::pdb::{self, FallibleIterator, PDB, SymbolData};

const SECTION_ALIGNMENT: u64 = 0x1000;

/// For each RVA, the last symbol at or before it in its section.
pub fn names_at(pdb: &mut PDB<File>, rvas: &[u32]) -> pdb::Result<Vec<Option<String>>> {
    let mut next_start = SECTION_ALIGNMENT;
    let sections = pdb.sections()?.unwrap_or_default().into_iter().map(|section| {
        // Without headers the PDB crate makes nameless ones from the sizes, but does not align them.
        let start = if section.name == [0; 8] { next_start } else { section.virtual_address.into() };
        let end = start + u64::from(section.virtual_size);
        next_start = end.next_multiple_of(SECTION_ALIGNMENT);
        start..end
    });
    let sections: Vec<_> = sections.collect();

    let table = pdb.global_symbols()?;
    let (mut symbols, mut publics) = (table.iter(), Vec::new());
    while let Some(symbol) = symbols.next()? {
        if let Ok(SymbolData::Public(public)) = symbol.parse()
            && let Some(section) = sections.get(usize::from(public.offset.section).wrapping_sub(1))
        {
            publics.push((section.start + u64::from(public.offset.offset), section.end, public.name));
        }
    }
    publics.sort_by_key(|public| public.0);
    let name_at = |&rva: &u32| {
        let (_, section_end, name) = publics[..publics.partition_point(|public| public.0 <= rva.into())].last()?;
        (u64::from(rva) < *section_end).then(|| name.to_string().into_owned())
    };
    Ok(rvas.iter().map(name_at).collect())
}
