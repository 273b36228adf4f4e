//! Two groups of runs side by side, on the rows of `report metrics`.

mod breakage;
mod comparison;
mod measurements;
mod sides;
mod statistics;
mod types;

pub use types::{Change, CompareOptions, Comparison, Verdict};
