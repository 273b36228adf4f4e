//! Counts a trace's CPUs, and warns when that count or the trace's time range looks wrong. Every CPU percentage is
//! relative to their product, the capacity.

use foldhash::HashSet;
use xparq_etl::LogfileHeader;

use crate::catalog::logging::Logging;
use crate::diagnostics::{DiagnosticCounts, DiagnosticKind};
use crate::findings::Findings;
use crate::findings::edges::Edges;
use crate::index::Buffer;
use crate::recording::Recording;

/// The most CPUs that a buffer header can distinguish.
const MAX_CPUS: usize = 2048;

/// Returns the CPU count from the logfile header, or more if a buffer has a higher CPU number.
pub fn cpu_count(recording: &Recording, buffers: &[Buffer]) -> usize {
    let stated = recording.files.iter().map(|file| (file.etl.header.cpu_count as usize).min(MAX_CPUS));
    stated.chain(buffers.iter().map(|buffer| usize::from(buffer.header.cpu) + 1)).max().unwrap_or(1)
}

/// Warns if the time range or the CPU count is implausibly large, which a single corrupt field can cause.
pub fn warn_of_impossible_capacity(
    recording: &Recording,
    buffers: &[Buffer],
    logging: &Logging,
    diagnostics: &mut DiagnosticCounts,
) {
    const DAY_S: i64 = 86_400;
    let headers = || recording.files.iter().map(|file| &file.etl.header);
    let start = headers().map(|header| header.start_time).min();
    let end = headers().map(|header| header.end_time).max();
    let stated_ns = end.unwrap_or(0).saturating_sub(start.unwrap_or(0)).saturating_mul(100);
    let [stated_s, begin_s, end_s] = [stated_ns, logging.begin_ns, logging.end_ns].map(|ns| ns / 1_000_000_000);
    // The header gives no useful limit for an incomplete log, such as an in-memory ring with events from before the
    // file's start time, or if the clock was set back during the recording.
    let longest_s =
        if stated_s >= 0 && headers().all(|header| header.is_whole_log()) { 2 * stated_s + 3600 } else { 365 * DAY_S };
    // A corrupt timestamp usually causes a time inversion. If we saw one, or other damage, apply the stricter range
    // check too.
    let is_suspect = [
        DiagnosticKind::TimeInversion,
        DiagnosticKind::DamagedBuffer,
        DiagnosticKind::DamagedBytes,
        DiagnosticKind::MalformedRecord,
    ]
    .into_iter()
    .any(|sign| diagnostics.has(sign));
    let stated_end_ns = headers().all(|header| header.was_closed()).then_some(stated_ns);
    if end_s > longest_s
        || begin_s < -30 * DAY_S
        || (is_suspect && exceeds_buffer_times(logging, buffers, stated_end_ns))
    {
        diagnostics.add_measure(DiagnosticKind::TimeOutOfRange, (logging.end_ns - logging.begin_ns) / 1_000_000);
    }
    if headers().any(|header| header.cpu_count as usize > MAX_CPUS) {
        diagnostics.add_measure(DiagnosticKind::TooManyCpus, MAX_CPUS as i64);
    }
}

/// Returns whether the logging range extends well beyond the header's times and the buffers' start times. The
/// earliest and the latest buffer are ignored, since either may hold the corrupt timestamp.
fn exceeds_buffer_times(logging: &Logging, buffers: &[Buffer], stated_end_ns: Option<i64>) -> bool {
    const MIN_TOLERANCE_NS: i64 = 100_000_000;
    let mut starts_ns: Vec<i64> = buffers.iter().filter_map(|buffer| buffer.first_ns).collect();
    starts_ns.sort_unstable();
    let first_ns = starts_ns.get(1).map_or(0, |&second| second.min(0));
    let last_ns = starts_ns.iter().rev().nth(1).copied().max(stated_end_ns).unwrap_or(0);
    let tolerance_ns = MIN_TOLERANCE_NS.max(last_ns.saturating_sub(first_ns) / 20);
    logging.begin_ns < first_ns - tolerance_ns || (stated_end_ns.is_some() && logging.end_ns - tolerance_ns > last_ns)
}

pub fn warn_of_shared_buffers(recording: &Recording, findings: &Findings, diagnostics: &mut DiagnosticCounts) {
    let mut active = findings.observations.active_files.iter().map(|&file| &recording.files[file].etl.header);
    diagnostics.add(DiagnosticKind::SharedBuffers, active.any(LogfileHeader::shares_buffers).into());
}

/// Warns if the file's end is missing and some CPUs' events therefore stop early or are absent. A quiet CPU takes a
/// long time to fill a buffer, so losing its last buffer can lose much of its time.
pub fn warn_of_uneven_end(
    recording: &Recording,
    buffers: &[Buffer],
    edges: &Edges,
    logging: &Logging,
    diagnostics: &mut DiagnosticCounts,
) {
    let lacks_end = [DiagnosticKind::Truncated, DiagnosticKind::DamagedArchive, DiagnosticKind::NeverClosed]
        .into_iter()
        .any(|cut| diagnostics.has(cut));
    let Some(end_ns) = edges.first_cpu_end_ns().filter(|_| lacks_end) else { return };
    if logging.end_ns - end_ns > (logging.end_ns - logging.begin_ns) / 100 {
        diagnostics.add_measure(DiagnosticKind::EndsUnevenly, end_ns.div_euclid(1_000_000));
    }
    if !recording.files.iter().all(|file| file.etl.header.shares_buffers()) {
        let logged = buffers.iter().filter(|buffer| buffer.offset > 0 && buffer.first_ns.is_some());
        let present: HashSet<u16> = logged.map(|buffer| buffer.header.cpu).collect();
        diagnostics.add(DiagnosticKind::MissingCpus, (cpu_count(recording, buffers) - present.len()) as u64);
    }
}
