//! SQL and xperf-style reports over an xparq lake, with Apache DataFusion.
//!
//! A [`Lake`] offers the chosen traces' files as tables. A [`Report`] is a `.sql` file whose header declares its
//! options; binding it fills in its `$variables` and gives one query. The calls block, and run the query on
//! threads of their own. New programs should use `xparq-engine`, which builds on this crate.
//!
//! ```no_run
//! use xparq_queries::{Lake, LakeOptions, Report, ReportOptions};
//!
//! let lake = Lake::open("lake".as_ref(), &LakeOptions::default())?;
//! let query = Report::named("weight")?.bind(&lake, &ReportOptions::default())?;
//! for batch in lake.query_report(&query)? {
//!     println!("{} rows", batch?.num_rows());
//! }
//! # Ok::<(), xparq_queries::Error>(())
//! ```

#[cfg(feature = "cluster")]
mod cluster;
mod compare;
mod computed_table;
mod constant_columns;
mod error;
mod functions;
mod header;
mod interval_join;
mod join_check;
mod lake;
mod lake_table;
mod local_files;
mod needs;
mod ordinals;
mod planner;
mod query;
mod query_source;
mod report;
mod rows;
mod session;
mod spill_pool;
mod sql_files;
mod sql_text;
mod stack_sums;
mod table_functions;
mod trace;
mod views;
mod wait_chain;
mod workers;

#[cfg(feature = "cluster")]
pub use cluster::{run_executor, run_scheduler};
pub use compare::{Change, CompareOptions, Comparison, Verdict};
/// The version of Arrow that query results use.
pub use datafusion::arrow;
pub use error::Error;
pub use lake::{Lake, LakeOptions};
pub use report::{BoundReport, Moment, Report, ReportOptions};
pub use rows::Rows;
pub use trace::Trace;
pub use views::{View, views};
pub use xparq_lake::{Cancellation, ErrorKind, Message, Selection, Warning, WarningKind};

// These serve xparq-engine, and can change with any release.
#[doc(hidden)]
pub use functions::{FunctionSummary, functions};
#[doc(hidden)]
pub use report::{Layout, OptionType, ReportOption};
#[doc(hidden)]
pub use sql_text::{StatementEnd, quote, statement_end};
