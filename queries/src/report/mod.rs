//! Reports. Each is a .sql file: `description` parses its header, `binding` checks the options against that and
//! finds what to warn of, `variables` gives the values of its `$names`, and `frame` orders and limits its rows.

mod binding;
mod catalog;
mod checking;
mod checks;
mod description;
mod dimensions;
mod frame;
mod manual;
mod metric;
mod options;
mod ranges;
mod running;
mod scope;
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
