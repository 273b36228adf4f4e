//! The name and text of each .sql file, as `build.rs` lists them.

include!(concat!(env!("OUT_DIR"), "/sql_files.rs"));
