//! Facts inferred from the events themselves. They are used where the trace has no record that states them.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use xparq_etl::NO_ID;

#[derive(Default)]
pub struct Observations {
    /// When each `(tid, pid)` first occurs in an event other than a stack. The pid is often [`NO_ID`].
    threads: HashMap<(u32, u32), i64>,
    /// When each `(tid, pid)` first and last occurs in a stack record, whose pid is always the thread's own.
    pub owners: HashMap<(u32, u32), (i64, i64)>,
    /// When each pid first occurs in an operation or in a provider's event.
    pub processes: HashMap<u32, i64>,
    pub saw_idle_thread: bool,
    /// The time of the latest record of any kind.
    pub last_record_ns: Option<i64>,
    /// The times of the first and last sample, switch, wake-up, interrupt, disk I/O or hard fault.
    pub active_ns: Option<(i64, i64)>,
    /// The files that have such events.
    pub active_files: BTreeSet<usize>,
    /// For each ISR routine, how often it ran and how many of those runs took a sample.
    isrs: HashMap<u64, (u64, u64)>,
    /// A histogram of the gaps between a CPU's samples, in microseconds.
    sample_gaps_us: BTreeMap<i64, u64>,
}

impl Observations {
    #[inline(always)]
    pub fn saw_thread(&mut self, tid: u32, pid: u32, ts_ns: i64) {
        if tid == 0 {
            self.saw_idle_thread = true;
        } else if tid != NO_ID {
            let first_ns = self.threads.entry((tid, pid)).or_insert(ts_ns);
            *first_ns = ts_ns.min(*first_ns);
        }
    }

    /// Notes the tid and pid of a stack record.
    #[inline(always)]
    pub fn saw_owner(&mut self, tid: u32, pid: u32, ts_ns: i64) {
        if tid == 0 || tid == NO_ID || pid == NO_ID {
            return self.saw_thread(tid, pid, ts_ns);
        }
        let (first_ns, last_ns) = self.owners.entry((tid, pid)).or_insert((ts_ns, ts_ns));
        (*first_ns, *last_ns) = (ts_ns.min(*first_ns), ts_ns.max(*last_ns));
    }

    /// Returns each tid and pid that occur together, with the first time that they do. A pair is listed twice if it
    /// occurs both in stacks and in other events.
    pub fn first_seen(&self) -> impl Iterator<Item = (u32, u32, i64)> {
        let in_stacks = self.owners.iter().map(|(&(tid, pid), &(first_ns, _))| (tid, pid, first_ns));
        self.threads.iter().map(|(&(tid, pid), &first_ns)| (tid, pid, first_ns)).chain(in_stacks)
    }

    pub fn saw_process(&mut self, pid: u32, ts_ns: i64) {
        if pid != NO_ID {
            let first_ns = self.processes.entry(pid).or_insert(ts_ns);
            *first_ns = ts_ns.min(*first_ns);
        }
    }

    /// Extends the time ranges seen. Pass an `active_ns` whose start is after its end if there were no such events.
    pub fn saw_records(&mut self, last_ns: i64, active_ns: (i64, i64)) {
        self.last_record_ns = self.last_record_ns.max((last_ns != i64::MIN).then_some(last_ns));
        if active_ns.0 <= active_ns.1 {
            let (first, last) = self.active_ns.unwrap_or(active_ns);
            self.active_ns = Some((first.min(active_ns.0), last.max(active_ns.1)));
        }
    }

    #[inline(always)]
    pub fn saw_isr(&mut self, routine: u64, took_sample: bool) {
        let (count, sampling) = self.isrs.entry(routine).or_default();
        *count += 1;
        *sampling += u64::from(took_sample);
    }

    pub fn saw_sample_gap(&mut self, gap_ns: i64) {
        // Windows' sampling interval is at most a second, so a longer gap cannot be the interval.
        if (1000..=1_000_000_000).contains(&gap_ns) {
            *self.sample_gaps_us.entry((gap_ns + 500) / 1000).or_default() += 1;
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for ((tid, pid), ts_ns) in other.threads {
            self.saw_thread(tid, pid, ts_ns);
        }
        for ((tid, pid), (first_ns, last_ns)) in other.owners {
            self.saw_owner(tid, pid, first_ns);
            self.saw_owner(tid, pid, last_ns);
        }
        self.active_files.extend(other.active_files);
        other.processes.into_iter().for_each(|(pid, ts_ns)| self.saw_process(pid, ts_ns));
        self.saw_idle_thread |= other.saw_idle_thread;
        self.saw_records(other.last_record_ns.unwrap_or(i64::MIN), other.active_ns.unwrap_or((1, 0)));
        for (routine, (count, sampling)) in other.isrs {
            let totals = self.isrs.entry(routine).or_default();
            *totals = (totals.0 + count, totals.1 + sampling);
        }
        for (gap, count) in other.sample_gaps_us {
            *self.sample_gaps_us.entry(gap).or_default() += count;
        }
    }

    /// Returns the ISR routines of the profiler's own interrupt, which are those that take a sample in most runs.
    pub fn sampling_routines(&self) -> Vec<u64> {
        self.isrs.iter().filter(|(_, (count, sampling))| 2 * sampling > *count).map(|(routine, _)| *routine).collect()
    }

    pub fn median_sample_gap_ns(&self) -> Option<i64> {
        let total: u64 = self.sample_gaps_us.values().sum();
        let mut below = 0;
        self.sample_gaps_us.iter().find_map(|(gap_us, count)| {
            below += count;
            (2 * below >= total).then_some(gap_us * 1000)
        })
    }
}
