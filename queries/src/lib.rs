//! SQL and xperf-style reports over an xparq lake, with Apache DataFusion.
//!
//! The calls block, and run the query on threads of their own.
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
mod columns;
mod compare;
mod error;
mod join_check;
mod lake;
mod lake_table;
mod local_files;
mod ordinals;
mod paired_time;
mod ready_overlaps;
mod report;
mod rows;
mod selection;
mod session;
mod spill_pool;
mod sql_text;
mod trace;
mod tree_limit;
mod views;

/// Each .sql file's name and text.
mod sql_files {
    include!(concat!(env!("OUT_DIR"), "/sql_files.rs"));
}

#[cfg(feature = "cluster")]
pub use cluster::{run_executor, run_scheduler};
pub use compare::{Change, CompareOptions, Comparison, Verdict};
/// The release of Arrow in which rows come.
pub use datafusion::arrow;
pub use error::Error;
pub use lake::{Lake, LakeOptions};
pub use report::{BoundReport, Moment, Report, ReportOptions};
pub use rows::Rows;
pub use trace::Trace;
pub use views::{View, views};
