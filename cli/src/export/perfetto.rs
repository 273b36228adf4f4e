//! A Perfetto trace. Switches and wake-ups become Linux's, which its scheduling tracks are built from.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, bail};
use prost::Message;
use xparq_queries::Lake;

use super::perfetto_messages::*;
use crate::exit::warn;
use crate::output::Sink;
use crate::rows::{Row, stream};

/// Perfetto takes an id for one process or thread, so the later owners of a reused one count up from here.
const SPARE_IDS: i64 = 1_000_000_000;
const EVENTS_IN_PACKET: usize = 4096;
const MARKS_TRACK: u64 = 1;

struct Writer<'a, 'b> {
    lake: &'a Lake,
    out: &'a mut Sink<'b>,
    /// Perfetto drops what lies before time 0.
    shift_ns: i64,
    /// Ids and names by thread_key.
    threads: HashMap<i64, (i64, String)>,
    pending: BTreeMap<u32, Vec<CpuEvent>>,
}

pub fn write(lake: &Lake, out: &mut Sink) -> Result<()> {
    let [trace] = lake.traces() else {
        bail!("a Perfetto trace is of one trace, and {} are chosen; add --trace or --last 1", lake.traces().len())
    };
    trace.losses()?.iter().for_each(warn);
    let first = stream(lake, "SELECT min(start_ns) AS first_ns FROM diskio")?.next().transpose()?;
    let shift_ns = -first.and_then(|row| row.ns("first_ns")).unwrap_or(0).min(trace.begin_ns).min(0);
    let mut writer = Writer { lake, out, shift_ns, threads: HashMap::new(), pending: BTreeMap::new() };
    writer.names()?;
    if writer.scheduling()? == 0 {
        warn(format_args!("{} has no context switches, so the CPUs have no tracks", trace.name));
    }
    writer.disks()?;
    writer.marks()
}

impl Writer<'_, '_> {
    fn packet(&mut self, packet: Packet) -> Result<()> {
        Ok(self.out.write_all(&Trace { packet: Some(Packet { sequence: 1, ..packet }) }.encode_to_vec())?)
    }

    fn time(&self, row: &Row, column: &str) -> u64 {
        (row.int(column) + self.shift_ns).max(0) as u64
    }

    fn names(&mut self) -> Result<()> {
        let (mut taken, mut tree, mut pids) = (HashSet::new(), ProcessTree::default(), HashMap::new());
        let mut spare = SPARE_IDS..;
        let mut unique = |id: i64| if id == 0 || taken.insert(id) { id } else { spare.next().unwrap_or(id) };
        for row in stream(
            self.lake,
            "SELECT process_key, parent_key, pid, name FROM processes WHERE pid <> 0 ORDER BY process_key",
        )? {
            let row = row?;
            let (pid, parent_pid) = (unique(row.int("pid")), pids.get(&row.int("parent_key")).copied().unwrap_or(0));
            pids.insert(row.int("process_key"), pid);
            tree.processes.push(Process {
                pid,
                parent_pid,
                command_line: vec![row.get("name").unwrap_or("Unknown").to_owned()],
            });
        }
        for row in stream(self.lake, "SELECT * FROM thread_names ORDER BY thread_key")? {
            let row = row?;
            let (tid, name) = (
                unique(row.int("tid")),
                row.get("thread_name").or(row.get("process_name")).unwrap_or("Unknown").to_owned(),
            );
            tree.threads.extend(pids.get(&row.int("process_key")).map(|&pid| Thread { tid, name: name.clone(), pid }));
            self.threads.insert(row.int("thread_key"), (tid, name));
        }
        self.packet(Packet { process_tree: Some(tree), ts_ns: Some(0), ..Packet::default() })
    }

    /// One that is not known shows as a thread of its own, not as idle time.
    fn thread(&self, row: &Row, column: &str) -> (i64, String) {
        self.threads.get(&row.int(column)).cloned().unwrap_or((SPARE_IDS - 1, "Unknown".to_owned()))
    }

    fn add(&mut self, row: &Row, event: CpuEvent) -> Result<()> {
        let events = self.pending.entry(row.int("cpu") as u32).or_default();
        events.push(event);
        if events.len() == EVENTS_IN_PACKET { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let mut all = std::mem::take(&mut self.pending).into_iter();
        all.try_for_each(|(cpu, events)| {
            self.packet(Packet { cpu_events: Some(CpuEvents { cpu, events }), ..Packet::default() })
        })
    }

    /// Returns the number of switches.
    fn scheduling(&mut self) -> Result<usize> {
        for row in stream(self.lake, "SELECT ts_ns, cpu, thread_key, readying_thread_key, in_dpc FROM readythread")? {
            let row = row?;
            // The thread that a DPC interrupted woke nobody.
            let waker = if row.text("in_dpc") == "true" { 0 } else { self.thread(&row, "readying_thread_key").0 };
            let (tid, name) = self.thread(&row, "thread_key");
            self.add(
                &row,
                CpuEvent {
                    ts_ns: self.time(&row, "ts_ns"),
                    tid: waker,
                    switch: None,
                    waking: Some(Waking { name, tid }),
                },
            )?;
        }
        self.flush()?;
        let mut count = 0;
        for row in stream(
            self.lake,
            "SELECT ts_ns, cpu, thread_key, priority, old_thread_key, old_priority, old_state FROM cswitch",
        )? {
            let row = row?;
            let ((old_tid, old_name), (tid, name)) =
                (self.thread(&row, "old_thread_key"), self.thread(&row, "thread_key"));
            let old_state = match row.text("old_state") {
                "Ready" | "Running" | "Standby" | "DeferredReady" => 0,
                "Terminated" => 16,
                _ => 1,
            };
            let switch = Switch {
                old_name,
                old_tid,
                old_priority: row.int("old_priority"),
                old_state,
                name,
                tid,
                priority: row.int("priority"),
            };
            self.add(
                &row,
                CpuEvent { ts_ns: self.time(&row, "ts_ns"), tid: old_tid, switch: Some(switch), waking: None },
            )?;
            count += 1;
        }
        self.flush().map(|()| count)
    }

    fn on_track(&mut self, ts_ns: u64, event: TrackEvent) -> Result<()> {
        self.packet(Packet { ts_ns: Some(ts_ns), track_event: Some(event), ..Packet::default() })
    }

    /// Slices of one track must nest, so I/Os that overlap get tracks of their own, of the same name.
    fn disks(&mut self) -> Result<()> {
        let mut lanes: Vec<(i64, u64)> = Vec::new();
        for row in stream(self.lake, "SELECT * FROM diskio ORDER BY start_ns, ts_ns")? {
            let row = row?;
            let (disk, start_ns, end_ns) = (row.int("disk"), self.time(&row, "start_ns"), self.time(&row, "ts_ns"));
            let lane = lanes
                .iter()
                .position(|&(other, busy_until_ns)| other == disk && busy_until_ns <= start_ns)
                .unwrap_or(lanes.len());
            let track = MARKS_TRACK + 1 + lane as u64;
            if lane == lanes.len() {
                lanes.push((disk, 0));
                self.packet(Packet {
                    track: Some(Track { id: track, name: format!("Disk {disk}") }),
                    ..Packet::default()
                })?;
            }
            lanes[lane].1 = end_ns;
            let detail = |name: &str| Some(Detail { name: name.to_owned(), value: row.get(name)?.to_owned() });
            let details = ["process_name", "pid", "tid", "path", "offset_bytes", "size_bytes"]
                .into_iter()
                .filter_map(detail)
                .collect();
            self.on_track(
                start_ns,
                TrackEvent { kind: SLICE_BEGINS, track, name: Some(row.text("operation").to_owned()), details },
            )?;
            self.on_track(end_ns, TrackEvent { kind: SLICE_ENDS, track, ..TrackEvent::default() })?;
        }
        Ok(())
    }

    fn marks(&mut self) -> Result<()> {
        self.packet(Packet { track: Some(Track { id: MARKS_TRACK, name: "Marks".to_owned() }), ..Packet::default() })?;
        stream(self.lake, "SELECT ts_ns, label FROM marks")?.try_for_each(|row| {
            let row = row?;
            let mark = TrackEvent {
                kind: INSTANT,
                track: MARKS_TRACK,
                name: Some(row.text("label").to_owned()),
                details: Vec::new(),
            };
            self.on_track(self.time(&row, "ts_ns"), mark)
        })
    }
}
