//! Each kind of line. A field that the lake does not keep is left empty.

use super::names::Names;
use crate::output::printable;
use crate::rows::Row;

/// A kind of line: its names, its header after the time stamp, and a query with `event` and `ts_ns`.
pub struct Kind {
    pub names: &'static str,
    pub header: &'static str,
    pub rows: &'static str,
    pub fields: fn(&Names, &Row) -> Vec<String>,
}

pub const PROCESS: &str = "    Process Name ( PID)";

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

pub fn wide(row: &Row, column: &str) -> String {
    format!("{:>10}", row.text(column))
}

fn hex(row: &Row, column: &str) -> String {
    row.get(column).map(|_| format!("0x{:08x}", row.address(column))).unwrap_or_default()
}

pub const WAKE_UPS: Kind = Kind {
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

pub const KINDS: [Kind; 10] = [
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
