//! Parses Windows ETW traces (`.etl`) on any OS, without Windows' own decoder.
//!
//! A file is a sequence of buffers, and a buffer holds the records that one CPU logged. [`EtlFile`] finds the buffers,
//! and returns each [`Record`] with its payload still raw. A kernel record is identified by its hook id, listed in
//! [`hooks`], and the parsers in [`kernel`] read its payload. The parsers in [`providers`] read any other provider's
//! payload, using the event's schema.
//!
//! ```no_run
//! use xparq_etl::kernel::sample::Sample;
//! use xparq_etl::{EtlFile, hooks};
//!
//! let damage = EtlFile::open("trace.etl")?.for_each_record(|cpu, record| {
//!     if record.hook == hooks::SAMPLE && let Some(sample) = Sample::parse(record) {
//!         println!("thread {} ran on CPU {cpu}", sample.tid);
//!     }
//! })?;
//! assert!(damage.is_empty());
//! # Ok::<(), xparq_etl::Error>(())
//! ```

mod buffer;
mod buffer_index;
mod clock;
mod error;
mod file;
mod guid;
pub mod hooks;
pub mod kernel;
mod logfile;
mod payload;
mod positioned_file;
pub mod providers;
mod record;
pub mod xpress;

pub use buffer::BufferHeader;
pub use buffer_index::{BufferEntry, BufferIndex, Damage};
pub use clock::{Rate, TraceClock, filetime_to_unix_us};
pub use error::Error;
pub use file::EtlFile;
pub use guid::Guid;
pub use logfile::LogfileHeader;
pub use payload::Payload;
#[doc(hidden)]
pub use payload::non_empty;
pub use record::{Family, NO_ID, NOT_KERNEL, Record, RecordKind, Records};
