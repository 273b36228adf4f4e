//! Reads what the walk needs of one stretch of a trace.

use std::ops::Range;

use datafusion::arrow::array::Array;
use foldhash::HashMap;

use super::walk::{Switch, Switches};
use crate::Lake;
use crate::columns::{integers, texts};
use crate::error::Result;

/// An I/O that completes this close to a wake-up of its thread is what ended the wait.
const MAX_COMPLETION_GAP_NS: i64 = 2_000_000;
const SYSTEM_PID: i64 = 4;

/// Calls `each` with the integer `columns` and the text `text` of every row.
fn each_row<const N: usize>(
    lake: &Lake,
    query: &str,
    (columns, text): ([&str; N], Option<&str>),
    mut each: impl FnMut([Option<i64>; N], Option<&str>) -> Option<()>,
) -> Result<()> {
    for batch in lake.query(query)? {
        let batch = batch?;
        let numbers: Vec<_> = columns.iter().map(|name| integers(&batch, name)).collect::<Result<_>>()?;
        let text = text.map(|name| texts(&batch, name)).transpose()?;
        for row in 0..batch.num_rows() {
            let values =
                std::array::from_fn(|column| numbers[column].is_valid(row).then(|| numbers[column].value(row)));
            each(values, text.as_ref().filter(|text| text.is_valid(row)).map(|text| text.value(row)));
        }
    }
    Ok(())
}

/// A disk I/O or a hard fault that has a file.
struct Completion {
    start_ns: i64,
    end_ns: i64,
    is_fault: bool,
    file: usize,
}

/// The file of the I/O or fault that ended the wait before `switch`. `completions` are its thread's, by their ends.
fn ending_file(completions: &[Completion], switch: &Switch) -> Option<usize> {
    let left_ns = switch
        .left_ns
        .filter(|_| !switch.reason.as_deref().is_some_and(|reason| reason.ends_with("DelayExecution")))?;
    let woken_ns = switch.ready_ns.unwrap_or(switch.ts_ns);
    // A fault is logged once its thread runs again, so it spans the whole wait.
    let later = &completions[completions.partition_point(|found| found.end_ns < woken_ns)..];
    let fault = later.iter().take(8).find(|found| found.is_fault && found.start_ns <= left_ns);
    let near_ns =
        (woken_ns - MAX_COMPLETION_GAP_NS).max(left_ns)..=(woken_ns + MAX_COMPLETION_GAP_NS).min(switch.ts_ns);
    let near = completions[completions.partition_point(|found| found.end_ns < *near_ns.start())..].iter();
    let ios = near.take_while(|found| near_ns.contains(&found.end_ns)).filter(|found| !found.is_fault);
    fault.or(ios.min_by_key(|found| (found.end_ns > woken_ns, found.end_ns.abs_diff(woken_ns)))).map(|found| found.file)
}

/// Every switch whose wait or run touches `window`. The files that end waits are numbered in `files`.
pub fn switches(lake: &Lake, id: &str, window: &Range<i64>, files: &mut HashMap<String, usize>) -> Result<Switches> {
    let Range { start: from_ns, end: until_ns } = window;
    let mut completions: HashMap<i64, Vec<Completion>> = HashMap::default();
    let overlapping = format!("trace_id = {id} AND path IS NOT NULL AND start_ns <= {until_ns} AND ts_ns >= {from_ns}");
    let query = format!(
        "SELECT thread_key, start_ns, ts_ns, false AS is_fault, path FROM diskio WHERE {overlapping}
        UNION ALL SELECT thread_key, start_ns, ts_ns, true, path FROM hardfaults WHERE {overlapping} ORDER BY ts_ns, path"
    );
    each_row(
        lake,
        &query,
        (["thread_key", "start_ns", "ts_ns", "is_fault"], Some("path")),
        |[thread, start_ns, end_ns, is_fault], path| {
            let next = files.len() + 1;
            let file = *files.entry(path?.to_owned()).or_insert(next);
            let completion = Completion { start_ns: start_ns?, end_ns: end_ns?, is_fault: is_fault == Some(1), file };
            completions.entry(thread?).or_default().push(completion);
            Some(())
        },
    )?;

    let shared = "last_switch_out_ns, ready_ts_ns, readying_thread_key, readied_by_dpc, ready_stack_id, wait_reason";
    let query = format!(
        "SELECT thread_key, ts_ns, run_ns, false AS is_open, stack_id, readying_pid, {shared} FROM cswitch
        WHERE trace_id = {id} AND tid <> 0 AND coalesce(last_switch_out_ns <= {until_ns}, true) AND coalesce(ts_ns + run_ns >= {from_ns}, true)
        UNION ALL
        SELECT o.thread_key, t.end_ns, 0, true, NULL, waker.pid, {shared} FROM open_waits o JOIN traces t ON t.trace_id = o.trace_id
        LEFT JOIN threads waker ON waker.trace_id = o.trace_id AND waker.thread_key = readying_thread_key
        WHERE o.trace_id = {id}"
    );
    let columns = [
        "thread_key",
        "ts_ns",
        "run_ns",
        "is_open",
        "stack_id",
        "readying_pid",
        "last_switch_out_ns",
        "ready_ts_ns",
        "readying_thread_key",
        "readied_by_dpc",
        "ready_stack_id",
    ];
    let mut by_thread = Switches::default();
    each_row(lake, &query, (columns, Some("wait_reason")), |values, reason| {
        let [thread, ts_ns, run_ns, is_open, stack, waker_pid, left_ns, ready_ns, waker, by_dpc, ready_stack] = values;
        // The idle thread wakes others only from an interrupt, whatever the flag says.
        let by_dpc = by_dpc.map(|flag| flag != 0 || waker_pid == Some(0));
        let waker = waker.filter(|_| by_dpc == Some(false));
        let (is_open, reason) = (is_open == Some(1), reason.map(Box::from));
        let mut switch = Switch {
            ts_ns: ts_ns?,
            run_ns,
            left_ns,
            ready_ns,
            is_open,
            waker,
            follows_waker: true,
            by_dpc,
            stack,
            ready_stack,
            reason,
            file: None,
        };
        // Drivers complete some I/Os on System's worker threads. Any other waker has its own reasons.
        if (waker.is_none() || waker_pid == Some(SYSTEM_PID)) && (ready_ns.is_some() || !is_open) && ready_ns != left_ns
        {
            switch.file = completions.get(&thread?).and_then(|completions| ending_file(completions, &switch));
            switch.follows_waker = switch.file.is_none();
        }
        by_thread.entry(thread?).or_default().push(switch);
        Some(())
    })?;
    by_thread
        .values_mut()
        .for_each(|switches| switches.sort_by_key(|switch| (switch.ts_ns, switch.is_open, switch.left_ns)));
    Ok(by_thread)
}

/// A sample's time, frame and stack.
pub type Sample = (i64, Option<i64>, Option<i64>);

/// The samples of `threads` in `window`: by thread key, in time order.
pub fn samples(lake: &Lake, id: &str, window: &Range<i64>, threads: &[i64]) -> Result<HashMap<i64, Vec<Sample>>> {
    let mut by_thread: HashMap<i64, Vec<Sample>> = threads.iter().map(|&thread| (thread, Vec::new())).collect();
    let query = format!(
        "SELECT thread_key, ts_ns, frame_id, stack_id FROM samples WHERE trace_id = {id} AND ts_ns >= {} AND ts_ns < {}",
        window.start, window.end
    );
    each_row(
        lake,
        &query,
        (["thread_key", "ts_ns", "frame_id", "stack_id"], None),
        |[thread, ts_ns, frame, stack], _| {
            by_thread.get_mut(&thread?)?.push((ts_ns?, frame, stack));
            Some(())
        },
    )?;
    by_thread.values_mut().for_each(|samples| samples.sort_unstable());
    Ok(by_thread)
}
