//! Compares two groups of runs, using the rows of `report metrics`.

mod breakage;
mod comparison;
mod measurements;
mod sides;
mod statistics;
mod types;

pub use types::{Change, CompareOptions, Comparison, Verdict};
