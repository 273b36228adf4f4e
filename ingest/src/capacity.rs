//! Time and CPUs are the base of every percentage. This counts the CPUs, and says when either is in doubt.

use crate::catalog::logging::Logging;
use crate::diagnostics::{Trouble, Troubles};
use crate::index::Buffer;
use crate::recording::Recording;
use crate::survey::edges::Edges;

/// The most CPUs that a buffer's header can tell apart.
const MAX_CPUS: usize = 2048;

/// The header's count, unless buffers name more CPUs.
pub fn cpu_count(recording: &Recording, buffers: &[Buffer]) -> usize {
    let stated = recording.files.iter().map(|file| (file.header.cpu_count as usize).min(MAX_CPUS));
    stated.chain(buffers.iter().map(|buffer| usize::from(buffer.header.cpu) + 1)).max().unwrap_or(1)
}

/// One damaged field can inflate either.
pub fn warn_of_impossible_capacity(recording: &Recording, logging: &Logging, troubles: &mut Troubles) {
    const DAY_S: i64 = 86_400;
    let headers = || recording.files.iter().map(|file| &file.header);
    let (start, end) = (headers().map(|header| header.start_time).min(), headers().map(|header| header.end_time).max());
    let stated_s = end.unwrap_or(0).saturating_sub(start.unwrap_or(0)) / 10_000_000;
    // A ring in memory holds events from before its file's start, and a clock can be set back.
    let longest_s =
        if stated_s >= 0 && headers().all(|header| header.is_whole_log()) { 2 * stated_s + 3600 } else { 365 * DAY_S };
    let [begin_s, end_s] = [logging.begin_ns, logging.end_ns].map(|ns| ns / 1_000_000_000);
    if end_s > longest_s || begin_s < -30 * DAY_S {
        troubles.add(Trouble::FarTime, (end_s - begin_s).cast_unsigned());
    }
    if headers().any(|header| header.cpu_count as usize > MAX_CPUS) {
        troubles.add(Trouble::TooManyCpus, MAX_CPUS as u64);
    }
}

pub fn warn_of_uneven_cpus(recording: &Recording, buffers: &[Buffer], has_events: bool, troubles: &mut Troubles) {
    if has_events {
        troubles.add(Trouble::SharedBuffers, recording.header().shares_buffers().into());
        if let Some(complete_ns) = complete_from_ns(recording, buffers) {
            troubles.add(Trouble::Wrapped, (complete_ns.max(1) as u64).div_ceil(1_000_000));
        }
    }
}

/// A CPU's last buffers are written last, and those of a quiet CPU cover a long time.
pub fn warn_of_uneven_end(edges: &Edges, logging: &Logging, troubles: &mut Troubles) {
    let lacks_end =
        [Trouble::Truncated, Trouble::DamagedArchive, Trouble::NeverClosed].into_iter().any(|cut| troubles.has(cut));
    let is_early = |end_ns: &i64| lacks_end && logging.end_ns - end_ns > (logging.end_ns - logging.begin_ns) / 100;
    if let Some(end_ns) = edges.first_cpu_end_ns().filter(is_early) {
        troubles.add(Trouble::EndsUnevenly, (end_ns / 1_000_000).max(1) as u64);
    }
}

/// If a circular log wrapped: the time from which every CPU's events are kept.
fn complete_from_ns(recording: &Recording, buffers: &[Buffer]) -> Option<i64> {
    let in_rings = buffers.iter().filter(|buffer| buffer.offset > 0 && recording.files[buffer.file].header.is_ring());
    let mut oldest_by_cpu = std::collections::BTreeMap::new();
    for buffer in in_rings {
        let Some(first_ns) = buffer.first_ns else { continue };
        let this = (buffer.header.sequence, first_ns);
        oldest_by_cpu.entry(buffer.header.cpu).and_modify(|oldest| *oldest = this.min(*oldest)).or_insert(this);
    }
    // A log that has not wrapped still has the first buffer that it gave to each CPU.
    let lowest_sequence = oldest_by_cpu.values().map(|oldest| oldest.0).min()?;
    let has_wrapped = lowest_sequence > i64::from(recording.header().cpu_count) + 1;
    oldest_by_cpu.values().map(|oldest| oldest.1).max().filter(|_| has_wrapped)
}
