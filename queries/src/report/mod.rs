//! Reports: documented .sql templates, with their parameters bound here.

mod binding;
mod checking;
mod definition;
mod dimensions;
mod doubts;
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
pub(crate) use needs::{has_precise_cpu_time, names};
pub use options::{Moment, ReportOptions};
pub(crate) use unresolved::unresolved_pct;
