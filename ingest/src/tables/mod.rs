//! The tables that are written after all chunks have been decoded.

pub mod frames;
pub mod lifetimes;
pub mod stacks;
mod stored_rows;
pub mod summary;
