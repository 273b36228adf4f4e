//! The edges of each chunk: every CPU's first and last switch and sample in it. The neighbouring chunks need them
//! to find the running thread, the length of a run and the weight of a sample.

use std::collections::BTreeMap;

use xparq_etl::kernel::scheduling::Switch;

use super::definitions::RecordTime;

#[derive(Clone, Copy, Debug)]
pub struct SwitchEdge {
    pub when: RecordTime,
    pub old_tid: u32,
    pub new_tid: u32,
}

impl SwitchEdge {
    #[inline(always)]
    pub fn new(when: RecordTime, switch: &Switch) -> Self {
        Self { when, old_tid: switch.old_tid, new_tid: switch.new_tid }
    }
}

#[derive(Clone, Copy, Default)]
pub struct CpuEdge {
    switches: Option<(SwitchEdge, SwitchEdge)>,
    samples_ns: Option<(i64, i64)>,
}

impl CpuEdge {
    pub fn of_switch(switch: SwitchEdge) -> Self {
        Self { switches: Some((switch, switch)), samples_ns: None }
    }

    /// Adds a switch. All switches of a compact batch have the same order, so on a tie the one added later counts
    /// as later.
    #[inline(always)]
    pub fn add_switch(&mut self, switch: SwitchEdge) {
        let (first, last) = self.switches.get_or_insert((switch, switch));
        if switch.when >= last.when {
            *last = switch;
        } else if switch.when < first.when {
            *first = switch;
        }
    }

    #[inline(always)]
    pub fn add_sample(&mut self, ts_ns: i64) {
        let (first, last) = self.samples_ns.get_or_insert((ts_ns, ts_ns));
        (*first, *last) = (ts_ns.min(*first), ts_ns.max(*last));
    }
}

/// What happened on a CPU just outside a chunk.
#[derive(Clone, Copy, Default)]
pub struct Neighbours {
    pub previous_switch: Option<SwitchEdge>,
    pub next_switch: Option<SwitchEdge>,
    pub previous_sample_ns: Option<i64>,
}

/// The edges of all chunks, keyed by CPU and chunk.
#[derive(Default)]
pub struct Edges {
    switches: BTreeMap<(u16, usize), CpuEdge>,
    samples: BTreeMap<(u16, usize), CpuEdge>,
}

impl Edges {
    pub fn add(&mut self, chunk: usize, cpu: u16, edge: CpuEdge) {
        for switch in edge.switches.into_iter().flat_map(<[_; 2]>::from) {
            self.switches.entry((cpu, chunk)).or_default().add_switch(switch);
        }
        for ts_ns in edge.samples_ns.into_iter().flat_map(<[_; 2]>::from) {
            self.samples.entry((cpu, chunk)).or_default().add_sample(ts_ns);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for ((cpu, chunk), edge) in other.switches.into_iter().chain(other.samples) {
            self.add(chunk, cpu, edge);
        }
    }

    pub fn neighbours(&self, chunk: usize, cpu: u16) -> Neighbours {
        let before = (cpu, 0)..(cpu, chunk);
        let after = (cpu, chunk + 1)..(cpu, usize::MAX);
        Neighbours {
            previous_switch: self
                .switches
                .range(before.clone())
                .next_back()
                .and_then(|(_, edge)| Some(edge.switches?.1)),
            next_switch: self.switches.range(after).next().and_then(|(_, edge)| Some(edge.switches?.0)),
            previous_sample_ns: self.samples.range(before).next_back().and_then(|(_, edge)| Some(edge.samples_ns?.1)),
        }
    }

    /// Returns the time of the last switch or sample on the CPU that stops first, or `None` if there are none.
    pub fn first_cpu_end_ns(&self) -> Option<i64> {
        let mut by_cpu: BTreeMap<u16, Option<i64>> = BTreeMap::new();
        for ((cpu, _), edge) in self.switches.iter().chain(&self.samples) {
            let last_ns =
                edge.switches.map(|(_, last)| last.when.ts_ns).max(edge.samples_ns.map(|(_, last_ns)| last_ns));
            by_cpu.entry(*cpu).and_modify(|known| *known = last_ns.max(*known)).or_insert(last_ns);
        }
        by_cpu.into_values().flatten().min()
    }

    pub fn has_samples(&self) -> bool {
        !self.samples.is_empty()
    }

    pub fn has_switches(&self) -> bool {
        !self.switches.is_empty()
    }

    /// Returns the time of the CPU's first switch or sample, and whether its first switch is from a thread other
    /// than idle. Returns `None` if the CPU has neither.
    pub fn cpu_start(&self, cpu: u16) -> Option<(i64, bool)> {
        let chunks = (cpu, 0)..(cpu, usize::MAX);
        let switch = self.switches.range(chunks.clone()).find_map(|(_, edge)| Some(edge.switches?.0));
        let sample_ns = self.samples.range(chunks).find_map(|(_, edge)| Some(edge.samples_ns?.0));
        let first_ns = switch.map(|switch| switch.when.ts_ns).into_iter().chain(sample_ns).min()?;
        Some((first_ns, switch.is_some_and(|switch| switch.old_tid != 0)))
    }

    pub fn first_sample_ns(&self) -> Option<i64> {
        self.samples.values().filter_map(|edge| Some(edge.samples_ns?.0)).min()
    }
}
