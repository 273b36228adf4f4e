//! The tables that are written once the events are done.

pub mod lifetimes;
pub mod stacks;
pub mod summary;
