//! Writes `-a diskio`, `-a hardfault` and `-a filename`.

use std::io::Write;

use xparq_lake::Row;

use super::context::ActionContext;
use super::fields::XperfFields;
use crate::error::Result;

pub fn diskio(context: &ActionContext, out: &mut dyn Write) -> Result<()> {
    context.require("disk")?;
    let action = context.action;
    if action.has("util") || !action.has_any(&["summary", "counts", "detail", "overlap"]) {
        usage(context, out)?;
    }
    if action.has("summary") {
        summary(context, out)?;
    }
    if action.has("counts") {
        writeln!(out, "   Reads,   Writes,  Flushes,     Process Name ( PID)")?;
        for row in context.report("disk", &["process"])? {
            writeln!(
                out,
                "{:>8}, {:>8}, {:>8}, {}",
                row.field("reads")?,
                row.field("writes")?,
                row.field("flushes")?,
                row.process()?
            )?;
        }
    }
    if action.has_any(&["detail", "overlap"]) {
        detail(context, out)?;
    }
    Ok(())
}

fn usage(context: &ActionContext, out: &mut dyn Write) -> Result<()> {
    let intervals = context.timeline("disk-timeline", &["disk"], context.interval_ns("util", 1)?)?;
    writeln!(
        out,
        "Start Time,  End Time{}",
        ",    Read,   Write, Usage %".repeat(intervals.first().map_or(1, Vec::len))
    )?;
    for disks in &intervals {
        write!(out, "{:>10},{:>10}", disks[0].us("start_ms")?, disks[0].us("end_ms")?)?;
        for disk in disks {
            let usage_pct = disk.optional("usage_pct")?.unwrap_or(0.0_f64);
            write!(out, ",{:>8},{:>8},{usage_pct:>8.2}", disk.field("reads")?, disk.field("writes")?)?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn summary(context: &ActionContext, out: &mut dyn Write) -> Result<()> {
    let totals_sql = |name: &str, condition: &str| {
        format!(
            "count(*) FILTER (WHERE {condition}) AS {name}_count, coalesce(sum(size_bytes) FILTER (WHERE {condition}), 0) AS {name}_bytes,
            coalesce(sum(service_ns) FILTER (WHERE {condition}), 0) AS {name}_ns"
        )
    };
    let totals = [
        totals_sql("all", "true"),
        totals_sql("read", "operation = 'Read'"),
        totals_sql("write", "operation = 'Write'"),
    ]
    .join(", ");
    let sql = format!(
        "SELECT path, {totals}, sum(io_ns) AS io_ns FROM diskio WHERE {} GROUP BY path ORDER BY all_ns DESC, path",
        context.in_range("ts_ns")
    );
    writeln!(
        out,
        "Count,     Size,     SrvT,  R-Count,   R-Size,   R-SrvT,  W-Count,   W-Size,   W-SrvT,   IOTime, Filename"
    )?;
    for row in context.query(&sql)? {
        write!(out, "{:>4}, {:>8}, {:>8}", row.field("all_count")?, row.field("all_bytes")?, row.us("all_ns")?)?;
        for name in ["read", "write"] {
            write!(
                out,
                ", {:>8}, {:>8}, {:>8}",
                row.field(&format!("{name}_count"))?,
                row.field(&format!("{name}_bytes"))?,
                row.us(&format!("{name}_ns"))?
            )?;
        }
        writeln!(out, ", {:>8}, {}", row.us("io_ns")?, row.name("path")?)?;
    }
    Ok(())
}

/// The numbers of other I/Os on the same disk that overlap one I/O. In each field's name, the first word says whether
/// they were initiated before or after it, and the second whether they completed before or after it.
#[derive(Clone, Default)]
struct Overlaps {
    before_before: u32,
    before_after: u32,
    after_before: u32,
    after_after: u32,
}

fn overlaps(rows: &[Row]) -> Result<Vec<Overlaps>> {
    let mut by_start = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let end_ns = row.int("ts_ns")?;
        by_start.push((row.int("disk")?, row.optional("start_ns")?.unwrap_or(end_ns), end_ns, index));
    }
    by_start.sort_unstable();
    let mut counts = vec![Overlaps::default(); rows.len()];
    let mut in_flight: Vec<(i64, i64, usize)> = Vec::new();
    for (disk, start_ns, end_ns, index) in by_start {
        in_flight.retain(|&(other_disk, other_end_ns, _)| other_disk == disk && other_end_ns > start_ns);
        for &(_, other_end_ns, other) in &in_flight {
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
    Ok(counts)
}

fn detail(context: &ActionContext, out: &mut dyn Write) -> Result<()> {
    // Scripts expect the header on line 8.
    writeln!(
        out,
        "\nQD/I: other I/Os in flight on the disk when this one was initiated\nQD/C: the same when it completed\n\
         IBCB: overlapping I/Os initiated before and completed before it\nIBCA: initiated before and completed after it\n\
         IACB: initiated after and completed before it\n\n   \
         IO Type, Start Time,   End Time,    IO Time,  Disk SrvT,    IO Size,  Byte Offset,  Pri, QD/I, QD/C, IBCB, IBCA, IACB,     Process Name ( PID), Disk, Filename"
    )?;
    let rows = context
        .query(&format!("SELECT *, {} AS is_shown FROM diskio ORDER BY ts_ns, start_ns", context.in_range("ts_ns")))?;
    for (row, counts) in rows.iter().zip(overlaps(&rows)?) {
        if !row.get::<bool>("is_shown")? {
            continue;
        }
        let Overlaps { before_before, before_after, after_before, after_after } = counts;
        let times = format!(
            "{:>10}, {:>10}, {:>10}, {:>10}",
            row.us("start_ns")?,
            row.us("ts_ns")?,
            row.us("io_ns")?,
            row.us("service_ns")?
        );
        let depths = [
            row.optional("queue_depth")?.unwrap_or(0),
            before_after + after_after,
            before_before,
            before_after,
            after_before,
        ];
        let depths = depths.map(|depth| format!("{depth:>4}")).join(", ");
        let operation = format!("Disk{}", row.text("operation")?);
        // A flush has no size and no offset, and xperf prints 0 for both.
        let [size, offset] = [row.bits("size_bytes")?, row.bits("offset_bytes")?].map(Option::unwrap_or_default);
        let priority = row.io_priority()?;
        let disk = row.int("disk")?;
        writeln!(
            out,
            "{operation:>10}, {times}, 0x{size:08x}, 0x{offset:010x}, {priority:>4}, {depths}, {}, {disk:>4}, {}",
            row.process()?,
            row.name("path")?
        )?;
    }
    Ok(())
}

pub fn hardfault(context: &ActionContext, out: &mut dyn Write) -> Result<()> {
    let mut rows = Vec::new();
    for row in context.report("hardfaults", &["process", "file"])? {
        let group = if context.action.has("file") { row.name("path")? } else { row.process()?.trim().to_owned() };
        let size = row.optional::<i64>(if context.action.has("bytes") { "bytes" } else { "count" })?;
        rows.push(((group, std::cmp::Reverse(size)), row));
    }
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    writeln!(out, "    Process Name ( PID),    Count,      Bytes,  Time (us), Filename")?;
    for (_, row) in rows {
        writeln!(
            out,
            "{}, {:>8}, {:>10}, {:>10}, {}",
            row.process()?,
            row.field("count")?,
            row.field("bytes")?,
            row.us("total_ms")?,
            row.name("path")?
        )?;
    }
    Ok(())
}

pub fn filename(context: &ActionContext, out: &mut dyn Write) -> Result<()> {
    context.require_rows("files", "file names", "PROC_THREAD+FILENAME")?;
    writeln!(out, "           FileKey, Filename")?;
    let sql = format!(
        "SELECT DISTINCT file_key, path FROM files WHERE {} ORDER BY path, file_key",
        context.in_range("ts_ns")
    );
    for row in context.query(&sql)? {
        writeln!(out, "0x{:016x}, {}", row.get::<u64>("file_key")?, row.name("path")?)?;
    }
    Ok(())
}
