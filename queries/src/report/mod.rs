//! Reports: documented .sql templates, with their parameters bound here.

mod binding;
mod checking;
mod definition;
mod dimensions;
mod needs;
mod options;
mod ranges;
mod scope;
mod summary;
mod template;
mod unresolved;
mod wait_chain;

pub use binding::BoundReport;
pub use definition::Report;
pub(crate) use needs::names;
pub use options::{Moment, ReportOptions};
pub(crate) use unresolved::unresolved_pct;
