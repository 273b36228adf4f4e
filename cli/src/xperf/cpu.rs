//! `-a profile` and `-a cswitch`.

use anyhow::Result;

use super::session::{Row, Session, intervals};
use crate::output::Sink;

fn percent_by_cpu(session: &Session, rows: &[Row], percent: impl Fn(&Row) -> f64, out: &mut Sink) -> Result<()> {
    let cpus: String = (0..session.trace().cpu_count).map(|cpu| format!(",{:>7}", format!("Cpu {cpu}"))).collect();
    writeln!(out, " StartTime,   EndTime{cpus}")?;
    for interval in intervals(rows) {
        let percents: String = interval.iter().map(|cpu| format!(",{:>7.2}", percent(cpu))).collect();
        writeln!(out, "{:>10},{:>10}{percents}", interval[0].us("start_ms"), interval[0].us("end_ms"))?;
    }
    Ok(())
}

pub fn profile(session: &Session, out: &mut Sink) -> Result<()> {
    let action = session.action;
    if action.has("util") || !action.has_any(&["detail", "freq"]) {
        percent_by_cpu(
            session,
            &session.timeline("weight-timeline", &["cpu"], session.interval_ns("util", 1)?)?,
            |cpu| cpu.float("weight_pct"),
            out,
        )?;
    }
    if action.has("freq") {
        session.require("weight")?;
        writeln!(out, "  Interval (us) at the first sample")?;
        writeln!(out, "{:>15}", session.query("SELECT sample_interval_ns FROM traces")?[0].us("sample_interval_ns"))?;
    }
    if action.has("detail") {
        session.require("weight")?;
        let with_functions = session.command.symbols;
        writeln!(
            out,
            "   Process Name ( PID),     Weight,    Usage %,          Module Name{}",
            if with_functions { "!Function Name" } else { "" }
        )?;
        let rows = session.report("weight", &["process", if with_functions { "function" } else { "module" }])?;
        for row in rows.iter().filter(|row| row.int("samples") > 0) {
            let function = if with_functions { format!("!{}", row.name("function")) } else { String::new() };
            let process = format!("{:>15} ({:>4})", row.name("process_name"), row.get("pid").unwrap_or("-1"));
            writeln!(
                out,
                "{process}, {:>10}, {:>10.2}, {:>20}{function}",
                row.us("weight_ms"),
                row.float("weight_pct"),
                row.name("module")
            )?;
        }
    }
    Ok(())
}

pub fn cswitch(session: &Session, out: &mut Sink) -> Result<()> {
    let action = session.action;
    // Before a CPU's first switch and after its last, no thread is known to have used it.
    let available: fn(&Row) -> f64 = |cpu| (100.0 - cpu.float("cpu_pct")).max(0.0);
    for (option, percent) in [("avail", available), ("util", |cpu| cpu.float("cpu_pct"))] {
        if action.has(option) || (option == "avail" && !action.has_any(&["util", "process", "thread"])) {
            percent_by_cpu(
                session,
                &session.timeline("cpu-timeline", &["cpu"], session.interval_ns(option, 1)?)?,
                percent,
                out,
            )?;
        }
    }
    for by in ["process", "thread"].into_iter().filter(|by| action.has(by)) {
        let rows = session.report("cpu", &[by])?;
        writeln!(out, "   CPU (us),     Process Name ( PID){}", if by == "thread" { ",   ThreadID" } else { "" })?;
        for row in rows.iter().filter(|row| row.get("cpu_ms").is_some()) {
            let thread = row.get("tid").map(|tid| format!(", {tid:>10}")).unwrap_or_default();
            writeln!(out, "{:>11}, {}{thread}", row.us("cpu_ms"), row.process())?;
        }
    }
    Ok(())
}
