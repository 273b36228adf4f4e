use std::fs::File;
use std::io;

use crate::error::{Cause, Error, Result};
use crate::etl::buffer::{BufferHeader, HEADER_SIZE};
use crate::etl::clock::Clock;
use crate::etl::logfile::LogfileHeader;

/// The logfile header is one record, so it ends within this many bytes.
const HEADER_REACH: u64 = HEADER_SIZE as u64 + u16::MAX as u64;

/// An open .etl file. It is read by position, not mapped: a mapped file that shrinks kills the
/// process, and its pages would count as our memory.
pub struct TraceFile {
    /// How errors name it: its path, and its member name if it came out of an archive.
    pub label: String,
    /// The default name of its trace.
    pub name: String,
    /// The size when it was opened. What is appended later is not read.
    pub size: u64,
    pub header: LogfileHeader,
    pub first_buffer: BufferHeader,
    pub clock: Clock,
    /// Its archive is damaged, and this is the part that could be unpacked.
    pub is_salvaged: bool,
    file: File,
}

impl TraceFile {
    pub fn open(file: File, label: String, name: String) -> Result<Self> {
        let error = |cause: Cause| Error::new(&label, cause);
        let size = file.metadata().map_err(|cause| error(cause.into()))?.len();
        let mut start = vec![0; size.min(HEADER_REACH) as usize];
        read_exact_at(&file, &mut start, 0).map_err(|cause| error(cause.into()))?;
        let (first_buffer, header) = BufferHeader::parse(&start)
            .zip(LogfileHeader::parse(&start))
            .ok_or_else(|| error(Cause::BadLogfileHeader))?;
        let (clock_type, hz, mhz) = (header.clock_type, header.performance_hz, header.cpu_mhz);
        let clock = header.clock().ok_or_else(|| error(Cause::BadClock { clock_type, hz, mhz }))?;
        Ok(Self { label, name, size, header, first_buffer, clock, is_salvaged: false, file })
    }

    pub fn read_at(&self, offset: u64, target: &mut [u8]) -> Result<()> {
        read_exact_at(&self.file, target, offset).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => self.error(Cause::Shrank(offset + target.len() as u64 - 1)),
            _ => self.error(cause.into()),
        })
    }

    pub fn error(&self, cause: Cause) -> Error {
        Error::new(&self.label, cause)
    }
}

#[cfg(unix)]
pub fn read_exact_at(file: &File, target: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, target, offset)
}

#[cfg(windows)]
pub fn read_exact_at(file: &File, target: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < target.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut target[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}
