//! Reports: documented .sql templates, with their parameters bound here.

mod binding;
mod definition;
mod dimensions;
mod needs;
mod options;
mod scope;
mod summary;
mod wait_chain;

pub use binding::BoundReport;
pub use definition::Report;
pub use options::{Moment, ReportOptions};
