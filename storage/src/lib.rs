//! A lake's files, in a folder or in an object store. Every call blocks.
//!
//! This crate is what `xparq-ingest` and `xparq-queries` share. It is not for other programs, and
//! changes with any release.
#![doc(hidden)]

mod error;
mod folder;
mod parallel;
mod remote;
mod rows;

pub use error::Error;
pub use folder::Folder;
pub use parallel::map_in_parallel;
pub use remote::{Remote, connect, is_url};
pub use rows::Row;
