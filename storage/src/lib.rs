//! What xparq's crates share: above all a lake's files, in a folder or in an object store. Every call blocks.
//!
//! It is not for other programs, and changes with any release.

#![doc(hidden)]

mod error;
mod folder;
mod names;
mod parallel;
mod recipe;
mod remote;
mod rows;
mod text;

pub use error::Error;
pub use folder::Folder;
pub use names::{ARCHIVE_ENDINGS, is_named_like_a_trace, is_trace_id, without_endings};
pub use parallel::{cpu_count, map_in_parallel};
pub use recipe::Recipe;
pub use remote::{Remote, connect, is_url};
pub use rows::{Row, Tags};
pub use text::decode_text;
