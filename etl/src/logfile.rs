use crate::buffer::{BufferHeader, HEADER_SIZE};
use crate::clock::{Rate, TraceClock};
use crate::hooks;
use crate::record::{Family, Record};

const CIRCULAR: u32 = 0x2;
const NEW_FILE_WHEN_FULL: u32 = 0x8;
const IN_MEMORY: u32 = 0x400;
const RELOGGED: u32 = 0x1_0000;
const SHARED_BUFFERS: u32 = 0x1000_0000;

/// A file's first record, which describes the recording.
#[derive(Clone, Debug)]
pub struct LogfileHeader {
    pub buffer_size: u32,
    pub os_version: (u8, u8),
    pub os_build: u32,
    pub cpu_count: u32,
    /// When the logger stopped, as a FILETIME. It is 0 if the logger never stopped.
    pub end_time: i64,
    pub mode: u32,
    pub buffers_written: u32,
    pub events_lost: u32,
    pub cpu_mhz: u32,
    pub utc_bias_minutes: i32,
    pub boot_time: i64,
    pub performance_hz: i64,
    pub start_time: i64,
    pub clock_type: u32,
    pub buffers_lost: u32,
    /// The raw timestamp that corresponds to `start_time`.
    pub start_ticks: i64,
}

impl LogfileHeader {
    /// The number of bytes that [`Self::starts`] needs from the start of a file.
    pub const SIGNATURE_SIZE: usize = HEADER_SIZE + 8;

    /// Whether these first bytes of a file look like the start of a trace.
    pub fn starts(file: &[u8]) -> bool {
        let first_record = file.get(HEADER_SIZE + 2..Self::SIGNATURE_SIZE);
        BufferHeader::parse(file).is_some() && matches!(first_record, Some([1 | 2, 0xC0..=0xFF, _, _, 0, 0]))
    }

    /// Parses the header from the start of a file. Returns `None` if the first record is not a complete logfile header.
    pub fn parse(file: &[u8]) -> Option<Self> {
        let record = Record::parse(file.get(HEADER_SIZE..)?)?;
        if record.family != Family::Kernel || record.hook != hooks::LOGFILE_HEADER {
            return None;
        }
        let mut fields = record.payload();
        let buffer_size = fields.u32()?;
        let [major, minor, _, _] = fields.array()?;
        let (os_build, cpu_count, end_time) = (fields.u32()?, fields.u32()?, fields.i64()?);
        fields.skip(8)?;
        let (mode, buffers_written) = (fields.u32()?, fields.u32()?);
        fields.skip(8)?;
        let (events_lost, cpu_mhz) = (fields.u32()?, fields.u32()?);
        fields.skip(2 * fields.pointer_size())?;
        let utc_bias_minutes = fields.i32()?;
        fields.skip(172)?;
        Some(Self {
            buffer_size,
            os_version: (major, minor),
            os_build,
            cpu_count,
            end_time,
            mode,
            buffers_written,
            events_lost,
            cpu_mhz,
            utc_bias_minutes,
            boot_time: fields.i64()?,
            performance_hz: fields.i64()?,
            start_time: fields.i64()?,
            clock_type: fields.u32()?,
            buffers_lost: fields.u32()?,
            start_ticks: record.ticks?,
        })
    }

    /// Returns the trace's clock, or `None` if its type is unknown or its frequency is impossible.
    pub fn clock(&self) -> Option<TraceClock> {
        let hz = match self.clock_type {
            1 => self.performance_hz,
            2 => 10_000_000,
            3 => i64::from(self.cpu_mhz) * 1_000_000,
            _ => return None,
        };
        Some(TraceClock {
            rate: Rate::new(hz)?,
            performance_counter: Rate::new(self.performance_hz),
            zero_ticks: self.start_ticks,
            zero_ns: 0,
        })
    }

    pub fn clock_name(&self) -> &'static str {
        match self.clock_type {
            1 => "PerfCounter",
            2 => "SystemTime",
            _ => "CpuCycles",
        }
    }

    /// Whether the clock is the system time, which advances in steps of up to 16 ms.
    pub fn has_coarse_clock(&self) -> bool {
        self.clock_type == 2
    }

    /// Whether the logger overwrote its oldest buffers when it ran out of space.
    pub fn is_ring(&self) -> bool {
        self.mode & (CIRCULAR | IN_MEMORY) != 0
    }

    /// Whether a merge or a filter wrote the file. If so, its mode and sequence numbers are not the original logger's.
    pub fn is_relogged(&self) -> bool {
        self.mode & RELOGGED != 0
    }

    /// Whether all CPUs wrote to the same buffers. If so, a buffer's CPU number is meaningless.
    pub fn shares_buffers(&self) -> bool {
        self.mode & SHARED_BUFFERS != 0
    }

    /// Whether the file holds everything that the logger wrote. Only then is `buffers_written` the number of buffers in
    /// this file.
    pub fn is_whole_log(&self) -> bool {
        self.was_closed() && !self.is_ring() && self.mode & NEW_FILE_WHEN_FULL == 0
    }

    pub fn was_closed(&self) -> bool {
        self.end_time != 0
    }
}
