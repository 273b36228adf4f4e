//! Writes a Perfetto trace. Context switches and wake-ups are written as Linux's `sched_switch` and `sched_waking`
//! events, because Perfetto builds its scheduling tracks from those.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;

use prost::Message;
use xparq_lake::{Row, Value, Warning, WarningKind};

use super::perfetto_messages::*;
use crate::error::Result;
use crate::lake::Lake;

/// Perfetto assumes that an id belongs to only one process or thread. When Windows reuses an id, the later owners get
/// new ids that count up from this one.
const FIRST_SPARE_ID: i64 = 1_000_000_000;
/// An unknown thread gets this id, because Perfetto would show 0 as idle time.
const UNKNOWN_TID: i64 = FIRST_SPARE_ID - 1;
const MAX_EVENTS_PER_PACKET: usize = 4096;
const MARKS_TRACK: u64 = 1;

struct PerfettoWriter<'a> {
    lake: &'a Lake,
    out: &'a mut dyn Write,
    /// This offset is added to every timestamp, because Perfetto drops events before time 0.
    shift_ns: i64,
    /// Each thread's id and name, by its `thread_key`.
    threads: HashMap<i64, (i64, String)>,
    /// Each CPU's events that are not written yet.
    pending: BTreeMap<u32, Vec<CpuEvent>>,
}

pub fn write(lake: &Lake, out: &mut dyn Write) -> Result<Vec<Warning>> {
    let trace = lake.only_trace("a Perfetto trace")?;
    let mut warnings = [lake.warnings().to_vec(), lake.losses()?].concat();
    let first_io = lake.collect("SELECT coalesce(min(start_ns), 0) AS start_ns FROM diskio")?;
    let shift_ns = -first_io[0].int("start_ns")?.min(trace.begin_ns).min(0);
    let mut writer = PerfettoWriter { lake, out, shift_ns, threads: HashMap::new(), pending: BTreeMap::new() };
    writer.write_names()?;
    writer.write_wake_ups()?;
    if writer.write_switches()? == 0 {
        let message = format!("{} has no context switches, so the CPUs have no tracks", trace.name);
        warnings.push(Warning::new(WarningKind::NoMatch, message));
    }
    writer.write_disk_ios()?;
    writer.write_marks()?;
    Ok(warnings)
}

impl PerfettoWriter<'_> {
    fn write_packet(&mut self, packet: PacketMessage) -> Result<()> {
        Ok(self
            .out
            .write_all(&TraceMessage { packet: Some(PacketMessage { sequence: 1, ..packet }) }.encode_to_vec())?)
    }

    fn time(&self, row: &Row, column: &str) -> Result<u64> {
        Ok((row.int(column)? + self.shift_ns).max(0) as u64)
    }

    fn write_names(&mut self) -> Result<()> {
        let mut tree = ProcessTree::default();
        let mut pids_by_key = HashMap::new();
        let mut used_ids = HashSet::new();
        let mut spare_ids = FIRST_SPARE_ID..;
        let mut unique = |id: i64| if id == 0 || used_ids.insert(id) { id } else { spare_ids.next().unwrap_or(id) };
        let processes = "SELECT process_key, parent_key, pid, name FROM processes WHERE pid <> 0 ORDER BY process_key";
        for row in self.lake.stream(processes)? {
            let row = row?;
            let pid = unique(row.int("pid")?);
            let parent_pid = pids_by_key.get(&row.optional::<i64>("parent_key")?).copied().unwrap_or(0);
            pids_by_key.insert(Some(row.int("process_key")?), pid);
            let name = row.optional("name")?.unwrap_or("Unknown").to_owned();
            tree.processes.push(ProcessMessage { pid, parent_pid, command_line: vec![name] });
        }
        for row in self.lake.stream("SELECT * FROM thread_names ORDER BY thread_key")? {
            let row = row?;
            let tid = unique(row.int("tid")?);
            let name = row.optional("thread_name")?.or(row.optional("process_name")?).unwrap_or("Unknown").to_owned();
            if let Some(&pid) = pids_by_key.get(&row.optional("process_key")?) {
                tree.threads.push(ThreadMessage { tid, name: name.clone(), pid });
            }
            self.threads.insert(row.int("thread_key")?, (tid, name));
        }
        self.write_packet(PacketMessage { process_tree: Some(tree), ts_ns: Some(0), ..PacketMessage::default() })
    }

    fn thread(&self, row: &Row, key_column: &str) -> Result<(i64, String)> {
        let known = row.optional(key_column)?.and_then(|key| self.threads.get(&key));
        Ok(known.cloned().unwrap_or_else(|| (UNKNOWN_TID, "Unknown".to_owned())))
    }

    fn add_cpu_event(&mut self, row: &Row, event: CpuEvent) -> Result<()> {
        let events = self.pending.entry(row.get("cpu")?).or_default();
        events.push(event);
        if events.len() == MAX_EVENTS_PER_PACKET { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        for (cpu, events) in std::mem::take(&mut self.pending) {
            self.write_packet(PacketMessage {
                cpu_events: Some(CpuEvents { cpu, events }),
                ..PacketMessage::default()
            })?;
        }
        Ok(())
    }

    fn write_wake_ups(&mut self) -> Result<()> {
        for row in self.lake.stream("SELECT ts_ns, cpu, thread_key, readying_thread_key, in_dpc FROM readythread")? {
            let row = row?;
            // A wake-up from a DPC is not the work of the thread that the DPC interrupted, so it is attributed to
            // thread 0.
            let is_by_dpc = row.optional("in_dpc")? == Some(true);
            let waker = if is_by_dpc { 0 } else { self.thread(&row, "readying_thread_key")?.0 };
            let (tid, name) = self.thread(&row, "thread_key")?;
            let waking = Some(WakingMessage { name, tid });
            self.add_cpu_event(&row, CpuEvent { ts_ns: self.time(&row, "ts_ns")?, tid: waker, switch: None, waking })?;
        }
        self.flush()
    }

    /// Writes the context switches, and returns how many there were.
    fn write_switches(&mut self) -> Result<usize> {
        let mut count = 0;
        // A compact switch can lack its priorities, and Perfetto requires them.
        let switches = "SELECT ts_ns, cpu, thread_key, coalesce(priority, 0) AS priority, old_thread_key,
            coalesce(old_priority, 0) AS old_priority, old_state FROM cswitch";
        for row in self.lake.stream(switches)? {
            let row = row?;
            let (old_tid, old_name) = self.thread(&row, "old_thread_key")?;
            let (tid, name) = self.thread(&row, "thread_key")?;
            let old_state = match row.optional("old_state")? {
                Some("Ready" | "Running" | "Standby" | "DeferredReady") => 0,
                Some("Terminated") => 16,
                _ => 1,
            };
            let switch = Some(SwitchMessage {
                old_name,
                old_tid,
                old_priority: row.int("old_priority")?,
                old_state,
                name,
                tid,
                priority: row.int("priority")?,
            });
            self.add_cpu_event(
                &row,
                CpuEvent { ts_ns: self.time(&row, "ts_ns")?, tid: old_tid, switch, waking: None },
            )?;
            count += 1;
        }
        self.flush().map(|()| count)
    }

    fn write_track(&mut self, id: u64, name: String) -> Result<()> {
        self.write_packet(PacketMessage { track: Some(Track { id, name }), ..PacketMessage::default() })
    }

    fn write_on_track(&mut self, ts_ns: u64, event: TrackEvent) -> Result<()> {
        self.write_packet(PacketMessage { ts_ns: Some(ts_ns), track_event: Some(event), ..PacketMessage::default() })
    }

    /// Writes each disk I/O as a slice. The slices of one track must nest, so overlapping I/Os go on separate tracks
    /// that have the same name.
    fn write_disk_ios(&mut self) -> Result<()> {
        // There is one lane for each track. It holds the disk's number and the end time of the track's last I/O.
        let mut lanes: Vec<(i64, u64)> = Vec::new();
        let ios = "SELECT *, coalesce(start_ns, ts_ns) AS begin_ns FROM diskio ORDER BY begin_ns, ts_ns";
        for row in self.lake.stream(ios)? {
            let row = row?;
            let disk = row.int("disk")?;
            let start_ns = self.time(&row, "begin_ns")?;
            let end_ns = self.time(&row, "ts_ns")?;
            let is_free = |&(lane_disk, busy_until_ns): &(i64, u64)| lane_disk == disk && busy_until_ns <= start_ns;
            let lane = lanes.iter().position(is_free).unwrap_or(lanes.len());
            let track = MARKS_TRACK + 1 + lane as u64;
            if lane == lanes.len() {
                lanes.push((disk, 0));
                self.write_track(track, format!("Disk {disk}"))?;
            }
            lanes[lane].1 = end_ns;
            let mut details = Vec::new();
            for name in ["process_name", "pid", "tid", "path", "offset_bytes", "size_bytes"] {
                if let Some(value) = row.optional::<Value>(name)? {
                    details.push(Detail { name: name.to_owned(), value: value.to_string() });
                }
            }
            self.write_on_track(
                start_ns,
                TrackEvent { kind: SLICE_BEGINS, track, name: row.get("operation")?, details },
            )?;
            self.write_on_track(end_ns, TrackEvent { kind: SLICE_ENDS, track, ..TrackEvent::default() })?;
        }
        Ok(())
    }

    fn write_marks(&mut self) -> Result<()> {
        self.write_track(MARKS_TRACK, "Marks".to_owned())?;
        for row in self.lake.stream("SELECT ts_ns, coalesce(label, '') AS label FROM marks")? {
            let row = row?;
            let mark = TrackEvent { kind: INSTANT, track: MARKS_TRACK, name: row.get("label")?, details: Vec::new() };
            self.write_on_track(self.time(&row, "ts_ns")?, mark)?;
        }
        Ok(())
    }
}
