//! Detects that a circular log wrapped. Whole buffers are overwritten, so each CPU's events then start at a
//! different time.

use std::collections::BTreeMap;

use xparq_etl::{Family, RecordKind, hooks};

use crate::catalog::Catalog;
use crate::catalog::logging::Logging;
use crate::diagnostics::{DiagnosticCounts, DiagnosticKind};
use crate::findings::Findings;
use crate::findings::counts::Tally;
use crate::findings::edges::Edges;
use crate::index::Buffer;
use crate::recording::Recording;

type CountsByKind = BTreeMap<RecordKind, Tally>;

#[derive(Clone, Copy)]
pub struct Wrap {
    /// The time from which every CPU's events are kept.
    pub complete_from_ns: i64,
    /// Whether the wrap was inferred from the events, not from sequence numbers. A filtered trace can look the
    /// same.
    is_inferred: bool,
}

impl Wrap {
    /// Returns `None` if the log did not wrap, or has no kernel events to lose.
    pub fn find(
        recording: &Recording,
        buffers: &[Buffer],
        findings: &Findings,
        counts: &CountsByKind,
        catalog: &Catalog,
    ) -> Option<Self> {
        findings.observations.active_ns?;
        let stated = complete_from_ns(recording, buffers);
        let complete_from_ns =
            stated.or_else(|| late_start_ns(recording, buffers, &findings.edges, counts, catalog))?;
        Some(Self { complete_from_ns, is_inferred: stated.is_none() })
    }

    /// Warns of the wrap. Call it after decoding, which counts the switch chain breaks that distinguish a filtered
    /// trace from a wrapped one.
    pub fn warn(self, counts: &CountsByKind, diagnostics: &mut DiagnosticCounts) {
        let is_filtered = xparq_lake::is_filtered(
            diagnostics.count(DiagnosticKind::SwitchChainBreak),
            records(counts, hooks::SWITCH),
        );
        if !(self.is_inferred && is_filtered) {
            diagnostics.add_measure(DiagnosticKind::Wrapped, (self.complete_from_ns + 999_999).div_euclid(1_000_000));
        }
    }
}

fn records(counts: &CountsByKind, hook: u16) -> u64 {
    counts
        .iter()
        .filter(|(kind, _)| kind.family == Family::Kernel && kind.number == hook)
        .map(|(_, tally)| tally.count)
        .sum()
}

/// Returns the time from which every CPU's events are kept, or `None` if the sequence numbers show no wrap.
fn complete_from_ns(recording: &Recording, buffers: &[Buffer]) -> Option<i64> {
    let in_rings =
        buffers.iter().filter(|buffer| buffer.offset > 0 && recording.files[buffer.file].etl.header.is_ring());
    let mut oldest_by_cpu = BTreeMap::new();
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

/// Infers a wrap from the events, because a merge renumbers a circular log's buffers and drops its mode. Returns
/// the time from which every CPU has events, or `None` if no CPU seems to lack its early events.
fn late_start_ns(
    recording: &Recording,
    buffers: &[Buffer],
    edges: &Edges,
    counts: &CountsByKind,
    catalog: &Catalog,
) -> Option<i64> {
    let Logging { begin_ns, end_ns, .. } = catalog.logging;
    // The start rundown is the first thing that a ring overwrites.
    let may_be_ring = records(counts, hooks::PROCESS_DC_START) == 0
        && recording.files.iter().any(|file| file.etl.header.is_relogged());
    let lacks_events = |cpu: u16, first_ns: i64, was_busy: bool| {
        let late_ns = first_ns - begin_ns;
        // A thread that had been running since logging began would have been sampled.
        let lacks_samples = catalog
            .sampling
            .first_interval_ns
            .is_some_and(|interval_ns| was_busy && late_ns > (20 * interval_ns).max((end_ns - begin_ns) / 100));
        // A CPU that logs little never fills a buffer and so never loses one, however late its first event is.
        let fills_buffers =
            || buffers.iter().filter(|buffer| buffer.offset > 0 && buffer.header.cpu == cpu).nth(1).is_some();
        lacks_samples || (may_be_ring && late_ns > (end_ns - begin_ns) / 10 && fills_buffers())
    };
    let starts = (0..catalog.cpu_count as u16).filter_map(|cpu| Some((cpu, edges.cpu_start(cpu)?)));
    let late = starts.filter(|&(cpu, (first_ns, was_busy))| lacks_events(cpu, first_ns, was_busy));
    late.map(|(_, (first_ns, _))| first_ns).max()
}
