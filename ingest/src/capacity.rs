//! Time and CPUs are the base of every percentage. This counts the CPUs, and says when either is in doubt.

use foldhash::HashSet;
use xparq_etl::LogfileHeader;

use crate::catalog::logging::Logging;
use crate::diagnostics::{DiagnosticCounts, DiagnosticKind};
use crate::findings::Findings;
use crate::findings::edges::Edges;
use crate::index::Buffer;
use crate::recording::Recording;

/// The most CPUs that a buffer's header can tell apart.
const MAX_CPUS: usize = 2048;

/// The header's count, unless buffers name more CPUs.
pub fn cpu_count(recording: &Recording, buffers: &[Buffer]) -> usize {
    let stated = recording.files.iter().map(|file| (file.etl.header.cpu_count as usize).min(MAX_CPUS));
    stated.chain(buffers.iter().map(|buffer| usize::from(buffer.header.cpu) + 1)).max().unwrap_or(1)
}

/// One damaged field can inflate either.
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
    // A ring in memory holds events from before its file's start, and a clock can be set back.
    let longest_s =
        if stated_s >= 0 && headers().all(|header| header.is_whole_log()) { 2 * stated_s + 3600 } else { 365 * DAY_S };
    // One wrong time among right ones shows as an inversion, and then less leeway is due.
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

/// Whether the range reaches well past what the header or two buffers bear out.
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

/// A CPU's last buffers are written last, and those of a quiet CPU cover a long time.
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
