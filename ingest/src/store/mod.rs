//! Turns rows into Arrow columns, and writes those to Parquet files.

mod bit_packing;
mod coded_column;
mod columns;
mod dictionary_builder;
mod encoder;
mod known_values;
mod levels;
mod pages;
#[cfg(test)]
mod round_trip_tests;
mod small_table;
mod table_writer;
mod type_check;

pub use columns::{Codes, Columns, dictionary, to_i32};
pub use encoder::Encoder;
pub use small_table::write_small_table;
pub use table_writer::TableWriter;
