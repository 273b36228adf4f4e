//! Decodes Windows ETW traces (`.etl`) into a lake of Parquet files, in parallel and on any OS.
//!
//! A trace is indexed by its buffers, surveyed for everything that it defines out of order, and
//! then decoded in chunks of time. The rows are the same for any number of threads, and memory
//! does not grow with the number of events.
//!
//! ```no_run
//! let mut options = xparq_ingest::Options::default();
//! options.tags.insert("build".into(), "1234".into());
//! for result in xparq_ingest::ingest(&["run.etl".into()], "lake".as_ref(), &options, &()) {
//!     println!("{}", result?.trace_id);
//! }
//! # Ok::<(), xparq_ingest::Error>(())
//! ```

mod batch;
mod capacity;
mod catalog;
mod choice;
mod chunks;
mod decode;
mod decoder_version;
mod diagnostics;
mod dictionaries;
mod error;
mod event_tables;
mod findings;
mod frame_names;
mod ids;
mod index;
mod input;
mod interner;
mod maintenance;
mod options;
mod origin;
mod outcome;
mod pipeline;
mod recording;
mod stacks;
mod store;
mod survey;
mod tables;
mod tagging;
mod trace_id;
mod workers;
mod wrap;

pub use batch::ingest;
pub use diagnostics::{Diagnostic, Severity};
pub use error::Error;
pub use maintenance::{Symbolized, change_tags, remove, symbolize};
pub use options::Options;
pub use outcome::{Ingested, Observer, Phase, Status};
pub use xparq_lake::{Cancellation, ErrorKind, Message, Warning, WarningKind, abandon};
