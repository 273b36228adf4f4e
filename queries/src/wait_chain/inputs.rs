//! Reads the switches, I/O completions and samples that the walk needs from one time window of a trace.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use xparq_lake::{ColumnReader, Row};

use super::walk::{SwitchIn, Switches};
use crate::error::Result;
use crate::query_source::QuerySource;

/// An I/O that completes this close to a wake-up of its thread is what ended the wait.
const MAX_COMPLETION_GAP_NS: i64 = 2_000_000;
const SYSTEM_PID: i32 = 4;

/// Numbers the files whose I/O ends waits.
#[derive(Default)]
pub struct FileNumbers(HashMap<String, u32>);

impl FileNumbers {
    pub fn into_paths(self) -> Vec<String> {
        let mut numbered: Vec<(String, u32)> = self.0.into_iter().collect();
        numbered.sort_by_key(|(_, number)| *number);
        numbered.into_iter().map(|(path, _)| path).collect()
    }
}

/// A disk I/O or a hard fault that has a file.
struct Completion {
    start_ns: i64,
    end_ns: i64,
    is_fault: bool,
    file: u32,
}

/// Returns the file of the I/O or hard fault that ended the wait before `switch`. Returns `None` if none did, or if the
/// wait is a sleep or has no known start. `completions` are those of the thread, sorted by end time.
fn ending_file(completions: &[Completion], switch: &SwitchIn) -> Option<u32> {
    let switch_out_ns = switch
        .switch_out_ns
        .filter(|_| !switch.reason.as_deref().is_some_and(|reason| reason.ends_with("DelayExecution")))?;
    let woken_ns = switch.ready_ns.unwrap_or(switch.ts_ns);
    // A fault is logged once its thread runs again, so it spans the whole wait.
    let later = &completions[completions.partition_point(|found| found.end_ns < woken_ns)..];
    let fault = later.iter().take(8).find(|found| found.is_fault && found.start_ns <= switch_out_ns);
    let near_ns =
        (woken_ns - MAX_COMPLETION_GAP_NS).max(switch_out_ns)..=(woken_ns + MAX_COMPLETION_GAP_NS).min(switch.ts_ns);
    let near = completions[completions.partition_point(|found| found.end_ns < *near_ns.start())..].iter();
    let ios = near.take_while(|found| near_ns.contains(&found.end_ns)).filter(|found| !found.is_fault);
    fault.or(ios.min_by_key(|found| (found.end_ns > woken_ns, found.end_ns.abs_diff(woken_ns)))).map(|found| found.file)
}

/// Returns each thread's I/Os and hard faults that touch `window`, sorted by end time.
fn completions(
    source: &dyn QuerySource,
    id: &str,
    window: &Range<i64>,
    files: &mut FileNumbers,
) -> Result<HashMap<i32, Vec<Completion>>> {
    let Range { start: from_ns, end: until_ns } = window;
    let overlapping = format!(
        "trace_id = {id} AND path IS NOT NULL AND thread_key IS NOT NULL AND start_ns <= {until_ns} AND ts_ns >= {from_ns}"
    );
    let query = format!(
        "SELECT thread_key, start_ns, ts_ns, false AS is_fault, path FROM diskio WHERE {overlapping}
        UNION ALL SELECT thread_key, start_ns, ts_ns, true, path FROM hardfaults WHERE {overlapping} ORDER BY ts_ns, path"
    );
    let mut by_thread: HashMap<i32, Vec<Completion>> = HashMap::default();
    for row in Row::all_of(source.stream(&query)?) {
        let row = row?;
        let next = files.0.len() as u32;
        let file = *files.0.entry(row.get("path")?).or_insert(next);
        let completion = Completion {
            start_ns: row.int("start_ns")?,
            end_ns: row.int("ts_ns")?,
            is_fault: row.get("is_fault")?,
            file,
        };
        by_thread.entry(row.get("thread_key")?).or_default().push(completion);
    }
    Ok(by_thread)
}

/// Every switch whose wait or run touches `window`, in the trace whose quoted id is `id`.
pub fn switches(source: &dyn QuerySource, id: &str, window: &Range<i64>, files: &mut FileNumbers) -> Result<Switches> {
    let Range { start: from_ns, end: until_ns } = window;
    let completions = completions(source, id, window, files)?;
    let shared = "last_switch_out_ns, ready_ts_ns, readying_thread_key, readied_by_dpc, ready_stack_id, wait_reason";
    let ended = source.stream(&format!(
        "SELECT thread_key, ts_ns, run_ns, false AS is_open, stack_id, readying_pid, {shared} FROM cswitch
        WHERE trace_id = {id} AND tid <> 0 AND thread_key IS NOT NULL
          AND (last_switch_out_ns <= {until_ns} OR last_switch_out_ns IS NULL) AND coalesce(ts_ns + run_ns >= {from_ns}, true)"
    ))?;
    let open = source.collect_once(&format!(
        "SELECT o.thread_key, t.end_ns AS ts_ns, 0 AS run_ns, true AS is_open, NULL AS stack_id, waker.pid AS readying_pid, {shared}
        FROM open_waits o JOIN traces t ON t.trace_id = o.trace_id
        LEFT JOIN threads waker ON waker.trace_id = o.trace_id AND waker.thread_key = readying_thread_key
        WHERE o.trace_id = {id}"
    ))?;
    let mut by_thread = Switches::default();
    let mut reasons: HashMap<String, Rc<String>> = HashMap::default();
    for batch in ended.chain(open.into_iter().map(Ok)) {
        let batch = batch?;
        let column = |name| ColumnReader::of(&batch, name);
        let threads = column("thread_key")?;
        let times = column("ts_ns")?;
        let runs = column("run_ns")?;
        let are_open = column("is_open")?;
        let switch_outs = column("last_switch_out_ns")?;
        let ready_times = column("ready_ts_ns")?;
        let wait_reasons = column("wait_reason")?;
        let wakers = column("readying_thread_key")?;
        let waker_pids = column("readying_pid")?;
        let by_dpcs = column("readied_by_dpc")?;
        let stacks = column("stack_id")?;
        let ready_stacks = column("ready_stack_id")?;
        for row in 0..batch.num_rows() {
            let waker_pid: Option<i32> = waker_pids.get(row)?;
            // The idle thread wakes others only from an interrupt, whatever the flag says.
            let by_dpc = by_dpcs.get::<Option<bool>>(row)?.map(|flag| flag || waker_pid == Some(0));
            let reason = wait_reasons.get::<Option<&str>>(row)?.map(|reason| {
                reasons
                    .get(reason)
                    .cloned()
                    .unwrap_or_else(|| reasons.entry(reason.to_owned()).or_insert(Rc::new(reason.to_owned())).clone())
            });
            let mut switch = SwitchIn {
                ts_ns: times.get(row)?,
                run_ns: runs.get(row)?,
                switch_out_ns: switch_outs.get(row)?,
                ready_ns: ready_times.get(row)?,
                is_open: are_open.get(row)?,
                waker: wakers.get::<Option<i32>>(row)?.filter(|_| by_dpc == Some(false)),
                follows_waker: true,
                by_dpc,
                stack: stacks.get(row)?,
                ready_stack: ready_stacks.get(row)?,
                reason,
                file: None,
            };
            let thread: i32 = threads.get(row)?;
            // Drivers complete some I/Os on System's worker threads. A wake-up by any other thread is not an I/O
            // completion.
            let may_complete_io = switch.waker.is_none() || waker_pid == Some(SYSTEM_PID);
            if may_complete_io
                && (switch.ready_ns.is_some() || !switch.is_open)
                && switch.ready_ns != switch.switch_out_ns
            {
                switch.file = completions.get(&thread).and_then(|completions| ending_file(completions, &switch));
                switch.follows_waker = switch.file.is_none();
            }
            by_thread.entry(thread).or_default().push(switch);
        }
    }
    for switches in by_thread.values_mut() {
        switches.sort_by_key(|switch| (switch.ts_ns, switch.is_open, switch.switch_out_ns));
    }
    Ok(by_thread)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct ChainSample {
    pub ts_ns: i64,
    pub frame: Option<i32>,
    pub stack: Option<i32>,
}

/// Each thread's samples in time order, keyed by thread key.
pub type SamplesByThread = HashMap<i32, Vec<ChainSample>>;

/// The samples of `threads` in `window`.
pub fn samples(
    source: &dyn QuerySource,
    id: &str,
    window: &Range<i64>,
    threads: impl Iterator<Item = i32>,
) -> Result<SamplesByThread> {
    let mut by_thread: SamplesByThread = threads.map(|thread| (thread, Vec::new())).collect();
    let query = format!(
        "SELECT thread_key, ts_ns, frame_id, stack_id FROM samples WHERE trace_id = {id} AND ts_ns >= {} AND ts_ns < {}",
        window.start, window.end
    );
    for batch in source.stream(&query)? {
        let batch = batch?;
        let column = |name| ColumnReader::of(&batch, name);
        let threads = column("thread_key")?;
        let times = column("ts_ns")?;
        let frames = column("frame_id")?;
        let stacks = column("stack_id")?;
        for row in 0..batch.num_rows() {
            if let Some(samples) = threads.get::<Option<i32>>(row)?.and_then(|thread| by_thread.get_mut(&thread)) {
                samples.push(ChainSample { ts_ns: times.get(row)?, frame: frames.get(row)?, stack: stacks.get(row)? });
            }
        }
    }
    by_thread.values_mut().for_each(|samples| samples.sort_unstable());
    Ok(by_thread)
}
