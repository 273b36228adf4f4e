//! The table function `wait_chains`, which finds the critical path of each given wait. In SQL each link of a chain
//! would take another pass over all switches; here they are read once for each wait.

mod inputs;
mod merge;
mod table;
mod walk;

use xparq_lake::Row;

use self::inputs::FileNumbers;
use self::merge::merge;
use self::walk::{Segment, ThreadInterval, walk};
use crate::computed_table::ComputedTable;
use crate::error::Result;
use crate::query_source::{InputTable, QuerySource};
use crate::sql_text::quote;

/// Returns the segments of each wait's chain. `options` has `max_single`.
pub fn wait_chains(waits: InputTable, options: &Row, source: &dyn QuerySource) -> Result<ComputedTable> {
    let max_single = options.optional("max_single")?.unwrap_or(usize::MAX);
    let mut batches = Vec::new();
    let mut segment_count = 0;
    for wait in Row::all_of(waits.batches) {
        let wait = wait?;
        let trace_id = wait.text("trace_id")?;
        // The walk starts at the wait's true end even if `until_ns` is earlier, because only there is the waker known
        // to be running.
        let window = wait.int("start_ns")?..wait.int("end_ns")?;
        let until_ns = wait.optional("until_ns")?.unwrap_or(i64::MAX);
        let mut files = FileNumbers::default();
        let switches = inputs::switches(source, &quote(trace_id), &window, &mut files)?;
        let whole = ThreadInterval {
            thread: wait.get("thread_key")?,
            from_ns: window.start,
            until_ns: window.end,
            level: 0,
            stack: None,
        };
        let mut chain = walk(&switches, whole);
        chain.retain_mut(|Segment { interval, .. }| {
            interval.until_ns = interval.until_ns.min(until_ns);
            interval.from_ns < interval.until_ns
        });
        let running = chain.iter().filter(|segment| segment.state.may_run()).map(|segment| segment.interval.thread);
        let samples = inputs::samples(source, &quote(trace_id), &window, running)?;
        batches.extend(table::batches(
            trace_id,
            segment_count,
            merge(&chain, max_single, &samples),
            &files.into_paths(),
        )?);
        segment_count += chain.len();
    }
    Ok(ComputedTable::new(table::schema(), batches))
}
