//! `-a marks`, `-a tracestats` and `-a sysconfig`.

use anyhow::{Result, bail};
use chrono::DateTime;

use super::session::Session;
use crate::exit::Usage;
use crate::output::{Sink, printable};

/// A trace without marks gives just the header, which is what scripts expect.
pub fn marks(session: &Session, out: &mut Sink) -> Result<()> {
    let marks = format!("FROM marks WHERE {}", session.in_range("ts_ns"));
    if session.action.has("summary") {
        writeln!(out, "     Count, Label")?;
        let rows =
            session.query(&format!("SELECT label, count(*) AS count {marks} GROUP BY label ORDER BY min(ts_ns)"))?;
        return Ok(rows
            .iter()
            .try_for_each(|row| writeln!(out, "{:>10}, {}", row.text("count"), printable(row.text("label"))))?);
    }
    writeln!(out, "              Mark Type,  TimeStamp, Label")?;
    let rows = session.query(&format!("SELECT ts_ns, label {marks} ORDER BY ts_ns, label"))?;
    Ok(rows.iter().try_for_each(|row| {
        writeln!(out, "{:>23}, {:>10}, {}", "Mark", row.us("ts_ns"), printable(row.text("label")))
    })?)
}

pub fn tracestats(session: &Session, out: &mut Sink) -> Result<()> {
    let value_of = |option| session.action.values(option).and_then(<[String]>::first).map(|value| value.to_lowercase());
    if let Some(zone) = value_of("timezone").filter(|zone| zone != "utc") {
        bail!(Usage(format!(
            "-timezone {zone} is not supported: a trace does not say whether daylight saving was in force"
        )));
    } else if let Some(span) = value_of("timespan").filter(|span| span != "actual") {
        bail!(Usage(format!("-timespan {span} is not supported")));
    }
    let trace = &session
        .query("SELECT *, CAST(start_time AS BIGINT) AS start_us, CAST(boot_time AS BIGINT) AS boot_us FROM traces")?
        [0];
    let wall_time = |column: &str, later_ns: i64| {
        let time = trace.get(column).and_then(|_| DateTime::from_timestamp_micros(trace.int(column) + later_ns / 1000));
        time.map(|time| time.format("%Y/%m/%d:%H:%M:%S%.6f0").to_string()).unwrap_or_default()
    };
    let mut lines = vec![
        ("Number of Processors", trace.text("cpu_count").to_owned()),
        ("OS Version", trace.text("os_version").to_owned()),
        ("OS Build Number", trace.text("os_build").to_owned()),
        ("Clock type", trace.text("clock").to_owned()),
        ("Boot time (UTC)", wall_time("boot_us", 0)),
        ("Start time (UTC)", wall_time("start_us", 0)),
        ("End time (UTC)", wall_time("start_us", trace.int("last_record_ns"))),
        ("Total # Lost Buffers", trace.text("buffers_lost").to_owned()),
        ("Total # Lost Events", trace.text("events_lost").to_owned()),
    ];
    if session.action.has("timespan") {
        lines.extend([("Logging began (us)", trace.us("begin_ns")), ("Logging ended (us)", trace.us("end_ns"))]);
    }
    lines.iter().try_for_each(|(label, value)| writeln!(out, "{label:<20} : {value}"))?;
    if session.action.has("detail") {
        writeln!(out, "\n  Type, Version,      Count,    TotalSize, Name")?;
        for row in session.query("SELECT * FROM event_counts ORDER BY provider, event_id, version")? {
            let [version, count, bytes, provider, event] =
                ["version", "count", "bytes", "provider", "event"].map(|name| row.text(name));
            writeln!(
                out,
                "0x{:04x}, {version:>7}, {count:>10}, {bytes:>12}, {provider}: {event}",
                row.int("event_id")
            )?;
        }
    }
    Ok(())
}

pub fn sysconfig(session: &Session, out: &mut Sink) -> Result<()> {
    let rows = session.report("sysconfig", &[])?;
    let shown = rows.iter().filter(|row| {
        let option = match (row.text("section"), row.text("key")) {
            ("machine", "computer_name" | "domain") => "netidentity",
            ("machine", "memory_mb" | "page_size" | "allocation_granularity") => "memory",
            ("machine", _) => "cpu",
            ("paths" | "platform", _) => "build",
            ("volume" | "volume_mapping", _) => "disk",
            ("ide_channel", _) => "idechannel",
            ("service", _) => "services",
            (section, _) => section,
        };
        session.action.options.is_empty() || session.action.has(option)
    });
    let mut last_heading = String::new();
    for row in shown {
        let heading = printable(&format!("{} {}", row.text("section"), row.text("item")));
        if heading != last_heading {
            writeln!(out, "[{}]", heading.trim_end())?;
            last_heading = heading;
        }
        writeln!(out, "  {:<22} : {}", row.text("key"), row.name("value"))?;
    }
    Ok(())
}
