//! Detects a file's format from its content, and unpacks the traces and PDBs in an archive.
//!
//! Members are unpacked to unnamed temporary files, so a member's name is never used as a path, and a killed run
//! leaves nothing behind.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use xparq_etl::LogfileHeader;
use xparq_etl::kernel::image::file_name;
use xparq_lake::ARCHIVE_EXTENSIONS;
use xparq_symbols::OpenPdb;

use super::file::TraceFile;
use crate::error::{Error, IngestCause, Result, WithFilePath};
use crate::options::Options;

/// An archive may expand to this many times its size, or to [`MIN_UNPACK_LIMIT_BYTES`] if that is more. The limit
/// stops decompression bombs. Archives of real traces expand up to about 30 times.
const MAX_EXPANSION_RATIO: u64 = 200;
const MIN_UNPACK_LIMIT_BYTES: u64 = 256 << 20;
/// The most traces and PDBs in one archive. Each holds a file open until the whole archive is ingested.
const MAX_MEMBERS: usize = 4096;

#[derive(Default)]
pub struct OpenedInput {
    pub traces: Vec<Result<TraceFile>>,
    pub pdbs: Vec<OpenPdb>,
}

/// Opens `path` as a trace, or as an archive of traces. Each member has its own result, so that a bad one does not
/// hide the others.
pub fn open_traces(path: &Path, options: &Options) -> Result<OpenedInput> {
    let temp_dir = &options.temp_folder();
    let mut file = File::open(path).in_file(path)?;
    let signature = read_signature(&mut file).in_file(path)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let metadata = file.metadata().in_file(path)?;
    let limit = if metadata.is_file() { metadata.len().saturating_mul(MAX_EXPANSION_RATIO) } else { u64::MAX };
    let mut archive = Unpacker {
        path,
        options,
        temp_dir,
        bytes_left: limit.max(MIN_UNPACK_LIMIT_BYTES),
        traces: Vec::new(),
        pdbs: Vec::new(),
    };
    if LogfileHeader::starts(&signature) {
        if metadata.is_file() {
            return Ok(OpenedInput {
                traces: vec![TraceFile::open(file, path.display().to_string(), name)],
                ..OpenedInput::default()
            });
        }
        // A pipe cannot be read at an offset, so copy it to a temporary file.
        archive.member(&name, &mut signature.chain(file))?;
        return Ok(OpenedInput { traces: archive.traces, ..OpenedInput::default() });
    }
    match signature.as_slice() {
        [] => return Err(IngestCause::Empty).in_file(path),
        [b'P', b'K', 3 | 5, ..] => archive.zip(file)?,
        [b'7', b'z', 0xBC, 0xAF, ..] => archive.seven_zip(file)?,
        [0x1F, 0x8B, ..] => archive.member("", &mut flate2::read::MultiGzDecoder::new(signature.chain(file)))?,
        [b'M', b'S', b'C', b'F', ..] => return Err(IngestCause::Cabinet).in_file(path),
        _ => return Err(IngestCause::NotATrace).in_file(path),
    }
    match archive.traces.as_mut_slice() {
        [] => return Err(IngestCause::ArchiveWithoutTrace).in_file(path),
        // Tools give the member a fixed name, such as PerfViewData.etl, so the archive's name is more useful.
        [Ok(only)] => only.name = name_inside(path),
        _ => {}
    }
    Ok(OpenedInput { traces: archive.traces, pdbs: archive.pdbs })
}

/// Returns the name for the trace in an archive. `run.etl.zip` and `run.7z` both give `run.etl`.
pub fn name_inside(archive: &Path) -> String {
    let archive_name = &*archive.file_name().unwrap_or_default().to_string_lossy();
    let stem = ARCHIVE_EXTENSIONS.iter().find_map(|ending| without_ending(archive_name, ending));
    match stem {
        Some(stem) if without_ending(stem, ".etl").is_none() => format!("{stem}.etl"),
        _ => stem.unwrap_or(archive_name).to_owned(),
    }
}

fn without_ending<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let (stem, tail) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    tail.eq_ignore_ascii_case(ending).then_some(stem)
}

fn read_signature(reader: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut signature = Vec::new();
    reader.take(LogfileHeader::SIGNATURE_SIZE as u64).read_to_end(&mut signature)?;
    Ok(signature)
}

struct Unpacker<'a> {
    path: &'a Path,
    options: &'a Options,
    temp_dir: &'a Path,
    bytes_left: u64,
    traces: Vec<Result<TraceFile>>,
    pdbs: Vec<OpenPdb>,
}

impl Unpacker<'_> {
    fn damaged(&self, cause: impl Display) -> Error {
        Error::new(self.path.display(), IngestCause::Archive(cause.to_string()))
    }

    fn zip(&mut self, file: File) -> Result<()> {
        let mut reader = BufReader::with_capacity(1 << 16, file);
        let mut archive = match zip::ZipArchive::new(&mut reader) {
            Ok(archive) => archive,
            Err(cause) => return self.zip_without_directory(reader, self.damaged(cause)),
        };
        for index in 0..archive.len() {
            match archive.by_index(index) {
                Ok(mut member) => {
                    let name = String::from_utf8_lossy(member.name_raw()).into_owned();
                    self.member(&name, &mut member)?;
                }
                Err(cause) => self.traces.push(Err(self.damaged(cause))),
            }
        }
        Ok(())
    }

    /// Reads the members of a zip in sequence. This works on a truncated zip, which has lost the directory at its
    /// end.
    fn zip_without_directory(&mut self, mut reader: BufReader<File>, cause: Error) -> Result<()> {
        reader.rewind().in_file(self.path)?;
        while let Ok(Some(mut member)) = zip::read::read_zipfile_from_stream(&mut reader) {
            let name = String::from_utf8_lossy(member.name_raw()).into_owned();
            self.member(&name, &mut member)?;
        }
        self.traces.iter_mut().flatten().for_each(|trace| trace.is_salvaged = true);
        if self.traces.is_empty() { Err(cause) } else { Ok(()) }
    }

    fn seven_zip(&mut self, mut file: File) -> Result<()> {
        file.rewind().in_file(self.path)?;
        let password = sevenz_rust2::Password::empty();
        let mut archive = sevenz_rust2::ArchiveReader::new(file, password).map_err(|cause| self.damaged(cause))?;
        let mut stored = Ok(());
        let walked = archive.for_each_entries(|entry, reader| {
            stored = self.member(entry.name(), reader);
            // In a solid archive the next member starts where this one ends, so read the rest of this one.
            if stored.is_ok() {
                let skipped = io::copy(&mut reader.take(self.bytes_left.saturating_add(1)), &mut io::sink())?;
                stored = self.count_unpacked(skipped);
            }
            Ok(stored.is_ok())
        });
        match walked {
            Err(cause) if self.traces.is_empty() => Err(self.damaged(cause)),
            Err(_) => {
                self.traces.iter_mut().flatten().for_each(|trace| trace.is_salvaged = true);
                stored
            }
            Ok(()) => stored,
        }
    }

    /// Counts unpacked bytes against the limit. Fails if the limit is exceeded or the work is cancelled.
    fn count_unpacked(&mut self, bytes: u64) -> Result<()> {
        self.options.check_cancelled(self.path.display())?;
        let too_much = || {
            IngestCause::Limit(format!(
                "it expands to more than {MAX_EXPANSION_RATIO} times its size; unpack it yourself if that is right"
            ))
        };
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or_else(too_much).in_file(self.path)?;
        Ok(())
    }

    /// Unpacks a member to a temporary file. Returns the file, and whether a read error cut the member short.
    fn unpack(&mut self, reader: &mut dyn Read) -> Result<(File, bool)> {
        if self.traces.len() + self.pdbs.len() >= MAX_MEMBERS {
            return Err(IngestCause::Limit(format!("it holds more than {MAX_MEMBERS} traces and PDBs")))
                .in_file(self.path);
        }
        let mut unpacked = tempfile::tempfile_in(self.temp_dir).in_file(self.temp_dir)?;
        let mut block = vec![0; 1 << 18];
        loop {
            match reader.read(&mut block) {
                Ok(0) => return Ok((unpacked, false)),
                Ok(count) => {
                    self.count_unpacked(count as u64)?;
                    unpacked.write_all(&block[..count]).in_file(self.temp_dir)?;
                }
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(_) => return Ok((unpacked, true)),
            }
        }
    }

    /// Keeps the member if it is a trace or a PDB. A bad member is recorded in `traces`. This fails only if a limit
    /// is exceeded, the work is cancelled, or the temporary file cannot be written.
    fn member(&mut self, name: &str, reader: &mut dyn Read) -> Result<()> {
        let label = match name {
            "" => self.path.display().to_string(),
            _ => format!("{} ({name})", self.path.display()),
        };
        if without_ending(name, ".pdb").is_some() {
            let file = Arc::new(self.unpack(reader)?.0);
            self.pdbs.push(OpenPdb { name: file_name(name).to_owned(), label, file });
            return Ok(());
        }
        let is_named_like_a_trace = xparq_lake::is_named_like_a_trace(name) && !name.starts_with("__MACOSX");
        let signature = match read_signature(reader) {
            Ok(signature) if LogfileHeader::starts(&signature) => signature,
            Ok(_) if !is_named_like_a_trace => return Ok(()),
            Ok(signature) => {
                let cause = match without_ending(name, ".etl") {
                    _ if signature.is_empty() => IngestCause::Empty,
                    Some(_) => IngestCause::NotATrace,
                    None => IngestCause::NestedArchive,
                };
                self.traces.push(Err(Error::new(label, cause)));
                return Ok(());
            }
            Err(cause) => {
                self.traces.push(Err(Error::new(label, IngestCause::Archive(cause.to_string()))));
                return Ok(());
            }
        };
        let (unpacked, is_salvaged) = self.unpack(&mut signature.chain(reader))?;
        let mut trace = TraceFile::open(unpacked, label, file_name(name).to_owned());
        if let Ok(trace) = &mut trace {
            trace.is_salvaged = is_salvaged;
        }
        self.traces.push(trace);
        Ok(())
    }
}
