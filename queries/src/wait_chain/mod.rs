//! The table function `wait_chains`: the critical path of each of some waits. In SQL each link would be another pass
//! over all switches; here the switches are read once.

mod inputs;
mod table;
mod walk;

use datafusion::arrow::array::RecordBatch;
use xparq_lake::Row;

pub use self::inputs::ChainSource;
use self::inputs::FileNumbers;
pub use self::table::schema;
use self::walk::{Segment, Stretch, walk};
use crate::error::Result;
use crate::sql_text::quote;

/// Each row of `waits` has `trace_id`, `thread_key`, `start_ns`, `end_ns` and `until_ns`.
pub fn wait_chains(waits: &[Row], source: &dyn ChainSource) -> Result<Vec<RecordBatch>> {
    let mut batches = Vec::new();
    let mut segment_count = 0;
    for wait in waits {
        let trace_id = wait.text("trace_id")?;
        // The walk starts at the wait's true end even if it is cut earlier: only there is the waker known to run.
        let window = wait.int("start_ns")?..wait.int("end_ns")?;
        let until_ns = wait.optional("until_ns")?.unwrap_or(i64::MAX);
        let mut files = FileNumbers::default();
        let switches = inputs::switches(source, &quote(trace_id), &window, &mut files)?;
        let whole = Stretch {
            thread: wait.get("thread_key")?,
            from_ns: window.start,
            until_ns: window.end,
            level: 0,
            stack: None,
        };
        let mut chain = walk(&switches, whole);
        chain.retain_mut(|Segment { stretch, .. }| {
            stretch.until_ns = stretch.until_ns.min(until_ns);
            stretch.from_ns < stretch.until_ns
        });
        let running = chain.iter().filter(|segment| segment.state.may_run()).map(|segment| segment.stretch.thread);
        let samples = inputs::samples(source, &quote(trace_id), &window, running)?;
        batches.extend(table::batches(trace_id, segment_count, &chain, &files.into_paths(), &samples)?);
        segment_count += chain.len();
    }
    Ok(batches)
}
