//! `-a dumper` and `-a readythread`: events as lines, in time order.
//!
//! The tables are each in time order, so they are read side by side and merged, and memory does not
//! grow with the number of events.

mod kinds;
mod names;

use std::num::NonZeroUsize;

use anyhow::Result;
use xparq_queries::{Lake, LakeOptions};

use self::kinds::{KINDS, Kind, PROCESS, WAKE_UPS, wide};
use self::names::Names;
use super::session::{Row, Session, stream};
use crate::output::Sink;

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
