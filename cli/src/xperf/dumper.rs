//! `-a dumper` and `-a readythread`: events as lines, in time order.
//!
//! The tables are each in time order, so they are read side by side and merged, and memory does not
//! grow with the number of events. A field that the lake does not keep is left empty.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use anyhow::Result;
use xparq_queries::{Lake, LakeOptions};

use super::session::{Row, Session, stream};
use crate::output::{Sink, printable};

/// A kind of line: its names, its header after the time stamp, and a query with `event` and `ts_ns`.
struct Kind {
    names: &'static str,
    header: &'static str,
    rows: &'static str,
    fields: fn(&Names, &Row) -> Vec<String>,
}

const PROCESS: &str = "    Process Name ( PID)";

macro_rules! lifetime {
    ($prefix:literal, $table:literal, $start:literal, $end:literal) => {
        concat!(
            "SELECT *, coalesce(",
            $start,
            ", begin_ns) AS ts_ns, CASE WHEN ",
            $start,
            " IS NULL THEN '",
            $prefix,
            "-DCStart' ELSE '",
            $prefix,
            "-Start' END AS event, 0 AS is_end FROM ",
            $table,
            ", (SELECT begin_ns, end_ns AS last_ns FROM traces) UNION ALL SELECT *, coalesce(",
            $end,
            ", last_ns), CASE WHEN ",
            $end,
            " IS NULL THEN '",
            $prefix,
            "-DCEnd' ELSE '",
            $prefix,
            "-End' END, 1 FROM ",
            $table,
            ", (SELECT begin_ns, end_ns AS last_ns FROM traces)"
        )
    };
}

fn wide(row: &Row, column: &str) -> String {
    format!("{:>10}", row.text(column))
}

fn hex(row: &Row, column: &str) -> String {
    row.get(column).map(|_| format!("0x{:08x}", row.address(column))).unwrap_or_default()
}

const WAKE_UPS: Kind = Kind {
    names: "ReadyThread",
    header: "P,   ThreadID, Rdy Process Name ( PID),    Rdy TID, AdjustReason, AdjustIncrement, InDPC",
    rows: "SELECT *, 'ReadyThread' AS event, readying_tid AS stack_tid, readying_thread_key AS stack_thread FROM readythread",
    fields: |names, row| {
        let (waker, in_dpc) =
            (names.process(row, "readying_thread_key"), if row.text("in_dpc") == "true" { "DPC" } else { "" });
        vec![
            waker,
            wide(row, "readying_tid"),
            row.process(),
            wide(row, "tid"),
            wide(row, "adjust_reason"),
            wide(row, "adjust_increment"),
            in_dpc.into(),
        ]
    },
};

const KINDS: [Kind; 10] = [
    Kind {
        names: "P-Start P-End P-DCStart P-DCEnd",
        header: "P,  ParentPID,  SessionID,          UniqueKey, UserSid, Command Line",
        rows: lifetime!(
            "P",
            "(SELECT *, name AS process_name FROM processes WHERE NOT is_inferred AND NOT is_defunct)",
            "start_ns",
            "end_ns"
        ),
        fields: |_, row| {
            let status = (row.text("event") == "P-End").then(|| format!("0x{:08x}", row.int("exit_status") as u32));
            let ids = [row.process(), wide(row, "parent_pid"), wide(row, "session_id"), hex(row, "object_address")];
            ids.into_iter()
                .chain(status)
                .chain(["user_sid", "command_line"].map(|column| printable(row.text(column))))
                .collect()
        },
    },
    Kind {
        names: "T-Start T-End T-DCStart T-DCEnd",
        header: "P,   ThreadID, StackBase, StackLimit, UsrStkBase, UsrStkLmt, TebBase, SubProcessTag, Image!Function",
        rows: lifetime!("T", "(SELECT * FROM threads WHERE NOT is_inferred)", "start_ns", "end_ns"),
        fields: |names, row| {
            let who = vec![names.process(row, "thread_key"), wide(row, "tid")];
            [who, vec![String::new(); 6], vec![names.frame(row.int("start_frame_id"), row.int("thread_key")).1]]
                .concat()
        },
    },
    Kind {
        names: "I-Start I-End I-DCStart I-DCEnd",
        header: "P,           BaseAddr,            EndAddr,   Checksum, TimeDateStamp, DefaultBase, FileName",
        rows: lifetime!(
            "I",
            "(SELECT i.*, p.name AS process_name FROM images i JOIN processes p USING (process_key))",
            "load_ns",
            "unload_ns"
        ),
        fields: |_, row| {
            let end = format!("0x{:08x}", row.address("base").wrapping_add(row.address("size")));
            vec![
                row.process(),
                hex(row, "base"),
                end,
                hex(row, "checksum"),
                hex(row, "pe_timestamp"),
                String::new(),
                row.name("path"),
            ]
        },
    },
    WAKE_UPS,
    Kind {
        names: "CSwitch",
        header: "New Process Name ( PID),    New TID, NPri, NQnt, TmSinceLast, WaitTime, Old Process Name ( PID),    Old TID, OPri, OQnt, OldState, Wait Reason, Swapable, InSwitchTime, CPU, IdealProc, OldRemQnt, NewPriDecr, PrevCState",
        rows: "SELECT *, 'CSwitch' AS event, tid AS stack_tid, thread_key AS stack_thread FROM cswitch",
        fields: |names, row| {
            let (text, none) = (|column| row.text(column).to_owned(), String::new);
            let since_last = row.us_or("off_cpu_ns", if row.text("tid") == "0" { "0" } else { "" });
            let old_run = names
                .run_ending
                .get(&row.int("cpu"))
                .filter(|(end_ns, _)| *end_ns == row.int("ts_ns"))
                .map(|(_, run)| run.clone());
            vec![
                row.process(),
                wide(row, "tid"),
                text("priority"),
                none(),
                since_last,
                none(),
                names.process(row, "old_thread_key"),
                wide(row, "old_tid"),
                text("old_priority"),
                none(),
                text("old_state"),
                text("old_wait_reason"),
                none(),
                old_run.unwrap_or_default(),
                text("cpu"),
                none(),
                none(),
                none(),
                none(),
            ]
        },
    },
    Kind {
        names: "SampledProfile",
        header: "P,   ThreadID,           PrgrmCtr, CPU, ThreadStartImage!Function, Image!Function, Count, SampledProfile type",
        rows: "SELECT *, 'SampledProfile' AS event, tid AS stack_tid, thread_key AS stack_thread FROM samples",
        fields: |names, row| {
            let thread = row.int("thread_key");
            let (address, function) = names.frame(row.int("frame_id"), thread);
            let start =
                names.frame(names.threads.get(&thread).map_or(0, |known| known.int("start_frame_id")), thread).1;
            vec![
                row.process(),
                wide(row, "tid"),
                address,
                format!("{:>3}", row.text("cpu")),
                start,
                function,
                "1".into(),
                "Unbatched".into(),
            ]
        },
    },
    Kind {
        names: "DiskRead DiskWrite DiskFlush",
        header: "P,   ThreadID, IrpPtr, ByteOffset, IOSize, ElapsedTime, DiskNum, IrpFlags, DiskSvcTime, I/O Pri, VolSnap, FileObject, FileName",
        rows: "SELECT *, 'Disk' || operation AS event, tid AS stack_tid, thread_key AS stack_thread FROM diskio",
        fields: |_, row| {
            vec![
                row.process(),
                wide(row, "tid"),
                String::new(),
                hex(row, "offset_bytes"),
                hex(row, "size_bytes"),
                row.us("io_ns"),
                row.text("disk").into(),
                hex(row, "irp_flags"),
                row.us("service_ns"),
                row.io_priority().to_string(),
                String::new(),
                String::new(),
                row.name("path"),
            ]
        },
    },
    Kind {
        names: "HardFault",
        header: "P,   ThreadID, VirtualAddr, ByteOffset, IOSize, ElapsedTime, FileObject, FileName, Hardfaulted Address Information",
        rows: "SELECT *, 'HardFault' AS event, tid AS stack_tid, thread_key AS stack_thread FROM hardfaults",
        fields: |_, row| {
            let place = ["address", "offset_bytes", "size_bytes"].map(|column| hex(row, column));
            [
                &[row.process(), wide(row, "tid")],
                &place[..],
                &[row.us("duration_ns"), String::new(), row.name("path"), String::new()],
            ]
            .concat()
        },
    },
    Kind {
        names: "DPC DPCTmr ThreadedDPC Interrupt",
        header: "ElapsedTime, CPU,        ServiceAddr, Image!Function",
        rows: "SELECT *, CASE kind WHEN 'TimerDPC' THEN 'DPCTmr' WHEN 'ISR' THEN 'Interrupt' ELSE kind END AS event FROM dpcisr",
        fields: |names, row| {
            let (address, function) = names.frame(row.int("frame_id"), 0);
            vec![format!("{:>11}", row.us("duration_ns")), format!("{:>3}", row.text("cpu")), address, function]
        },
    },
    Kind {
        names: "Mark",
        header: "Label",
        rows: "SELECT *, 'Mark' AS event FROM marks",
        fields: |_, row| vec![printable(row.text("label"))],
    },
];

/// What the events' ids stand for.
struct Names {
    threads: HashMap<i64, Row>,
    frames: HashMap<i64, Row>,
    stacks: HashMap<i64, Vec<i64>>,
    /// By process, 0 for the kernel, and module. `None` where a module was mapped at several places.
    bases: HashMap<(i64, String), Option<u64>>,
    /// By CPU: when the current run ends, and its length.
    run_ending: HashMap<i64, (i64, String)>,
}

impl Names {
    fn new(session: &Session) -> Result<Self> {
        let by_key = |sql| -> Result<HashMap<i64, Row>> {
            Ok(session.query(sql)?.into_iter().map(|row| (row.int("key"), row)).collect())
        };
        let stack =
            |row: Row| (row.int("stack_id"), row.text("ids").split(' ').filter_map(|id| id.parse().ok()).collect());
        let bases = "SELECT CASE pid WHEN 0 THEN 0 ELSE process_key END AS space, name, CASE WHEN min(base) = max(base) THEN min(base) END AS base FROM images GROUP BY 1, 2";
        Ok(Self {
            threads: by_key(
                "SELECT n.*, thread_key AS key, start_frame_id FROM thread_names n JOIN threads USING (thread_key)",
            )?,
            frames: by_key("SELECT frame_id AS key, module, function, rva, address FROM frames")?,
            stacks: stream(session.lake, "SELECT stack_id, array_to_string(frame_ids, ' ') AS ids FROM stacks")?
                .map(|row| row.map(stack))
                .collect::<Result<_>>()?,
            bases: session
                .query(bases)?
                .iter()
                .map(|row| ((row.int("space"), row.text("name").to_owned()), row.text("base").parse().ok()))
                .collect(),
            run_ending: HashMap::new(),
        })
    }

    fn process(&self, row: &Row, thread_column: &str) -> String {
        self.threads.get(&row.int(thread_column)).map_or_else(|| format!("{:>16} (  -1)", "\"Unknown\""), Row::process)
    }

    /// A frame's address in that thread's process, and its name.
    fn frame(&self, frame_id: i64, thread_key: i64) -> (String, String) {
        let Some(frame) = self.frames.get(&frame_id) else { return (String::new(), "\"Unknown\"".to_owned()) };
        let process = self.threads.get(&thread_key).map_or(0, |thread| thread.int("process_key"));
        let base = [process, 0]
            .iter()
            .find_map(|&space| self.bases.get(&(space, frame.text("module").to_owned())))
            .copied()
            .flatten();
        let address = base.map(|base| base.wrapping_add(frame.address("rva"))).or(frame.text("address").parse().ok());
        let address = address.map(|address| format!("0x{address:016x}"));
        let unresolved = || address.clone().unwrap_or_else(|| format!("+{:#x}", frame.address("rva")));
        let name = format!("{}!{}", frame.name("module"), frame.get("function").map_or_else(unresolved, printable));
        (address.unwrap_or_default(), name)
    }

    fn write_stack(&self, row: &Row, on_one_line: bool, out: &mut Sink) -> Result<()> {
        let Some(frames) = self.stacks.get(&row.int("stack_id")) else { return Ok(()) };
        let start = format!("{:>23}, {:>10}, {}", "Stack", row.us("ts_ns"), wide(row, "stack_tid"));
        let leaf_first = frames.iter().rev().map(|&frame| self.frame(frame, row.int("stack_thread")));
        if on_one_line {
            return Ok(writeln!(
                out,
                "{start}, {}",
                leaf_first.map(|(address, name)| format!("{address}, {name}")).collect::<Vec<_>>().join(", ")
            )?);
        }
        Ok((1..)
            .zip(leaf_first)
            .try_for_each(|(number, (address, name))| writeln!(out, "{start}, {number:>3}, {address}, {name}"))?)
    }
}

fn write_events(session: &Session, kinds: &[Kind], with_stacks: bool, out: &mut Sink) -> Result<()> {
    writeln!(out, "BeginHeader")?;
    for kind in kinds {
        let header =
            kind.header.strip_prefix("P,").map_or_else(|| kind.header.to_owned(), |rest| format!("{PROCESS},{rest}"));
        for name in kind.names.split(' ') {
            let header =
                if name == "P-End" { header.replace("UserSid", "    Status, UserSid") } else { header.clone() };
            writeln!(out, "{name:>23},  TimeStamp, {header}")?;
        }
    }
    writeln!(out, "{:>23},  TimeStamp,   ThreadID, No.,            Address, Image!Function\nEndHeader", "Stack")?;

    // On one thread a scan keeps the order of the file.
    let mut in_order = LakeOptions::default();
    in_order.threads = Some(NonZeroUsize::MIN);
    let (lake, mut names) = (Lake::open(&session.trace().folder, &in_order)?, Names::new(session)?);
    let open = |kind: &Kind| {
        let order = if kind.rows.contains("is_end") { "ORDER BY ts_ns, is_end" } else { "" };
        stream(&lake, &format!("SELECT * FROM ({}) WHERE {} {order}", kind.rows, session.in_range("ts_ns")))
    };
    let mut streams: Vec<_> = kinds.iter().map(open).collect::<Result<_>>()?;
    let timed = |row: Option<Result<Row>>| -> Result<_> { Ok(row.transpose()?.map(|row| (row.int("ts_ns"), row))) };
    let mut heads: Vec<Option<(i64, Row)>> =
        streams.iter_mut().map(|rows| timed(rows.next())).collect::<Result<_>>()?;
    while let Some((_, next)) =
        heads.iter().enumerate().filter_map(|(index, head)| Some((head.as_ref()?.0, index))).min()
    {
        let Some((ts_ns, row)) = std::mem::replace(&mut heads[next], timed(streams[next].next())?) else { break };
        writeln!(
            out,
            "{:>23}, {:>10}, {}",
            row.text("event"),
            ts_ns / 1000,
            (kinds[next].fields)(&names, &row).join(", ")
        )?;
        if let Some(run_ns) = row.ns("run_ns") {
            names.run_ending.insert(row.int("cpu"), (ts_ns + run_ns, row.us("run_ns")));
        }
        if with_stacks {
            names.write_stack(&row, session.command.for_machine, out)?;
        }
    }
    Ok(())
}

pub fn dump(session: &Session, out: &mut Sink) -> Result<()> {
    write_events(session, &KINDS, true, out)
}

pub fn readythread(session: &Session, out: &mut Sink) -> Result<()> {
    let wake_ups = session.query("SELECT count(*) AS count FROM readythread")?[0].int("count");
    anyhow::ensure!(
        wake_ups > 0,
        "no wake-ups in {}; record them with `xperf -on PROC_THREAD+LOADER+CSWITCH+DISPATCHER`",
        session.trace().name
    );
    let lists = session.action.has_any(&["list", "stacks"]);
    if session.action.has("counts") || !lists {
        writeln!(out, "     Count,     By DPC, {PROCESS},   ThreadID")?;
        let sql = format!(
            "SELECT process_name, pid, tid, count(*) AS count, count(*) FILTER (WHERE in_dpc) AS by_dpc FROM readythread WHERE {}
            GROUP BY process_name, pid, tid, thread_key ORDER BY count DESC, tid",
            session.in_range("ts_ns")
        );
        for row in session.query(&sql)? {
            writeln!(
                out,
                "{}, {}, {}, {}",
                wide(&row, "count"),
                wide(&row, "by_dpc"),
                row.process(),
                wide(&row, "tid")
            )?;
        }
    }
    if lists { write_events(session, &[WAKE_UPS], session.action.has("stacks"), out) } else { Ok(()) }
}
