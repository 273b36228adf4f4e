//! Resolves addresses to numbered frames and stacks, and stores each distinct one once.

mod frame_cache;
pub mod numbering;
pub mod resolver;
pub mod store;
