//! Finds the waits that look most like stalls, and summarizes the wait chain of each.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use xparq_lake::Row;
use xparq_queries::{Report, ReportOptions};

use super::reports::{process_label, report, rows_if_recorded, thread_label};
use crate::error::Result;
use crate::lake::Lake;

const MAX_WAITS: usize = 6;
const MAX_GROUPS_SHOWN: usize = 8;

/// A row of the report `longest-waits`.
pub struct LongWait {
    pub thread: String,
    pub kind: String,
    pub start_ms: f64,
    pub off_cpu_ms: f64,
    pub reason: Option<String>,
    pub is_open: bool,
    /// This is true if a thread ended the wait, and false if a DPC did or the trace does not say.
    pub is_ended_by_thread: bool,
    /// The groups of the wait's chain, heaviest first.
    pub chain: Vec<ChainGroup>,
}

/// A row of the report `wait-chain`, by thread, state, wait reason and stack.
pub struct ChainGroup {
    pub process_name: Option<String>,
    pub pid: Option<i64>,
    pub tid: Option<i64>,
    pub process: String,
    pub thread: String,
    pub state: String,
    pub level: i64,
    pub duration_ms: f64,
    pub segments: i64,
    pub reason: Option<String>,
    pub woken_by: Option<String>,
    pub files: Option<Vec<String>>,
    pub hot_functions: Option<Vec<String>>,
    /// This and `hot_stack` are filled only for [`notable_groups`].
    pub stack: Option<Vec<String>>,
    pub hot_stack: Option<Vec<String>>,
    stack_ids: [Option<i64>; 2],
}

impl ChainGroup {
    fn of(row: &Row) -> Result<Self> {
        Ok(Self {
            process_name: row.get("process_name")?,
            pid: row.get("pid")?,
            tid: row.get("tid")?,
            process: process_label(row)?,
            thread: thread_label(row)?,
            state: row.get("state")?,
            level: row.get("level")?,
            duration_ms: row.get("duration_ms")?,
            segments: row.get("segments")?,
            reason: row.get("wait_reason")?,
            woken_by: row.get("woken_by")?,
            files: row.get("files")?,
            hot_functions: row.get("hot_functions")?,
            stack: None,
            hot_stack: None,
            stack_ids: [row.get("stack")?, row.get("hot_stack")?],
        })
    }

    fn to_json(&self) -> Value {
        json!({
            "thread": self.thread,
            "duration_ms": self.duration_ms,
            "segments": self.segments,
            "state": self.state,
            "level": self.level,
            "reason": self.reason,
            "woken_by": self.woken_by,
            "files": self.files,
            "functions": self.hot_functions,
            "stack": self.hot_stack.as_ref().or(self.stack.as_ref()),
        })
    }
}

impl LongWait {
    fn of(lake: &Lake, row: &Row) -> Result<Self> {
        let mut options = ReportOptions::default();
        options.by = ["thread", "state", "wait_reason", "stack"].map(str::to_owned).to_vec();
        let bound = Report::named("wait-chain")?.bind_to_wait(&lake.queries, &options, row);
        Ok(Self {
            thread: thread_label(row)?,
            kind: row.get("kind")?,
            start_ms: row.get("start_ms")?,
            off_cpu_ms: row.get("off_cpu_ms")?,
            reason: row.get("wait_reason")?,
            is_open: row.get("is_open")?,
            is_ended_by_thread: row.optional("readied_by_dpc")? == Some(false),
            chain: rows_if_recorded(lake, bound.map_err(Into::into))?
                .iter()
                .map(ChainGroup::of)
                .collect::<Result<_>>()?,
        })
    }

    pub fn to_json(&self) -> Value {
        json!({
            "thread": self.thread,
            "start_ms": self.start_ms,
            "duration_ms": self.off_cpu_ms,
            "reason": self.reason,
            "is_open": self.is_open,
            "chain": self.chain.iter().take(MAX_GROUPS_SHOWN).map(ChainGroup::to_json).collect::<Value>(),
        })
    }
}

pub fn longest_waits(lake: &Lake) -> Result<Vec<LongWait>> {
    let mut waits = Vec::new();
    for row in report(lake, "longest-waits", "", Some(MAX_WAITS))? {
        if row.text("kind")? != "Idle" {
            waits.push(LongWait::of(lake, &row)?);
        }
    }
    add_stacks(lake, waits.iter_mut().flat_map(|wait| notable_groups(&mut wait.chain)).collect())?;
    Ok(waits)
}

/// Returns the groups that are shown, and the heaviest of each process and state, which a finding may describe.
fn notable_groups(chain: &mut [ChainGroup]) -> impl Iterator<Item = &mut ChainGroup> {
    let mut seen = HashSet::new();
    let ranked = chain.iter_mut().enumerate();
    ranked
        .filter(move |(rank, group)| seen.insert((group.pid, group.state.clone())) || *rank < MAX_GROUPS_SHOWN)
        .map(|(_, group)| group)
}

fn add_stacks(lake: &Lake, groups: Vec<&mut ChainGroup>) -> Result<()> {
    let ids: Vec<String> = groups.iter().flat_map(|group| group.stack_ids).flatten().map(|id| id.to_string()).collect();
    if ids.is_empty() {
        return Ok(());
    }
    let mut stacks: HashMap<i64, Vec<String>> = HashMap::new();
    let query = format!("SELECT stack_id, frames FROM marked_stacks WHERE stack_id IN ({})", ids.join(", "));
    for row in lake.collect(&query)? {
        stacks.insert(row.int("stack_id")?, row.get("frames")?);
    }
    for group in groups {
        [group.stack, group.hot_stack] = group.stack_ids.map(|id| stacks.get(&id?).cloned());
    }
    Ok(())
}
