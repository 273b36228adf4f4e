//! Reports. Each is a .sql file: `description` parses its header, `request` checks the options against that,
//! `variables` gives the values of its `$names`, and `outer_query` orders and limits its rows. `binding` runs these
//! steps and collects the warnings.

mod binding;
mod catalog;
mod checks;
mod description;
mod dimensions;
mod manual;
mod metric;
mod options;
mod outer_query;
mod ranges;
mod request;
mod running;
mod scope;
mod stored_rows;
mod subjects;
mod substitution;
mod summary;
mod variables;

pub use catalog::Report;
pub(crate) use checks::unresolved_pct;
pub use description::{Layout, OptionType, ReportOption};
pub(crate) use metric::{Metric, TOTAL};
pub use options::{Moment, ReportOptions};
pub use running::BoundReport;
