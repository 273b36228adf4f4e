use std::io;

/// Why a file cannot be read at all. Damage that leaves the rest readable is a [`Damage`](crate::Damage) instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the trace ends or is damaged inside its header, at byte 72")]
    BadLogfileHeader,
    #[error("the trace's clock is unusable: type {clock_type}, counter at {hz} Hz, CPU at {mhz} MHz")]
    BadClock { clock_type: u32, hz: i64, mhz: u32 },
    #[error("buffers are compressed with algorithm {0}; only 3 (plain XPRESS) is supported")]
    UnknownCompression(u32),
    #[error("past a limit: its compressed buffers expand to more than {max_ratio} times its size")]
    ExpandsTooFar { max_ratio: u64 },
    #[error("the file shrank while it was being read (byte {0} is gone)")]
    Shrank(u64),
}
