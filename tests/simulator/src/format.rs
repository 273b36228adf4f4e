#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clock {
    PerformanceCounter { hz: i64 },
    SystemTime,
    Cycles { mhz: u32 },
}

/// The header of the kernel's records.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Header {
    /// Perfinfo or system, as Windows chooses.
    Usual,
    Compact,
    /// System, with a PEBS index and two counter values before the payload.
    WithCounters,
    /// System, with nine counter values.
    WithManyCounters,
    /// Full, under the group's GUID.
    Full,
    Instance,
}

/// How the machine is built and its trace recorded.
#[derive(Clone, Debug)]
pub struct Format {
    pub cpus: u16,
    /// Pointers have 8 bytes.
    pub wide: bool,
    pub clock: Clock,
    pub header: Header,
    pub os_build: u32,
    /// FILETIME.
    pub start_time: i64,
    pub buffer_size: usize,
    pub compressed: bool,
    /// A circular file that keeps only so many buffers.
    pub ring: Option<u64>,
    /// As after a merge: the buffers are renumbered, and the header says that the file is sequential.
    pub merged: bool,
    /// When the script starts. A ring in memory holds events from before its file's time 0.
    pub begin_ns: i64,
    /// The logger is stopped: the header is completed, and the final rundown written.
    pub closed: bool,
    pub start_rundown: bool,
    pub events_lost: u32,
    pub sample_interval_ns: Option<i64>,
    pub wake_ups: bool,
    pub compact_switches: bool,
    /// User halves wait until the thread leaves the kernel, and are shared.
    pub deferred_user_stacks: bool,
    /// The stack cache, with so many keys.
    pub stack_cache: Option<usize>,
    /// Off for traces too long to keep the answers in memory.
    pub keeps_truth: bool,
}

impl Default for Format {
    fn default() -> Self {
        Self {
            cpus: 2,
            wide: true,
            clock: Clock::PerformanceCounter { hz: 10_000_000 },
            header: Header::Usual,
            os_build: 19041,
            // 2024-01-02 03:04:05 UTC.
            start_time: 133_486_382_450_000_000,
            buffer_size: 1 << 13,
            compressed: false,
            ring: None,
            merged: false,
            begin_ns: 0,
            closed: true,
            start_rundown: true,
            events_lost: 0,
            sample_interval_ns: None,
            wake_ups: true,
            compact_switches: false,
            deferred_user_stacks: false,
            stack_cache: None,
            keeps_truth: true,
        }
    }
}

impl Format {
    pub(crate) fn performance_hz(&self) -> i64 {
        if let Clock::PerformanceCounter { hz } = self.clock { hz } else { 10_000_000 }
    }

    pub(crate) fn ticks(&self, ns: i64) -> i64 {
        let (zero, hz) = match self.clock {
            Clock::PerformanceCounter { hz } => (987_654_321, hz),
            Clock::SystemTime => (self.start_time, 10_000_000),
            Clock::Cycles { mhz } => (5_000_000_000_000, i64::from(mhz) * 1_000_000),
        };
        zero + to_ticks(ns, hz)
    }
}

pub(crate) fn to_ticks(ns: i64, hz: i64) -> i64 {
    if hz == 10_000_000 { ns / 100 } else { (i128::from(ns) * i128::from(hz) / 1_000_000_000) as i64 }
}
