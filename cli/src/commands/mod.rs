//! One file for each command: its arguments and what it does.

pub mod demo;
pub mod ingest;
pub mod ls;
pub mod report;
pub mod schema;
pub mod sql;
