//! Writes `-a profile` and `-a cswitch`.

use std::io::Write;

use xparq_lake::Row;

use super::context::ActionContext;
use super::fields::XperfFields;
use crate::error::Result;

fn percent_by_cpu(
    context: &ActionContext,
    intervals: &[Vec<Row>],
    percent: fn(&Row) -> Result<f64>,
    out: &mut dyn Write,
) -> Result<()> {
    let cpus: String = (0..context.trace.cpu_count).map(|cpu| format!(",{:>7}", format!("Cpu {cpu}"))).collect();
    writeln!(out, " StartTime,   EndTime{cpus}")?;
    for cpus in intervals {
        write!(out, "{:>10},{:>10}", cpus[0].us("start_ms")?, cpus[0].us("end_ms")?)?;
        for cpu in cpus {
            write!(out, ",{:>7.2}", percent(cpu)?)?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// Reads a percentage that is NULL where nothing was measured. xperf prints 0 there.
fn usage(row: &Row, column: &str) -> Result<f64> {
    Ok(row.optional(column)?.unwrap_or(0.0))
}

pub fn profile(context: &ActionContext, out: &mut dyn Write) -> Result<()> {
    let action = context.action;
    if action.has("util") || !action.has_any(&["detail", "freq"]) {
        percent_by_cpu(
            context,
            &context.timeline("weight-timeline", &["cpu"], context.interval_ns("util", 1)?)?,
            |cpu| usage(cpu, "weight_pct"),
            out,
        )?;
    }
    if action.has("freq") {
        context.require("weight")?;
        writeln!(out, "  Interval (us) at the first sample")?;
        writeln!(out, "{:>15}", context.query("SELECT sample_interval_ns FROM traces")?[0].us("sample_interval_ns")?)?;
    }
    if action.has("detail") {
        context.require("weight")?;
        let with_functions = context.style.shows_functions;
        writeln!(
            out,
            "   Process Name ( PID),     Weight,    Usage %,          Module Name{}",
            if with_functions { "!Function Name" } else { "" }
        )?;
        let rows = context.report("weight", &["process", if with_functions { "function" } else { "module" }])?;
        for row in &rows {
            if row.int("samples")? == 0 {
                continue;
            }
            let function = if with_functions { format!("!{}", row.name("function")?) } else { String::new() };
            let process = format!("{:>15} ({:>4})", row.name("process_name")?, row.id("pid")?);
            writeln!(
                out,
                "{process}, {:>10}, {:>10.2}, {:>20}{function}",
                row.us("weight_ms")?,
                usage(row, "weight_pct")?,
                row.name("module")?
            )?;
        }
    }
    Ok(())
}

pub fn cswitch(context: &ActionContext, out: &mut dyn Write) -> Result<()> {
    let action = context.action;
    // No thread is known to run before a CPU's first switch or after its last, so that time counts as available.
    let available: fn(&Row) -> Result<f64> = |cpu| Ok((100.0 - usage(cpu, "cpu_pct")?).max(0.0));
    for (option, percent) in [("avail", available), ("util", |cpu| usage(cpu, "cpu_pct"))] {
        if action.has(option) || (option == "avail" && !action.has_any(&["util", "process", "thread"])) {
            percent_by_cpu(
                context,
                &context.timeline("cpu-timeline", &["cpu"], context.interval_ns(option, 1)?)?,
                percent,
                out,
            )?;
        }
    }
    for by in ["process", "thread"].into_iter().filter(|by| action.has(by)) {
        let rows = context.report("cpu", &[by])?;
        writeln!(out, "   CPU (us),     Process Name ( PID){}", if by == "thread" { ",   ThreadID" } else { "" })?;
        for row in &rows {
            if row.ns("cpu_ms")?.is_none() {
                continue;
            }
            let tid: Option<i64> = if by == "thread" { row.get("tid")? } else { None };
            let thread = tid.map(|tid| format!(", {tid:>10}")).unwrap_or_default();
            writeln!(out, "{:>11}, {}{thread}", row.us("cpu_ms")?, row.process()?)?;
        }
    }
    Ok(())
}
