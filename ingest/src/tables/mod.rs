//! The tables that are written once the events are done.

pub mod frames;
pub mod lifetimes;
pub mod stacks;
mod stored_rows;
pub mod summary;
