//! The tables of an xparq lake and where they lie.
//!
//! A lake is a folder of traces, and a trace is a folder with one Parquet file for each table.
//! The writer and the reader both take their columns from here.
//!
//! ```
//! let samples = xparq_schema::table("samples").unwrap();
//! assert_eq!(samples.file_name(), "samples.parquet");
//! assert_eq!(samples.columns().next().unwrap().name, "trace_id");
//! ```

mod column;
mod layout;
mod operation_tables;
mod table;
mod tables;

pub use column::{Column, ColumnType};
pub use layout::{FORMAT_VERSION, FORMAT_VERSION_KEY, STAGING_FOLDER, trace_folders};
pub use operation_tables::*;
pub use table::Table;
pub use tables::*;
