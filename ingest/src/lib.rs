//! Decodes Windows ETW traces (`.etl`) into a lake of Parquet files, in parallel and on any OS.
//!
//! [`ingest`] takes each trace through these steps:
//!
//! 1. **Index.** List the buffers, and cut the trace into chunks: time ranges of about equal size in bytes.
//! 2. **Survey.** Read every buffer once, to hash the trace, note where each chunk's records are, and collect what
//!    ETW logs out of order, such as rundowns and the definitions of cached stacks.
//! 3. **Catalog.** Work out which process, thread, image or file each reused id meant at each time.
//! 4. **Decode.** Turn each chunk into rows of the event tables. Chunks run in parallel, except for a short
//!    serial step in which each passes its unfinished waits and operations to the next.
//! 5. **Symbolize.** Look up the distinct frames in PDBs.
//! 6. **Commit.** Write the remaining tables, and move the trace's folder from staging into the lake.
//!
//! The rows are the same for any number of threads, and memory grows with the distinct threads, stacks and names,
//! but hardly with the number of events. Damage and lost events are counted as [`Diagnostic`]s, and fail an ingest
//! only if [`Options::strict`] is set. [`symbolize`], [`change_tags`] and [`remove`] work on traces that are already
//! in a lake.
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
