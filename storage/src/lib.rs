//! What xparq's crates share: above all a lake's files, in a folder or in an object store. Every call blocks.
//!
//! It is not for other programs, and changes with any release.

#![doc(hidden)]

mod error;
mod filtered;
mod folder;
mod names;
mod panics;
mod parallel;
mod recipe;
mod reingest;
mod remote;
mod rows;
mod text;

pub use error::Error;
pub use filtered::is_filtered;
pub use folder::Folder;
pub use names::{ARCHIVE_ENDINGS, is_named_like_a_trace, is_trace_id, manifest_file, without_endings};
pub use panics::catch_panic;
pub use parallel::{cpu_count, map_in_parallel};
pub use recipe::Recipe;
pub use reingest::{Refusal, Reingest, reingest};
pub use remote::{Remote, connect, is_url};
pub use rows::{Row, Tags};
pub use text::decode_text;
