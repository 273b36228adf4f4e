//! From rows to Arrow columns to Parquet files in a lake.

mod bit_packing;
mod columns;
mod dictionary_builder;
mod encoder;
mod folder;
mod lake;
mod locks;
mod ownership;
mod pages;
mod staging;
mod stored;
mod table_writer;
mod upload;

pub use columns::{Columns, Texts, dictionary, small};
pub use encoder::Encoder;
pub use folder::TraceFolder;
pub use lake::Lake;
pub use staging::abandon;
pub use stored::{Source, StoredTrace};
pub use table_writer::TableWriter;
