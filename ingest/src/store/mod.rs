//! From rows to Arrow columns to Parquet files in a lake.

mod bit_packing;
mod columns;
mod dictionary_builder;
mod encoder;
mod folder;
mod pages;
mod staging;
mod stored;
mod table_writer;

pub use columns::{Columns, dictionary, small};
pub use encoder::Encoder;
pub use folder::TraceFolder;
pub use staging::Staging;
pub use stored::{Source, StoredTrace};
pub use table_writer::TableWriter;
