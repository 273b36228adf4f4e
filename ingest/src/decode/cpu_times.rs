//! Compares each process's CPU time from samples with its CPU time from context switches.

use xparq_schema::{CSWITCH, SAMPLES};

use super::surveyed::SurveyedTrace;
use crate::catalog::Catalog;
use crate::catalog::threads::Threads;
use crate::diagnostics::{DiagnosticCounts, DiagnosticKind};
use crate::ids::{Id, ThreadKey};

/// The two times are reported as different if the smaller is less than this percentage of the larger.
const MIN_AGREEMENT_PCT: i64 = 75;
/// A difference of fewer samples than this can be chance.
const MIN_SAMPLES_APART: i64 = 50;

/// Each process's CPU time in nanoseconds, from samples and from switches.
pub struct CpuTimes(Vec<[i64; 2]>);

impl CpuTimes {
    pub fn new(catalog: &Catalog) -> Self {
        Self(vec![[0; 2]; catalog.processes.all.len()])
    }

    pub fn add(
        &mut self,
        weights: impl Iterator<Item = (Option<ThreadKey>, i64)>,
        runs: impl Iterator<Item = (Option<ThreadKey>, i64)>,
        threads: &Threads,
    ) {
        let mut add = |side: usize, (thread, ns): (Option<ThreadKey>, i64)| {
            // Sleeping CPUs take no samples, so idle time is expected to differ.
            if let Some(process) = thread.filter(|&key| !threads.is_idle(key)).and_then(|key| threads.process(key)) {
                let total = &mut self.0[process.index()][side];
                *total = total.saturating_add(ns);
            }
        };
        weights.for_each(|weight| add(0, weight));
        runs.for_each(|run| add(1, run));
    }

    pub fn absorb(&mut self, other: &Self) {
        for (ours, theirs) in self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened()) {
            *ours = ours.saturating_add(*theirs);
        }
    }

    pub fn note_differences(&self, trace: SurveyedTrace, diagnostics: &mut DiagnosticCounts) {
        let SurveyedTrace { catalog, choice, findings, .. } = trace;
        let has_both = findings.edges.has_samples()
            && findings.edges.has_switches()
            && choice.keeps(&SAMPLES)
            && choice.keeps(&CSWITCH);
        // A wrapped circular log has its own warning, which already explains the difference.
        if !has_both || diagnostics.has(DiagnosticKind::Wrapped) {
            return;
        }
        let min_apart_ns = MIN_SAMPLES_APART * catalog.sampling.first_interval_ns.unwrap_or_default();
        let differs = |&&[sampled, precise]: &&[i64; 2]| {
            sampled.abs_diff(precise) >= min_apart_ns as u64
                && sampled.min(precise) < sampled.max(precise) / 100 * MIN_AGREEMENT_PCT
        };
        let differing: Vec<_> = catalog.processes.all.iter().zip(&self.0).filter(|(_, times)| differs(times)).collect();
        if let Some((process, [sampled, precise])) =
            differing.iter().max_by_key(|(_, [sampled, precise])| sampled.abs_diff(*precise))
        {
            let name = process.name().unwrap_or("Unknown");
            let (sampled_ms, precise_ms) = (sampled / 1_000_000, precise / 1_000_000);
            diagnostics.add(DiagnosticKind::CpuTimesDiffer, differing.len() as u64 - 1);
            diagnostics.add_with(
                DiagnosticKind::CpuTimesDiffer,
                format!("{name} ({}), {sampled_ms} ms by samples and {precise_ms} ms by switches", process.pid),
            );
        }
    }
}
