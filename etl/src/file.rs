use std::fs::File;
use std::path::Path;

use crate::buffer::{BufferHeader, HEADER_SIZE};
use crate::buffer_index::{BufferIndex, BufferWalk, Damage};
use crate::clock::TraceClock;
use crate::error::Error;
use crate::logfile::LogfileHeader;
use crate::positioned_file::PositionedFile;
use crate::record::{Record, Records};
use crate::xpress;

/// The logfile header is one record, so it ends within this many bytes.
const MAX_HEADER_END: u64 = HEADER_SIZE as u64 + u16::MAX as u64;

/// An open `.etl` file. Several threads can read it at once.
pub struct EtlFile {
    pub header: LogfileHeader,
    /// Turns [`Record::ticks`] into nanoseconds since the trace's start.
    pub clock: TraceClock,
    first_buffer: BufferHeader,
    file: PositionedFile,
}

impl EtlFile {
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(File::open(path)?)
    }

    /// Reads the file's header.
    pub fn new(file: File) -> Result<Self, Error> {
        let file = PositionedFile::new(file)?;
        let mut start = vec![0; file.size.min(MAX_HEADER_END) as usize];
        file.read_at(0, &mut start)?;
        let first_buffer = BufferHeader::parse(&start).ok_or(Error::BadLogfileHeader)?;
        let header = LogfileHeader::parse(&start).ok_or(Error::BadLogfileHeader)?;
        let clock = header.clock().ok_or(Error::BadClock {
            clock_type: header.clock_type,
            hz: header.performance_hz,
            mhz: header.cpu_mhz,
        })?;
        Ok(Self { header, clock, first_buffer, file })
    }

    /// The file's size when it was opened. What is appended later is not read.
    pub fn size(&self) -> u64 {
        self.file.size
    }

    /// Fills `target` with the file's bytes from `offset` on.
    pub fn read_at(&self, offset: u64, target: &mut [u8]) -> Result<(), Error> {
        self.file.read_at(offset, target)
    }

    /// Finds the buffers by their headers, for callers that read them in parallel.
    pub fn buffers(&self) -> Result<BufferIndex, Error> {
        BufferWalk { file: &self.file, logfile: &self.header, first_buffer: &self.first_buffer }.index()
    }

    /// Calls `each` with every record and the CPU that logged it, and returns what could not be read.
    ///
    /// Records come in the order of the file. That is not the order of time, because each CPU fills its own buffers.
    pub fn for_each_record(&self, mut each: impl FnMut(u16, &Record)) -> Result<Vec<Damage>, Error> {
        let BufferIndex { buffers, mut damage } = self.buffers()?;
        let mut stored = Vec::new();
        let mut expanded = Vec::new();
        for buffer in buffers {
            stored.resize(buffer.stored as usize, 0);
            self.read_at(buffer.body_offset(), &mut stored)?;
            let mut body = &stored[..];
            if buffer.header.is_compressed() {
                expanded.resize(buffer.header.body_size(), 0);
                let size = xpress::decompress_whole(&stored, &mut expanded);
                body = &expanded[..size];
            }
            let mut records = Records::new(body);
            records.by_ref().for_each(|(_, record)| each(buffer.header.cpu, &record));
            if records.is_at_damage() || body.len() < buffer.header.body_size() {
                damage.push(Damage::IncompleteBuffer { offset: buffer.offset });
            }
        }
        Ok(damage)
    }
}
