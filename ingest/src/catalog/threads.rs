//! Groups thread records into threads, and finds the thread that had a tid at a given time.

use std::collections::BTreeMap;

use foldhash::HashMap;
use xparq_etl::NO_ID;
use xparq_etl::kernel::process::ThreadRecord;

use super::lifetimes::{Lifetime, can_be_same};
use super::processes::Processes;
use crate::diagnostics::{DiagnosticCounts, DiagnosticKind};
use crate::findings::definitions::RecordTime;
use crate::findings::observations::Observations;
use crate::ids::{Id, ProcessKey, ThreadKey};

pub struct ThreadInstance {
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

impl ThreadInstance {
    fn new(tid: u32, pid: Option<u32>, lifetime: Lifetime, is_inferred: bool) -> Self {
        Self { tid, pid, process: None, lifetime, name: None, start_address: None, is_inferred, teb: 0 }
    }

    fn continues_with(&self, record: &ThreadRecord, ts_ns: i64) -> bool {
        self.pid == Some(record.pid) && can_be_same(self.teb, record.teb) && self.lifetime.accepts(record.stage, ts_ns)
    }
}

pub struct Threads {
    /// One idle thread for each CPU, if the trace shows any, followed by the other threads sorted by tid and time.
    pub all: Vec<ThreadInstance>,
    idle_count: usize,
    /// This and `processes` repeat fields of `all`, so that what each event needs stays in the CPU's cache.
    owns_from_ns: Vec<i64>,
    processes: Vec<Option<ProcessKey>>,
    /// A tid's first index in `all`, and its number of lifetimes.
    by_tid: HashMap<u32, (u32, u32)>,
}

impl Threads {
    pub fn new(
        records: &[(RecordTime, ThreadRecord)],
        observations: &Observations,
        cpu_count: usize,
        processes: &mut Processes,
        diagnostics: &mut DiagnosticCounts,
    ) -> Self {
        let mut lifetimes = recorded_lifetimes(records);
        diagnostics.add(DiagnosticKind::ReusedThreadId, split_by_owner(&mut lifetimes, observations));
        add_inferred(&mut lifetimes, observations);
        let inferred = lifetimes.values().flatten().filter(|thread| thread.is_inferred);
        diagnostics.add(DiagnosticKind::InferredThread, inferred.count() as u64);

        let lists_idle = records.iter().any(|(_, record)| record.tid == 0);
        let idle_count = if lists_idle || observations.saw_idle_thread { cpu_count } else { 0 };
        let mut all: Vec<ThreadInstance> =
            (0..idle_count).map(|_| ThreadInstance::new(0, Some(0), Lifetime::inferred(0), !lists_idle)).collect();
        let mut by_tid = HashMap::default();
        for (tid, threads) in lifetimes {
            by_tid.insert(tid, (all.len() as u32, threads.len() as u32));
            all.extend(threads);
        }
        for thread in &mut all {
            thread.process = thread.pid.map(|pid| processes.owner_or_inferred(pid, thread.lifetime.first_record_ns));
        }
        let owns_from_ns = all.iter().map(|thread| thread.lifetime.owns_from_ns).collect();
        let processes = all.iter().map(|thread| thread.process).collect();
        Self { all, idle_count, owns_from_ns, processes, by_tid }
    }

    #[inline(always)]
    pub fn process(&self, key: ThreadKey) -> Option<ProcessKey> {
        self.processes[key.index()]
    }

    #[inline(always)]
    pub fn get(&self, key: ThreadKey) -> &ThreadInstance {
        &self.all[key.index()]
    }

    #[inline(always)]
    pub fn is_idle(&self, key: ThreadKey) -> bool {
        key.index() < self.idle_count
    }

    /// Returns the thread that had `tid` at `ts_ns`, or `None` if the tid is unknown. Tid 0 means the idle thread
    /// of `cpu`.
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

fn recorded_lifetimes(records: &[(RecordTime, ThreadRecord)]) -> BTreeMap<u32, Vec<ThreadInstance>> {
    let mut by_tid: BTreeMap<u32, Vec<ThreadInstance>> = BTreeMap::new();
    for (RecordTime { ts_ns, .. }, record) in
        records.iter().filter(|(_, record)| record.tid != 0 && record.tid != NO_ID)
    {
        let threads = by_tid.entry(record.tid).or_default();
        if !threads.last().is_some_and(|last| last.continues_with(record, *ts_ns)) {
            let lifetime = Lifetime::begun_by(record.stage, *ts_ns, threads.last().map(|last| &last.lifetime));
            threads.push(ThreadInstance::new(record.tid, Some(record.pid), lifetime, false));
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

/// The first or the last stack that names a tid together with a pid.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct OwnerObservation {
    ts_ns: i64,
    is_last: bool,
    pid: u32,
}

/// Finds the tids that another process reused without an End or Start record, and gives each owner its own
/// lifetime. Returns the number of such tids.
fn split_by_owner(lifetimes: &mut BTreeMap<u32, Vec<ThreadInstance>>, observations: &Observations) -> u64 {
    let mut by_tid: BTreeMap<u32, Vec<OwnerObservation>> = BTreeMap::new();
    for (&(tid, pid), &(first_ns, last_ns)) in &observations.owners {
        let both =
            [(first_ns, false), (last_ns, true)].map(|(ts_ns, is_last)| OwnerObservation { ts_ns, is_last, pid });
        by_tid.entry(tid).or_default().extend(both);
    }
    let mut count = 0;
    for (tid, mut seen) in by_tid {
        let recorded = lifetimes.get(&tid).map_or(&[][..], Vec::as_slice);
        // Between a thread's first and last record, trust the records rather than the stacks.
        seen.retain(|observation| !recorded.iter().any(|thread| thread.lifetime.is_recorded_at(observation.ts_ns)));
        seen.sort_unstable();
        let has_other_owner = |observation: &OwnerObservation| {
            let owner = recorded.iter().rfind(|thread| thread.lifetime.owns_from_ns <= observation.ts_ns);
            let owner = owner.filter(|thread| !thread.lifetime.starts_after(observation.ts_ns));
            owner.map_or(seen[0].pid, |thread| thread.pid.unwrap_or(NO_ID)) != observation.pid
        };
        if seen.iter().any(has_other_owner) {
            let recorded = lifetimes.remove(&tid).unwrap_or_default();
            lifetimes.insert(tid, split_lifetimes(tid, recorded, seen));
            count += 1;
        }
    }
    count
}

/// Builds one tid's lifetimes from its records and its observations, which must both be in time order. A process
/// without a Start record for the tid owns it from its first stack on.
fn split_lifetimes(tid: u32, recorded: Vec<ThreadInstance>, seen: Vec<OwnerObservation>) -> Vec<ThreadInstance> {
    let mut threads: Vec<ThreadInstance> = Vec::new();
    let mut recorded = recorded.into_iter().peekable();
    let add_recorded = |threads: &mut Vec<ThreadInstance>, mut thread: ThreadInstance| {
        let is_same = |last: &mut ThreadInstance| last.is_inferred && last.pid == thread.pid;
        if thread.lifetime.start_ns.is_some() {
            thread.lifetime.owns_from_ns = thread.lifetime.first_record_ns;
        } else if let Some(same) = threads.pop_if(is_same) {
            thread.lifetime.owns_from_ns = same.lifetime.owns_from_ns;
        } else if let Some(last) = threads.last() {
            thread.lifetime.owns_from_ns = thread.lifetime.owns_from_ns.max(last.lifetime.last_record_ns + 1);
        }
        threads.push(thread);
    };
    for OwnerObservation { ts_ns, is_last, pid } in seen {
        while let Some(thread) = recorded.next_if(|thread| thread.lifetime.first_record_ns <= ts_ns) {
            add_recorded(&mut threads, thread);
        }
        match threads.last_mut() {
            Some(last) if last.pid == Some(pid) => last.lifetime.last_record_ns = ts_ns,
            last => {
                // If this is the process's last stack, it owned the tid earlier and has it again. We do not know
                // since when, so assume just after the other owner was last seen.
                let from_ns =
                    last.map_or(i64::MIN, |last| if is_last { last.lifetime.last_record_ns + 1 } else { ts_ns });
                threads.push(ThreadInstance::new(
                    tid,
                    Some(pid),
                    Lifetime { owns_from_ns: from_ns, ..Lifetime::inferred(ts_ns) },
                    true,
                ));
            }
        }
    }
    recorded.for_each(|thread| add_recorded(&mut threads, thread));
    threads
}

/// Adds an inferred lifetime for each tid that has events before its first known lifetime, or has no lifetime.
fn add_inferred(lifetimes: &mut BTreeMap<u32, Vec<ThreadInstance>>, observations: &Observations) {
    let is_unexplained =
        |tid, seen_ns| lifetimes.get(&tid).is_none_or(|threads| threads[0].lifetime.starts_after(seen_ns));
    let mut unexplained: Vec<(u32, u32, i64)> =
        observations.first_seen().filter(|&(tid, _, seen_ns)| is_unexplained(tid, seen_ns)).collect();
    unexplained.sort_unstable();
    for seen in unexplained.chunk_by(|a, b| a.0 == b.0) {
        let (tid, pid, seen_ns) = seen[0];
        let is_one_process = pid != NO_ID && seen[1..].iter().all(|other| other.1 == NO_ID || other.1 == pid);
        let threads = lifetimes.entry(tid).or_default();
        if let Some(first) = threads.first_mut() {
            first.lifetime.begin_at_first_record();
        }
        threads.insert(0, ThreadInstance::new(tid, is_one_process.then_some(pid), Lifetime::inferred(seen_ns), true));
    }
}
