//! `-a diskio`, `-a hardfault` and `-a filename`.

use anyhow::Result;

use super::session::{Row, Session, intervals};
use crate::output::Sink;

pub fn diskio(session: &Session, out: &mut Sink) -> Result<()> {
    session.require("disk")?;
    let action = session.action;
    if action.has("util") || !action.has_any(&["summary", "counts", "detail", "overlap"]) {
        usage(session, out)?;
    }
    if action.has("summary") {
        summary(session, out)?;
    }
    if action.has("counts") {
        writeln!(out, "   Reads,   Writes,  Flushes,     Process Name ( PID)")?;
        for row in session.report("disk", &["process"])? {
            writeln!(
                out,
                "{:>8}, {:>8}, {:>8}, {}",
                row.text("reads"),
                row.text("writes"),
                row.text("flushes"),
                row.process()
            )?;
        }
    }
    if action.has_any(&["detail", "overlap"]) {
        detail(session, out)?;
    }
    Ok(())
}

fn usage(session: &Session, out: &mut Sink) -> Result<()> {
    let rows = session.timeline("disk-timeline", &["disk"], session.interval_ns("util", 1)?)?;
    writeln!(
        out,
        "Start Time,  End Time{}",
        ",    Read,   Write, Usage %".repeat(intervals(&rows).next().map_or(1, <[Row]>::len))
    )?;
    for disks in intervals(&rows) {
        let triple = |disk: &Row| {
            format!(",{:>8},{:>8},{:>8.2}", disk.text("reads"), disk.text("writes"), disk.float("usage_pct"))
        };
        writeln!(
            out,
            "{:>10},{:>10}{}",
            disks[0].us("start_ms"),
            disks[0].us("end_ms"),
            disks.iter().map(triple).collect::<String>()
        )?;
    }
    Ok(())
}

fn summary(session: &Session, out: &mut Sink) -> Result<()> {
    let triple = |name: &str, which: &str| {
        format!(
            "count(*) FILTER (WHERE {which}) AS {name}_count, coalesce(sum(size_bytes) FILTER (WHERE {which}), 0) AS {name}_bytes,
            coalesce(sum(service_ns) FILTER (WHERE {which}), 0) AS {name}_ns"
        )
    };
    let triples = [triple("all", "true"), triple("read", "operation = 'Read'"), triple("write", "operation = 'Write'")]
        .join(", ");
    let sql = format!(
        "SELECT path, {triples}, sum(io_ns) AS io_ns FROM diskio WHERE {} GROUP BY path ORDER BY all_ns DESC, path",
        session.in_range("ts_ns")
    );
    writeln!(
        out,
        "Count,     Size,     SrvT,  R-Count,   R-Size,   R-SrvT,  W-Count,   W-Size,   W-SrvT,   IOTime, Filename"
    )?;
    for row in session.query(&sql)? {
        write!(out, "{:>4}, {:>8}, {:>8}", row.text("all_count"), row.text("all_bytes"), row.us("all_ns"))?;
        for name in ["read", "write"] {
            write!(
                out,
                ", {:>8}, {:>8}, {:>8}",
                row.text(&format!("{name}_count")),
                row.text(&format!("{name}_bytes")),
                row.us(&format!("{name}_ns"))
            )?;
        }
        writeln!(out, ", {:>8}, {}", row.us("io_ns"), row.name("path"))?;
    }
    Ok(())
}

/// How many other I/Os of the disk overlap one, by whether they were initiated and completed
/// before or after it.
#[derive(Clone, Default)]
struct Overlaps {
    before_before: u32,
    before_after: u32,
    after_before: u32,
    after_after: u32,
}

fn overlaps(rows: &[Row]) -> Vec<Overlaps> {
    let mut by_start: Vec<_> = rows
        .iter()
        .enumerate()
        .map(|(index, row)| (row.int("disk"), row.int("start_ns"), row.int("ts_ns"), index))
        .collect();
    by_start.sort_unstable();
    let (mut counts, mut in_flight) = (vec![Overlaps::default(); rows.len()], Vec::new());
    for (disk, start_ns, end_ns, index) in by_start {
        in_flight.retain(|&(other_disk, other_end_ns, _)| other_disk == disk && other_end_ns > start_ns);
        for &(_, other_end_ns, other) in &in_flight {
            let other: usize = other;
            if other_end_ns <= end_ns {
                counts[index].before_before += 1;
                counts[other].after_after += 1;
            } else {
                counts[index].before_after += 1;
                counts[other].after_before += 1;
            }
        }
        in_flight.push((disk, end_ns, index));
    }
    counts
}

fn detail(session: &Session, out: &mut Sink) -> Result<()> {
    // Scripts expect the header on line 8.
    writeln!(
        out,
        "\nQD/I: other I/Os in flight on the disk when this one was initiated\nQD/C: the same when it completed\n\
         IBCB: overlapping I/Os initiated before and completed before it\nIBCA: initiated before and completed after it\n\
         IACB: initiated after and completed before it\n\n   \
         IO Type, Start Time,   End Time,    IO Time,  Disk SrvT,    IO Size,  Byte Offset,  Pri, QD/I, QD/C, IBCB, IBCA, IACB,     Process Name ( PID), Disk, Filename"
    )?;
    let rows = session
        .query(&format!("SELECT *, {} AS is_shown FROM diskio ORDER BY ts_ns, start_ns", session.in_range("ts_ns")))?;
    for (row, counts) in rows.iter().zip(overlaps(&rows)).filter(|(row, _)| row.text("is_shown") == "true") {
        let Overlaps { before_before, before_after, after_before, after_after } = counts;
        let times =
            ["start_ns", "ts_ns", "io_ns", "service_ns"].map(|column| format!("{:>10}", row.us(column))).join(", ");
        let depths =
            [row.int("queue_depth") as u32, before_after + after_after, before_before, before_after, after_before];
        let depths = depths.map(|depth| format!("{depth:>4}")).join(", ");
        let (operation, size, offset) =
            (format!("Disk{}", row.text("operation")), row.int("size_bytes"), row.int("offset_bytes"));
        let (priority, disk) = (row.io_priority(), row.text("disk"));
        writeln!(
            out,
            "{operation:>10}, {times}, 0x{size:08x}, 0x{offset:010x}, {priority:>4}, {depths}, {}, {disk:>4}, {}",
            row.process(),
            row.name("path")
        )?;
    }
    Ok(())
}

pub fn hardfault(session: &Session, out: &mut Sink) -> Result<()> {
    let mut rows = session.report("hardfaults", &["process", "file"])?;
    let first = |row: &Row| if session.action.has("file") { row.name("path") } else { row.process().trim().to_owned() };
    rows.sort_by_cached_key(|row| (first(row), -row.int(if session.action.has("bytes") { "bytes" } else { "count" })));
    writeln!(out, "    Process Name ( PID),    Count,      Bytes,  Time (us), Filename")?;
    for row in rows {
        writeln!(
            out,
            "{}, {:>8}, {:>10}, {:>10}, {}",
            row.process(),
            row.text("count"),
            row.text("bytes"),
            row.us("total_ms"),
            row.name("path")
        )?;
    }
    Ok(())
}

pub fn filename(session: &Session, out: &mut Sink) -> Result<()> {
    let named = session.query("SELECT count(*) AS count FROM files")?[0].int("count");
    anyhow::ensure!(
        named > 0,
        "no file names in {}; record them with `xperf -on PROC_THREAD+FILENAME`",
        session.trace().name
    );
    writeln!(out, "           FileKey, Filename")?;
    let sql = format!(
        "SELECT DISTINCT file_key, path FROM files WHERE {} ORDER BY path, file_key",
        session.in_range("ts_ns")
    );
    Ok(session
        .query(&sql)?
        .iter()
        .try_for_each(|row| writeln!(out, "0x{:016x}, {}", row.address("file_key"), row.name("path")))?)
}
