//! xparq's SQL functions. Most are files in `sql/functions`, whose text replaces each call before planning. Those
//! that SQL cannot express, or only slowly, are Rust.

mod definition;
mod expansion;
mod paired_time;
mod ready_overlaps;
mod times;
mod tree_limit;

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::FunctionRegistry;

use self::definition::SQL_FUNCTIONS;
pub use self::expansion::{TableCall, expand_functions};
use crate::table_functions::TABLE_FUNCTIONS;

/// A function as the manual shows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionSummary {
    pub name: &'static str,
    pub arguments: String,
    /// Whether it returns a table, and so is written after FROM.
    pub is_table: bool,
    pub meaning: String,
}

/// The name, arguments and meaning of each function that is Rust and gives a value.
#[rustfmt::skip]
const IN_RUST: &[(&str, &str, &str)] = &[
    ("bucket_of", "ts_ns, width_ns, origin_ns", "The start of the bucket that holds a time. Buckets are width_ns long, and one starts at origin_ns."),
    ("buckets", "start_ns, end_ns, width_ns, origin_ns", "The starts of the buckets that an interval has time in, as a list. An empty interval has the bucket of its start."),
    ("has_events", "trace_id, 'name'", "Whether the trace recorded these events, by the name that a report's @needs uses, such as 'switches' or 'disk'."),
    ("has_precise_cpu_time", "trace_id", "Whether the trace's CPU time is by context switches. It is unless it has none, or has samples and was filtered so that over a tenth of its runs have no end."),
    ("kept_path", "root, weight, limit, text, ...", "A window function like kept_steps, for texts with chr(0) between their steps. It gives the kept steps as a list."),
    ("kept_steps", "steps, root, weight, limit", "A window function: how many of a path's first steps are among the heaviest nodes of its partition's tree."),
    ("overlap_ns", "start_ns, end_ns, from_ns, until_ns", "The time that two intervals share. A NULL from_ns or until_ns leaves that side open."),
    ("paired_time", "ts_ns, is_start, is_stop, pid, tid", "A window function over rows in time order: for each start the time of its stop, and for each stop that of its start."),
    ("ready_overlaps", "switches, from_ns, until_ns", "For one CPU's switches, each [ts_ns, ready_ts_ns, thread_key, old_thread_key]: each ready thread and holder of the CPU, with the count, sum and maximum of their overlaps."),
];

/// Returns every function that xparq adds to SQL, sorted by name.
pub fn functions() -> Vec<FunctionSummary> {
    let in_rust = IN_RUST.iter().map(|&(name, arguments, meaning)| FunctionSummary {
        name,
        arguments: arguments.to_owned(),
        is_table: false,
        meaning: meaning.to_owned(),
    });
    let computed = TABLE_FUNCTIONS.iter().map(|function| FunctionSummary {
        name: function.name,
        arguments: function.arguments.join(", "),
        is_table: true,
        meaning: function.meaning.to_owned(),
    });
    let in_sql = SQL_FUNCTIONS.iter().map(|function| FunctionSummary {
        name: function.name,
        arguments: function.arguments.join(", "),
        is_table: function.is_table(),
        meaning: function.meaning.clone(),
    });
    let mut all: Vec<FunctionSummary> = in_rust.chain(computed).chain(in_sql).collect();
    all.sort_by_key(|function| function.name);
    all
}

/// Registers the functions that DataFusion runs.
pub fn add_functions(registry: &mut dyn FunctionRegistry) -> Result<()> {
    for function in times::time_functions().into_iter().chain([ready_overlaps::ready_overlaps()]) {
        registry.register_udf(Arc::new(function))?;
    }
    for function in tree_limit::tree_limits().into_iter().chain([paired_time::paired_time()]) {
        registry.register_udwf(Arc::new(function))?;
    }
    Ok(())
}
