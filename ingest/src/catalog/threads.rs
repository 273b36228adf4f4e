use std::collections::BTreeMap;

use foldhash::HashMap;

use super::lifetimes::{Lifetime, can_be_same};
use super::processes::Processes;
use crate::diagnostics::{Trouble, Troubles};
use crate::etl::record::NO_ID;
use crate::ids::{Id, ProcessKey, ThreadKey};
use crate::kernel::process::ThreadRecord;
use crate::survey::definitions::When;
use crate::survey::sightings::Sightings;

pub struct Thread {
    pub tid: u32,
    pub pid: Option<u32>,
    pub process: Option<ProcessKey>,
    pub lifetime: Lifetime,
    pub name: Option<String>,
    /// The start routine's address, and whether it is a 64-bit one.
    pub start_address: Option<(u64, bool)>,
    pub is_inferred: bool,
    teb: u64,
}

impl Thread {
    fn new(tid: u32, pid: Option<u32>, lifetime: Lifetime, is_inferred: bool) -> Self {
        Self { tid, pid, process: None, lifetime, name: None, start_address: None, is_inferred, teb: 0 }
    }

    fn continues_with(&self, record: &ThreadRecord, ts_ns: i64) -> bool {
        self.pid == Some(record.pid) && can_be_same(self.teb, record.teb) && self.lifetime.admits(record.stage, ts_ns)
    }
}

pub struct Threads {
    /// The idle threads by CPU, if there are any; then the others by tid and time.
    pub all: Vec<Thread>,
    idle_count: usize,
    owns_from_ns: Vec<i64>,
    /// A tid's first index in `all`, and its number of lifetimes.
    by_tid: HashMap<u32, (u32, u32)>,
}

impl Threads {
    pub fn new(
        records: &[(When, ThreadRecord)],
        sightings: &Sightings,
        cpu_count: usize,
        processes: &mut Processes,
        troubles: &mut Troubles,
    ) -> Self {
        let mut lifetimes = recorded_lifetimes(records);
        troubles.add(Trouble::InferredThread, add_inferred(&mut lifetimes, sightings));

        let lists_idle = records.iter().any(|(_, record)| record.tid == 0);
        let idle_count = if lists_idle || sightings.saw_idle_thread { cpu_count } else { 0 };
        let mut all: Vec<Thread> =
            (0..idle_count).map(|_| Thread::new(0, Some(0), Lifetime::inferred(0), !lists_idle)).collect();
        let mut by_tid = HashMap::default();
        for (tid, threads) in lifetimes {
            by_tid.insert(tid, (all.len() as u32, threads.len() as u32));
            all.extend(threads);
        }
        for thread in &mut all {
            thread.process = thread.pid.map(|pid| processes.owner_or_inferred(pid, thread.lifetime.first_record_ns));
        }
        let owns_from_ns = all.iter().map(|thread| thread.lifetime.owns_from_ns).collect();
        Self { all, idle_count, owns_from_ns, by_tid }
    }

    #[inline(always)]
    pub fn get(&self, key: ThreadKey) -> &Thread {
        &self.all[key.index()]
    }

    #[inline(always)]
    pub fn is_idle(&self, key: ThreadKey) -> bool {
        key.index() < self.idle_count
    }

    /// The thread that had `tid` at `ts_ns`. Tid 0 is one thread for each CPU.
    #[inline(always)]
    pub fn owner(&self, tid: u32, ts_ns: i64, cpu: u16) -> Option<ThreadKey> {
        if tid == 0 {
            return (usize::from(cpu) < self.idle_count).then(|| ThreadKey::from_index(cpu.into()));
        }
        let &(first, count) = self.by_tid.get(&tid)?;
        let later_ones = &self.owns_from_ns[first as usize + 1..(first + count) as usize];
        Some(ThreadKey::from_index(first as usize + later_ones.partition_point(|&from_ns| from_ns <= ts_ns)))
    }
}

fn recorded_lifetimes(records: &[(When, ThreadRecord)]) -> BTreeMap<u32, Vec<Thread>> {
    let mut by_tid: BTreeMap<u32, Vec<Thread>> = BTreeMap::new();
    for (When { ts_ns, .. }, record) in records.iter().filter(|(_, record)| record.tid != 0 && record.tid != NO_ID) {
        let threads = by_tid.entry(record.tid).or_default();
        if !threads.last().is_some_and(|last| last.continues_with(record, *ts_ns)) {
            let lifetime = Lifetime::begun_by(record.stage, *ts_ns, threads.last().map(|last| &last.lifetime));
            threads.push(Thread::new(record.tid, Some(record.pid), lifetime, false));
        }
        if let Some(thread) = threads.last_mut() {
            thread.lifetime.note(record.stage, *ts_ns);
            thread.name = record.name.clone().or(thread.name.take());
            thread.teb = thread.teb.max(record.teb);
            thread.start_address =
                thread.start_address.or((record.start_address != 0).then_some((record.start_address, record.wide)));
        }
    }
    by_tid
}

/// Gives a lifetime to each tid that has events before any recorded one, and counts those.
fn add_inferred(lifetimes: &mut BTreeMap<u32, Vec<Thread>>, sightings: &Sightings) -> u64 {
    let is_unexplained =
        |tid, seen_ns| lifetimes.get(tid).is_none_or(|threads| threads[0].lifetime.starts_after(seen_ns));
    let mut unexplained: Vec<(u32, u32, i64)> = (sightings.threads.iter())
        .filter(|((tid, _), seen_ns)| is_unexplained(tid, **seen_ns))
        .map(|(&(tid, pid), &seen_ns)| (tid, pid, seen_ns))
        .collect();
    unexplained.sort_unstable();
    let mut count = 0;
    for seen in unexplained.chunk_by(|a, b| a.0 == b.0) {
        let (tid, pid, seen_ns) = seen[0];
        let is_one_process = pid != NO_ID && seen[1..].iter().all(|other| other.1 == NO_ID);
        let threads = lifetimes.entry(tid).or_default();
        if let Some(first) = threads.first_mut() {
            first.lifetime.yield_earlier_time();
        }
        threads.insert(0, Thread::new(tid, is_one_process.then_some(pid), Lifetime::inferred(seen_ns), true));
        count += 1;
    }
    count
}
