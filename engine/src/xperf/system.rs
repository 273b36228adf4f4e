//! Writes `-a marks`, `-a tracestats` and `-a sysconfig`.

use std::io::Write;

use chrono::DateTime;
use xparq_lake::message;

use super::context::ActionContext;
use super::fields::XperfFields;
use crate::error::{Error, Result};

/// A trace without marks gives just the header, which is what scripts expect.
pub fn marks(context: &ActionContext, out: &mut dyn Write) -> Result<()> {
    let marks = format!("FROM marks WHERE {}", context.in_range("ts_ns"));
    if context.action.has("summary") {
        writeln!(out, "     Count, Label")?;
        for row in
            context.query(&format!("SELECT label, count(*) AS count {marks} GROUP BY label ORDER BY min(ts_ns)"))?
        {
            writeln!(out, "{:>10}, {}", row.int("count")?, row.field("label")?)?;
        }
        return Ok(());
    }
    writeln!(out, "              Mark Type,  TimeStamp, Label")?;
    for row in context.query(&format!("SELECT ts_ns, label {marks} ORDER BY ts_ns, label"))? {
        writeln!(out, "{:>23}, {:>10}, {}", "Mark", row.us("ts_ns")?, row.field("label")?)?;
    }
    Ok(())
}

pub fn tracestats(context: &ActionContext, out: &mut dyn Write) -> Result<()> {
    let value_of = |option| context.action.values(option).and_then(<[String]>::first).map(|value| value.to_lowercase());
    if let Some(zone) = value_of("timezone").filter(|zone| zone != "utc") {
        return Err(Error::invalid(message!(
        ["timezone"] " {zone} is not supported: a trace does not say whether daylight saving was in force"
        )));
    } else if let Some(span) = value_of("timespan").filter(|span| span != "actual") {
        return Err(Error::invalid(message!(["timespan"] " {span} is not supported")));
    }
    let trace = &context.query("SELECT * FROM traces")?[0];
    let wall_time = |column: &str, later_ns: Option<i64>| -> Result<String> {
        let time_us = trace.optional::<i64>(column)?.zip(later_ns).map(|(us, later_ns)| us + later_ns / 1000);
        let time = time_us.and_then(DateTime::from_timestamp_micros);
        Ok(time.map(|time| time.format("%Y/%m/%d:%H:%M:%S%.6f0").to_string()).unwrap_or_default())
    };
    let mut lines = vec![
        ("Number of Processors", trace.field("cpu_count")?),
        ("OS Version", trace.field("os_version")?),
        ("OS Build Number", trace.field("os_build")?),
        ("Clock type", trace.field("clock")?),
        ("Boot time (UTC)", wall_time("boot_time", Some(0))?),
        ("Start time (UTC)", wall_time("start_time", Some(0))?),
        ("End time (UTC)", wall_time("start_time", trace.get("last_record_ns")?)?),
        ("Total # Lost Buffers", trace.field("buffers_lost")?),
        ("Total # Lost Events", trace.field("events_lost")?),
    ];
    if context.action.has("timespan") {
        lines.extend([("Logging began (us)", trace.us("begin_ns")?), ("Logging ended (us)", trace.us("end_ns")?)]);
    }
    lines.iter().try_for_each(|(label, value)| writeln!(out, "{label:<20} : {value}"))?;
    if context.action.has("detail") {
        writeln!(out, "\n  Type, Version,      Count,    TotalSize, Name")?;
        for row in context.query("SELECT * FROM event_counts ORDER BY provider, event_id, version")? {
            writeln!(
                out,
                "0x{:04x}, {:>7}, {:>10}, {:>12}, {}: {}",
                row.bits("event_id")?.unwrap_or(0),
                row.field("version")?,
                row.field("count")?,
                row.field("bytes")?,
                row.field("provider")?,
                row.field("event")?
            )?;
        }
    }
    Ok(())
}

pub fn sysconfig(context: &ActionContext, out: &mut dyn Write) -> Result<()> {
    let mut last_heading = String::new();
    for row in context.report("sysconfig", &[])? {
        let (section, key) = (row.text("section")?, row.text("key")?);
        let option = match (section, key) {
            ("machine", "computer_name" | "domain") => "netidentity",
            ("machine", "memory_mb" | "page_size" | "allocation_granularity") => "memory",
            ("machine", _) => "cpu",
            ("paths" | "platform", _) => "build",
            ("volume" | "volume_mapping", _) => "disk",
            ("ide_channel", _) => "idechannel",
            ("service", _) => "services",
            (section, _) => section,
        };
        if !context.action.options.is_empty() && !context.action.has(option) {
            continue;
        }
        let heading = format!("{section} {}", row.field("item")?);
        if heading != last_heading {
            writeln!(out, "[{}]", heading.trim_end())?;
            last_heading = heading;
        }
        writeln!(out, "  {key:<22} : {}", row.name("value")?)?;
    }
    Ok(())
}
