//! From addresses to numbered frames and stacks, each distinct one stored once.

pub mod numbering;
pub mod resolver;
pub mod store;
