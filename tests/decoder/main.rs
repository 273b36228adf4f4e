//! Tests of the decoder: a simulated trace goes in, and its Parquet files are read back. They need no DataFusion.

mod attribution;
mod division;
mod formats;
mod harness;
mod large_traces;
mod operations;
mod schedules;
mod scripts;
mod stacks;
