//! `-a dpcisr`. Times are from start to end, so a DPC's include the ISRs that interrupted it.

use std::collections::BTreeMap;

use anyhow::Result;

use super::session::{Row, Session, intervals};
use crate::output::Sink;

const RULE: &str = "--------------------------";
const BAND_LIMITS_PCT: [u32; 9] = [0, 1, 5, 10, 20, 40, 60, 80, 100];

/// The nanoseconds of `kind` on each CPU.
fn by_cpu<'a>(session: &Session, rows: impl IntoIterator<Item = &'a Row>, kind: &str) -> Vec<i64> {
    let mut times_ns = vec![0; session.trace().cpu_count as usize];
    for row in rows.into_iter().filter(|row| row.text("kind") == kind) {
        times_ns[row.int("cpu") as usize] += row.ns("total_ms").unwrap_or_default();
    }
    times_ns
}

fn percent(time_ns: i64, span_ns: i64) -> f64 {
    100.0 * time_ns as f64 / span_ns.max(1) as f64
}

fn usages(times_ns: &[i64], span_ns: i64) -> String {
    times_ns.iter().map(|&ns| format!("{:>9} {:>6.2}", ns / 1000, percent(ns, span_ns))).collect::<Vec<_>>().join(", ")
}

/// Each interval's start and end, and its nanoseconds of `kind` on each CPU. Quiet ones too.
fn timeline(session: &Session, interval_ns: i64, kind: &str) -> Result<Vec<(i64, i64, Vec<i64>)>> {
    let rows = session.timeline("dpcisr-timeline", &["cpu"], interval_ns)?;
    let bound = |rows: &[Row], column| rows[0].ns(column).unwrap_or_default();
    Ok(intervals(&rows)
        .map(|rows| (bound(rows, "start_ms"), bound(rows, "end_ms"), by_cpu(session, rows, kind)))
        .collect())
}

pub fn write(session: &Session, out: &mut Sink) -> Result<()> {
    session.require("dpcisr")?;
    let action = session.action;
    let wants = |part: &str, parts: &[&str]| action.has(part) || !action.has_any(parts);
    let wants_report = |part| wants(part, &["summary", "interval", "bucket"]);
    let kinds = [("dpc", "DPC", "DPC Info"), ("isr", "ISR", "Interrupt Info")];
    let kinds = || kinds.iter().filter(|kind| wants(kind.0, &["dpc", "isr"]));
    for (_, kind, title) in kinds() {
        writeln!(out, "{RULE}\n{title}\n")?;
        if wants_report("summary") {
            summary(session, kind, out)?;
            histograms(session, kind, out)?;
        }
        if wants_report("interval") {
            usage_over_time(session, kind, out)?;
        }
    }
    if wants_report("bucket") {
        let interval_ns = session.interval_ns("bucket", 2)?;
        writeln!(
            out,
            "{RULE}\nDistribution of number of {} ms intervals w.r.t. DPC/ISR usage:",
            interval_ns / 1_000_000
        )?;
        for (_, kind, _) in kinds() {
            distribution(session, interval_ns, kind, out)?;
        }
    }
    Ok(())
}

fn summary(session: &Session, kind: &str, out: &mut Sink) -> Result<()> {
    let ((from_ns, until_ns), cpus) = (session.bounds_ns(), 0..session.trace().cpu_count);
    writeln!(out, "{RULE}\nCPU Usage Summing By Module For the Whole Trace\n")?;
    writeln!(out, "CPU Usage from {} us to {} us:\n", from_ns / 1000, until_ns / 1000)?;
    writeln!(
        out,
        "{}",
        cpus.clone().map(|cpu| format!("{:>16},", format!("CPU {cpu} Usage"))).collect::<Vec<_>>().join(" ")
    )?;
    writeln!(out, "{}Module", "     usec      %, ".repeat(cpus.count()))?;
    let rows = session.report("dpcisr", &["module", "cpu"])?;
    let mut by_module: BTreeMap<String, Vec<&Row>> = BTreeMap::new();
    rows.iter()
        .filter(|row| row.text("kind") == kind)
        .for_each(|row| by_module.entry(row.name("module")).or_default().push(row));
    for (module, rows) in by_module {
        writeln!(out, "{}, {module}", usages(&by_cpu(session, rows, kind), until_ns - from_ns))?;
    }
    Ok(writeln!(out)?)
}

fn histograms(session: &Session, kind: &str, out: &mut Sink) -> Result<()> {
    // The first is that of all modules.
    let mut histograms: BTreeMap<String, BTreeMap<i64, i64>> = BTreeMap::from([(String::new(), BTreeMap::new())]);
    for row in session.report("dpcisr-histogram", &["module"])?.iter().filter(|row| row.text("kind") == kind) {
        for title in [String::new(), format!(" for module {}", row.name("module"))] {
            *histograms.entry(title).or_default().entry(row.int("up_to_us")).or_default() += row.int("count");
        }
    }
    for (title, counts) in &histograms {
        let total: i64 = counts.values().sum();
        writeln!(out, "Total = {total}{title}")?;
        let doubling = std::iter::successors(counts.keys().next().copied(), |limit| Some(2 * limit));
        for up_to in doubling.take_while(|limit| counts.keys().next_back() >= Some(limit)) {
            let count = counts.get(&up_to).copied().unwrap_or_default();
            writeln!(
                out,
                "Elapsed Time, > {:>8} usecs AND <= {up_to:>8} usecs, {count:>6}, or {:>6.2}%",
                up_to / 2,
                percent(count, total)
            )?;
        }
        writeln!(out, "Total,{total:>54}\n")?;
    }
    let totals: Vec<i64> = histograms.values().map(|counts| counts.values().sum()).collect();
    Ok(writeln!(out, "All Module = {},  Total = {},   EQUAL\n", totals[1..].iter().sum::<i64>(), totals[0])?)
}

fn usage_over_time(session: &Session, kind: &str, out: &mut Sink) -> Result<()> {
    let (interval_ns, (from_ns, until_ns), cpus) =
        (session.interval_ns("interval", 1)?, session.bounds_ns(), 0..session.trace().cpu_count);
    let (timeline, ms) = (timeline(session, interval_ns, kind)?, |ns: i64| ns / 1_000_000);
    let seconds = interval_ns as f64 / 1e9;
    writeln!(
        out,
        "{RULE}\nUsage From {} ms to {} ms, Summing In {seconds} second intervals. Intervals={}\n",
        ms(from_ns),
        ms(until_ns),
        timeline.len()
    )?;
    writeln!(
        out,
        "{:22}{}",
        "",
        cpus.clone().map(|cpu| format!(" ,{:>17}", format!("CPU {cpu} Usage"))).collect::<String>()
    )?;
    writeln!(out, "Start (ms) End (ms)   {}", " ,    (usec)      %".repeat(cpus.count()))?;
    for (start_ns, end_ns, times_ns) in timeline {
        writeln!(out, "{:>10}-{:<10}:, {}", ms(start_ns), ms(end_ns), usages(&times_ns, end_ns - start_ns))?;
    }
    Ok(writeln!(out)?)
}

fn distribution(session: &Session, interval_ns: i64, kind: &str, out: &mut Sink) -> Result<()> {
    let (timeline, cpus) = (timeline(session, interval_ns, kind)?, 0..session.trace().cpu_count as usize);
    writeln!(
        out,
        "\n{kind} Usage %      {}",
        cpus.clone().map(|cpu| format!(",{:>7}", format!("CPU {cpu}"))).collect::<String>()
    )?;
    for band in BAND_LIMITS_PCT.windows(2) {
        let is_in_band =
            |usage: f64| (band[0] == 0 || usage > band[0].into()) && (band[1] == 100 || usage <= band[1].into());
        let count = |cpu: usize| {
            timeline
                .iter()
                .filter(|(start_ns, end_ns, times_ns)| is_in_band(percent(times_ns[cpu], end_ns - start_ns)))
                .count()
        };
        let counts: String = cpus.clone().map(|cpu| format!(",{:>7}", count(cpu))).collect();
        writeln!(out, "{}{:>3} AND <= {:>3} {counts}", if band[0] == 0 { ">=" } else { "> " }, band[0], band[1])?;
    }
    Ok(())
}
