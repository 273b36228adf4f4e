//! The sampling interval over time, and the weight of a sample.

use std::sync::Arc;

use foldhash::HashMap;
use xparq_etl::hooks;
use xparq_etl::kernel::sample::IntervalRecord;

use crate::diagnostics::{DiagnosticCounts, DiagnosticKind};
use crate::findings::definitions::RecordTime;
use crate::findings::observations::Observations;

const WINDOWS_DEFAULT_NS: i64 = 1_000_000;

pub struct Sampling {
    /// The interval at the first sample, or `None` if there are no samples.
    pub first_interval_ns: Option<i64>,
    initial_ns: i64,
    /// Each change of the interval, as its time and the new interval.
    changes: Vec<(i64, i64)>,
    /// The ISR routines of the profiler's own interrupt.
    routines: Vec<u64>,
    /// For each profile source, each change as its time and the new setting.
    counters: HashMap<u32, Vec<(i64, Counter)>>,
}

#[derive(Clone)]
pub struct Counter {
    pub name: Option<Arc<str>>,
    /// How many counter events occur between two samples.
    pub interval: u32,
}

impl Sampling {
    pub fn new(
        records: &[(RecordTime, (u16, IntervalRecord))],
        observations: &Observations,
        first_sample_ns: Option<i64>,
        diagnostics: &mut DiagnosticCounts,
    ) -> Self {
        let mut timer = records.iter().filter(|(_, (_, record))| record.source == 0 && record.new > 0);
        let changes = timer.clone().map(|(when, (_, record))| (when.ts_ns, 100 * i64::from(record.new))).collect();
        // The record that states the interval is logged with the rundown, after the first samples, so it also
        // applies to the time before it.
        let stated = timer.next().map(|(_, (hook, record))| match *hook {
            hooks::SAMPLING_CHANGE if record.old > 0 => 100 * i64::from(record.old),
            _ => 100 * i64::from(record.new),
        });
        let measured = observations.median_sample_gap_ns();
        let initial_ns = stated.or(measured).unwrap_or(WINDOWS_DEFAULT_NS);
        if first_sample_ns.is_some() && stated.is_none() {
            diagnostics.add_measure(
                if measured.is_some() { DiagnosticKind::IntervalEstimated } else { DiagnosticKind::IntervalAssumed },
                initial_ns,
            );
        }
        let mut counters: HashMap<u32, Vec<_>> = HashMap::default();
        for (when, (_, record)) in records.iter().filter(|(_, (_, record))| record.source != 0 && record.new > 0) {
            counters
                .entry(record.source)
                .or_default()
                .push((when.ts_ns, Counter { name: record.source_name.clone(), interval: record.new }));
        }
        let mut sampling =
            Self { first_interval_ns: None, initial_ns, changes, counters, routines: observations.sampling_routines() };
        sampling.first_interval_ns = first_sample_ns.map(|ts_ns| sampling.interval_at(ts_ns));
        sampling
    }

    #[inline(always)]
    fn interval_at(&self, ts_ns: i64) -> i64 {
        let later = self.changes.partition_point(|change| change.0 <= ts_ns);
        self.changes[..later].last().map_or(self.initial_ns, |change| change.1)
    }

    /// Returns a sample's weight, which is the time since the CPU's previous sample, as in WPA. A gap of more than
    /// one and a half intervals means that the CPU slept or samples were lost, and the weight is then the nominal
    /// interval.
    #[inline(always)]
    pub fn weight_ns(&self, ts_ns: i64, previous_ns: Option<i64>, count: u16) -> i64 {
        let nominal_ns = self.interval_at(ts_ns) * i64::from(count.max(1));
        match previous_ns.map(|previous_ns| ts_ns - previous_ns) {
            Some(gap_ns) if gap_ns <= nominal_ns + nominal_ns / 2 => gap_ns,
            _ => nominal_ns,
        }
    }

    /// Returns the setting of the counter `source` at `ts_ns`, or `None` if the trace never states it. The first
    /// setting also applies to the time before its record.
    pub fn counter_at(&self, source: u16, ts_ns: i64) -> Option<Counter> {
        let settings = self.counters.get(&source.into())?;
        Some(settings.get(settings.partition_point(|setting| setting.0 <= ts_ns).saturating_sub(1))?.1.clone())
    }

    #[inline(always)]
    pub fn is_sampling_routine(&self, routine: u64) -> bool {
        self.routines.contains(&routine)
    }
}
