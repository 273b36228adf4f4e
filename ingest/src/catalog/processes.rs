//! Groups process records into processes, and finds the process that had a pid at a given time.

use foldhash::HashMap;
use xparq_etl::kernel::process::{ProcessRecord, Stage};

use super::lifetimes::{Lifetime, can_be_same};
use crate::findings::definitions::RecordTime;
use crate::ids::{Id, ProcessKey};

pub struct ProcessInstance {
    pub pid: u32,
    pub lifetime: Lifetime,
    /// Its first process record, or `None` if the pid occurs only in other events.
    pub record: Option<ProcessRecord>,
    pub exit_status: Option<i32>,
    pub is_defunct: bool,
}

impl ProcessInstance {
    pub fn name(&self) -> Option<&str> {
        // These two ids are fixed, so their names are known without a record.
        let fixed = [(0, "Idle"), (4, "System")].into_iter().find(|fixed| fixed.0 == self.pid).map(|fixed| fixed.1);
        self.record.as_ref().and_then(|record| record.name.as_deref()).or(fixed)
    }

    fn continues_with(&self, record: &ProcessRecord, ts_ns: i64) -> bool {
        let is_same =
            |known: &ProcessRecord| can_be_same(known.object, record.object) && known.parent_pid == record.parent_pid;
        self.record.as_ref().is_some_and(is_same) && self.lifetime.accepts(record.stage, ts_ns)
    }
}

#[derive(Default)]
pub struct Processes {
    pub all: Vec<ProcessInstance>,
    /// The processes that had each pid, in time order.
    by_pid: HashMap<u32, Vec<ProcessKey>>,
}

impl Processes {
    pub fn new(records: &[(RecordTime, ProcessRecord)]) -> Self {
        let mut processes = Self::default();
        for (RecordTime { ts_ns, .. }, record) in records {
            let keys = processes.by_pid.entry(record.pid).or_default();
            let previous = keys.last().map(|key| &processes.all[key.index()]);
            if !previous.is_some_and(|previous| previous.continues_with(record, *ts_ns)) {
                let lifetime = Lifetime::begun_by(record.stage, *ts_ns, previous.map(|previous| &previous.lifetime));
                let is_defunct = record.stage == Stage::Defunct;
                keys.push(ProcessKey::from_index(processes.all.len()));
                processes.all.push(ProcessInstance {
                    pid: record.pid,
                    lifetime,
                    record: Some(record.clone()),
                    exit_status: None,
                    is_defunct,
                });
            }
            let process = &mut processes.all[keys[keys.len() - 1].index()];
            process.lifetime.note(record.stage, *ts_ns);
            if matches!(record.stage, Stage::End | Stage::Defunct) {
                process.exit_status.get_or_insert(record.exit_status);
            }
            if let Some(known) = &mut process.record {
                known.name = known.name.take().or_else(|| record.name.clone());
                known.command_line = known.command_line.take().or_else(|| record.command_line.clone());
            }
        }
        processes
    }

    pub fn get(&self, key: ProcessKey) -> &ProcessInstance {
        &self.all[key.index()]
    }

    /// Returns the process that had `pid` at `ts_ns`, or `None` if none is known that early.
    pub fn owner(&self, pid: u32, ts_ns: i64) -> Option<ProcessKey> {
        let keys = self.by_pid.get(&pid)?;
        let later = keys.partition_point(|&key| self.get(key).lifetime.owns_from_ns <= ts_ns);
        Some(keys[later.checked_sub(1)?]).filter(|&key| later > 1 || !self.get(key).lifetime.starts_after(ts_ns))
    }

    /// Returns the process that had `pid` at `ts_ns`. If no record describes one, an inferred process is added.
    pub fn owner_or_inferred(&mut self, pid: u32, ts_ns: i64) -> ProcessKey {
        if let Some(key) = self.owner(pid, ts_ns) {
            return key;
        }
        let key = ProcessKey::from_index(self.all.len());
        let keys = self.by_pid.entry(pid).or_default();
        if let Some(first) = keys.first() {
            self.all[first.index()].lifetime.begin_at_first_record();
        }
        keys.insert(0, key);
        self.all.push(ProcessInstance {
            pid,
            lifetime: Lifetime::inferred(ts_ns),
            record: None,
            exit_status: None,
            is_defunct: false,
        });
        key
    }

    /// Returns the parent of `child`, or `None` if it is not in the trace. The parent may have exited long ago, and
    /// a younger process may have its pid.
    pub fn parent_of(&self, child: &ProcessInstance) -> Option<ProcessKey> {
        let parent_pid = child.record.as_ref()?.parent_pid;
        let key = self.owner(parent_pid, child.lifetime.start_ns.unwrap_or(i64::MIN))?;
        let parent = &self.get(key).lifetime;
        // Rundowns list processes in the order of their creation.
        let is_older = child.lifetime.start_ns.is_some()
            || parent.first_record_ns <= child.lifetime.first_record_ns
            || child.lifetime.end_ns == Some(child.lifetime.first_record_ns);
        (parent_pid != child.pid && is_older).then_some(key)
    }
}
