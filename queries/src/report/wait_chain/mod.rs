//! The critical path of one wait in each trace, for `report wait-chain`. In SQL each link would be another
//! pass over all switches; here the switches are read once.

mod inputs;
mod walk;

use std::collections::BTreeMap;
use std::ops::Range;

use datafusion::arrow::array::Array;
use foldhash::HashMap;
use minijinja::Value;

use self::walk::{Segment, State, Stretch, walk};
use super::scope::{Member, Scope};
use super::{Report, ReportOptions};
use crate::Lake;
use crate::columns::{integers, numbers, texts};
use crate::error::{Error, Result};
use crate::sql_text::quote;

/// The wait to start from.
struct Wait {
    thread: i64,
    time_ns: Range<i64>,
    is_open: bool,
    /// Whose wait it is and when, for people.
    description: String,
}

/// By trace id.
fn chosen_waits(lake: &Lake, options: &ReportOptions) -> Result<HashMap<String, Wait>> {
    let options = ReportOptions { by: Vec::new(), limit: Some(1), omits_stacks: true, ..options.clone() };
    let mut waits = HashMap::default();
    for batch in lake.query_report(&Report::named("longest-waits")?.bind(lake, &options)?)? {
        let batch = batch?;
        let (threads, open) = (integers(&batch, "thread_key")?, integers(&batch, "is_open")?);
        let (starts, ends) = (numbers(&batch, "start_ms")?, numbers(&batch, "end_ms")?);
        let (processes, tids, kinds) =
            (texts(&batch, "process_name")?, integers(&batch, "tid")?, texts(&batch, "kind")?);
        for (row, id) in texts(&batch, "trace_id")?.iter().flatten().enumerate() {
            let [start_ns, end_ns] = [&starts, &ends].map(|ms| (ms.value(row) * 1e6).round() as i64);
            let description = format!(
                "the wait of {} thread {}, {:.3} ms from {:.3} ms ({})",
                if processes.is_valid(row) { processes.value(row) } else { "Unknown" },
                tids.value(row),
                (end_ns - start_ns) as f64 / 1e6,
                starts.value(row),
                kinds.value(row)
            );
            waits.insert(
                id.to_owned(),
                Wait {
                    thread: threads.value(row),
                    time_ns: start_ns..end_ns,
                    is_open: open.value(row) == 1,
                    description,
                },
            );
        }
    }
    Ok(waits)
}

/// The chains as the literals that wait-chain.sql reads, with a line for each row. A chain can have millions
/// of segments, and planning that many rows of VALUES would take far longer than the walk.
pub fn chains(
    lake: &Lake,
    scope: &Scope,
    options: &ReportOptions,
    warnings: &mut Vec<String>,
    subjects: &mut Vec<String>,
) -> Result<[(&'static str, Value); 3]> {
    let waits = chosen_waits(lake, options)?;
    let (mut segment_lines, mut sample_lines, mut files) = (Vec::new(), Vec::new(), HashMap::default());
    for (trace_number, Member { trace, from_ns, until_ns, .. }) in scope.members.iter().enumerate() {
        let Some(wait) = waits.get(&trace.id) else {
            warnings.push(format!("{}: no wait matches", trace.label));
            continue;
        };
        subjects.push(format!("{}: {}", trace.label, wait.description));
        if wait.is_open {
            warnings.push(format!(
                "{}: this wait is still open when the trace ends, so it has no stack; `report hangs` shows where the thread was last seen",
                trace.label
            ));
        }
        // The walk starts at the wait's true end even if the range ends earlier: only there is the waker known to run.
        let (id, window) = (quote(&trace.id), wait.time_ns.start.max(*from_ns)..wait.time_ns.end);
        let switches = inputs::switches(lake, &id, &window, &mut files)?;
        let whole = Stretch { thread: wait.thread, from_ns: window.start, until_ns: window.end, level: 0, stack: None };
        let mut chain = walk(&switches, whole);
        chain.retain_mut(|Segment { stretch, .. }| {
            stretch.until_ns = stretch.until_ns.min(*until_ns);
            stretch.from_ns < stretch.until_ns
        });
        // A thread that has no switch yet may have been running since the trace began.
        let may_run = |segment: &&Segment| matches!(segment.state, State::Running | State::Unknown);
        let running: Vec<i64> = chain.iter().filter(may_run).map(|segment| segment.stretch.thread).collect();
        let samples = inputs::samples(lake, &id, &window, &running)?;
        for segment in &chain {
            let number = segment_lines.len();
            segment_lines.push(segment.line(trace_number, number));
            if may_run(&segment) {
                sample_lines.extend(segment.sample_lines(number, &samples[&segment.stretch.thread]));
            }
        }
    }
    if segment_lines.is_empty() {
        return Err(Error::new(warnings.pop().unwrap_or_default()));
    }
    let by_number: BTreeMap<usize, String> = files.into_iter().map(|(path, number)| (number, quote(&path))).collect();
    let paths: Vec<String> = by_number.into_values().chain(["''".to_owned()]).collect();
    Ok([
        ("segment_lines", quote(&segment_lines.join("\n")).into()),
        ("sample_lines", quote(&sample_lines.join("\n")).into()),
        ("paths", format!("make_array({})", paths.join(", ")).into()),
    ])
}

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

impl Segment<'_> {
    /// The fields in the order in which wait-chain.sql reads them. What is unknown is empty.
    fn line(&self, trace_number: usize, number: usize) -> String {
        let Stretch { thread, from_ns, until_ns, level, stack } = self.stretch;
        let details = [
            or_empty(self.switch.and_then(|switch| switch.reason.as_deref())),
            or_empty(self.switch.and_then(|switch| switch.waker)),
            or_empty(self.switch.and_then(|switch| switch.by_dpc)),
            or_empty(stack),
            or_empty(self.switch.and_then(|switch| switch.ready_stack)),
            or_empty(self.switch.and_then(|switch| switch.file).filter(|_| self.state != State::Ready)),
        ];
        format!("{trace_number},{number},{from_ns},{until_ns},{:?},{level},{thread},{}", self.state, details.join(","))
    }

    /// How many of its thread's `samples` have each frame and stack in this segment.
    fn sample_lines(&self, number: usize, samples: &[inputs::Sample]) -> impl Iterator<Item = String> {
        let before = |ns: i64| samples.partition_point(|sample| sample.0 < ns);
        let mut counts: BTreeMap<_, usize> = BTreeMap::new();
        for &(_, frame, stack) in &samples[before(self.stretch.from_ns)..before(self.stretch.until_ns)] {
            *counts.entry((frame, stack)).or_default() += 1;
        }
        counts
            .into_iter()
            .map(move |((frame, stack), count)| format!("{number},{},{},{count}", or_empty(frame), or_empty(stack)))
    }
}
