//! Unpacks a PDB from a cabinet or from the compressed MSFZ container.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use ms_pdb_msfz::Msfz;

use crate::pdb_file::Unusable;

/// The largest possible PDB, given the page sizes that linkers use.
pub const MAX_PDB_BYTES: u64 = 32 << 30;
const PAGE_SIZE: u64 = 1 << 13;
const MSF_SIGNATURE: &[u8] = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0";

#[derive(PartialEq)]
pub enum Container {
    Cabinet,
    Msfz,
    Portable,
    Plain,
}

impl Container {
    pub fn of(mut file: &File) -> io::Result<Self> {
        let mut start = Vec::new();
        file.rewind()?;
        file.take(32).read_to_end(&mut start)?;
        file.rewind()?;
        Ok(match start.as_slice() {
            [b'M', b'S', b'C', b'F', ..] => Self::Cabinet,
            [b'B', b'S', b'J', b'B', ..] => Self::Portable,
            start if ms_pdb_msfz::is_header_msfz(start) => Self::Msfz,
            _ => Self::Plain,
        })
    }
}

/// Extracts the single file in a symbol store's cabinet to a temporary file.
pub fn expand_cabinet(file: &File, temp_dir: &Path) -> Result<File, Unusable> {
    let mut cabinet = cab::Cabinet::new(BufReader::new(file)).map_err(Unusable::damaged)?;
    let name =
        cabinet.folder_entries().flat_map(|folder| folder.file_entries()).next().map(|entry| entry.name().to_owned());
    let mut member = cabinet.read_file(&name.unwrap_or_default()).map_err(Unusable::damaged)?;
    let mut expanded = tempfile::tempfile_in(temp_dir)?;
    io::copy(&mut member, &mut expanded).map_err(Unusable::damaged)?;
    Ok(expanded)
}

/// Rewrites an MSFZ file as a plain PDB, because the PDB crates read nothing else. The pages are in this order:
///
/// ```text
/// header | two unused pages | each stream | directory of their pages | list of its pages
/// ```
pub fn expand_msfz(file: &File, temp_dir: &Path) -> Result<File, Unusable> {
    let msfz = Msfz::from_file(sync_file::RandomAccessFile::from(file.try_clone()?)).map_err(Unusable::damaged)?;
    let mut pages = MsfPageWriter { out: BufWriter::new(tempfile::tempfile_in(temp_dir)?), next: 3 };
    let (mut sizes, mut page_numbers) = (vec![msfz.num_streams()], Vec::new());
    for stream in 0..msfz.num_streams() {
        if !msfz.is_stream_valid(stream) {
            sizes.push(u32::MAX);
            continue;
        }
        let (size, numbers) = pages.add(&mut msfz.get_stream_reader(stream).map_err(Unusable::damaged)?)?;
        sizes.push(size);
        page_numbers.extend(numbers);
    }
    let bytes = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    let (directory_size, directory) = pages.add(&mut &bytes(&[sizes, page_numbers].concat())[..])?;
    let (_, list) = pages.add(&mut &bytes(&directory)[..])?;
    let MsfPageWriter { mut out, next } = pages;
    out.rewind()?;
    out.write_all(&[MSF_SIGNATURE, &bytes(&[PAGE_SIZE as u32, 1, next, directory_size, 0]), &bytes(&list)].concat())?;
    let expanded = out.into_inner().map_err(io::IntoInnerError::into_error)?;
    expanded.set_len(u64::from(next) * PAGE_SIZE)?;
    Ok(expanded)
}

struct MsfPageWriter {
    out: BufWriter<File>,
    next: u32,
}

impl MsfPageWriter {
    /// Writes a stream from the next free page on, and returns its size and its page numbers.
    fn add(&mut self, stream: &mut dyn Read) -> Result<(u32, Vec<u32>), Unusable> {
        let start = self.out.seek(SeekFrom::Start(u64::from(self.next) * PAGE_SIZE))?;
        let size = io::copy(&mut stream.take(u32::MAX.into()), &mut self.out).map_err(Unusable::damaged)?;
        if start + size > MAX_PDB_BYTES || size == u64::from(u32::MAX) {
            return Err(Unusable::damaged("it expands beyond the size of any PDB"));
        }
        let first = self.next;
        self.next += size.div_ceil(PAGE_SIZE) as u32;
        Ok((size as u32, (first..self.next).collect()))
    }
}
