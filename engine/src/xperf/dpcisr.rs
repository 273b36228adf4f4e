//! Writes `-a dpcisr`. A duration runs from start to end, so a DPC's duration includes the ISRs that interrupted it.

use std::collections::BTreeMap;
use std::io::Write;

use xparq_lake::Row;

use super::context::ActionContext;
use super::fields::XperfFields;
use crate::error::Result;

const RULE: &str = "--------------------------";
const BAND_LIMITS_PCT: [u32; 9] = [0, 1, 5, 10, 20, 40, 60, 80, 100];

/// Returns the nanoseconds that each CPU spent in `kind`, which is `DPC` or `ISR`.
fn by_cpu<'a>(context: &ActionContext, rows: impl IntoIterator<Item = &'a Row>, kind: &str) -> Result<Vec<i64>> {
    let mut times_ns = vec![0; context.trace.cpu_count as usize];
    for row in of_kind(rows, kind)? {
        if let (Some(sum_ns), Some(ns)) = (times_ns.get_mut(row.get::<usize>("cpu")?), row.ns("total_ms")?) {
            *sum_ns += ns;
        }
    }
    Ok(times_ns)
}

fn of_kind<'a>(rows: impl IntoIterator<Item = &'a Row>, kind: &str) -> Result<Vec<&'a Row>> {
    let keep = |row: &'a Row| Ok((row.optional("kind")? == Some(kind)).then_some(row));
    rows.into_iter().map(keep).filter_map(Result::transpose).collect()
}

fn percent(time_ns: i64, span_ns: i64) -> f64 {
    100.0 * time_ns as f64 / span_ns.max(1) as f64
}

fn usages(times_ns: &[i64], span_ns: i64) -> String {
    times_ns.iter().map(|&ns| format!("{:>9} {:>6.2}", ns / 1000, percent(ns, span_ns))).collect::<Vec<_>>().join(", ")
}

/// Returns each interval's start and end, and the nanoseconds that each CPU spent in `kind`. Intervals without any
/// activity are included.
fn timeline(context: &ActionContext, interval_ns: i64, kind: &str) -> Result<Vec<(i64, i64, Vec<i64>)>> {
    let interval = |rows: &Vec<Row>| {
        let [start_ns, end_ns] =
            [rows[0].float("start_ms")?, rows[0].float("end_ms")?].map(|ms| (ms * 1e6).round() as i64);
        Ok((start_ns, end_ns, by_cpu(context, rows, kind)?))
    };
    context.timeline("dpcisr-timeline", &["cpu"], interval_ns)?.iter().map(interval).collect()
}

pub fn write(context: &ActionContext, out: &mut dyn Write) -> Result<()> {
    context.require("dpcisr")?;
    let action = context.action;
    let includes = |part: &str, parts: &[&str]| action.has(part) || !action.has_any(parts);
    let includes_report = |part| includes(part, &["summary", "interval", "bucket"]);
    let kinds = [("dpc", "DPC", "DPC Info"), ("isr", "ISR", "Interrupt Info")];
    let kinds = || kinds.iter().filter(|kind| includes(kind.0, &["dpc", "isr"]));
    for (_, kind, title) in kinds() {
        writeln!(out, "{RULE}\n{title}\n")?;
        if includes_report("summary") {
            summary(context, kind, out)?;
            histograms(context, kind, out)?;
        }
        if includes_report("interval") {
            usage_over_time(context, kind, out)?;
        }
    }
    if includes_report("bucket") {
        let interval_ns = context.interval_ns("bucket", 2)?;
        writeln!(
            out,
            "{RULE}\nDistribution of number of {} ms intervals w.r.t. DPC/ISR usage:",
            interval_ns / 1_000_000
        )?;
        for (_, kind, _) in kinds() {
            distribution(context, interval_ns, kind, out)?;
        }
    }
    Ok(())
}

fn summary(context: &ActionContext, kind: &str, out: &mut dyn Write) -> Result<()> {
    let (from_ns, until_ns) = context.bounds_ns();
    let cpus = 0..context.trace.cpu_count;
    writeln!(out, "{RULE}\nCPU Usage Summing By Module For the Whole Trace\n")?;
    writeln!(out, "CPU Usage from {} us to {} us:\n", from_ns / 1000, until_ns / 1000)?;
    writeln!(
        out,
        "{}",
        cpus.clone().map(|cpu| format!("{:>16},", format!("CPU {cpu} Usage"))).collect::<Vec<_>>().join(" ")
    )?;
    writeln!(out, "{}Module", "     usec      %, ".repeat(cpus.count()))?;
    let rows = context.report("dpcisr", &["module", "cpu"])?;
    let mut by_module: BTreeMap<String, Vec<&Row>> = BTreeMap::new();
    for row in of_kind(&rows, kind)? {
        by_module.entry(row.name("module")?).or_default().push(row);
    }
    for (module, rows) in by_module {
        writeln!(out, "{}, {module}", usages(&by_cpu(context, rows, kind)?, until_ns - from_ns))?;
    }
    Ok(writeln!(out)?)
}

fn histograms(context: &ActionContext, kind: &str, out: &mut dyn Write) -> Result<()> {
    // The first histogram is that of all modules.
    let mut histograms: BTreeMap<String, BTreeMap<i64, i64>> = BTreeMap::from([(String::new(), BTreeMap::new())]);
    for row in of_kind(&context.report("dpcisr-histogram", &["module"])?, kind)? {
        for title in [String::new(), format!(" for module {}", row.name("module")?)] {
            *histograms.entry(title).or_default().entry(row.int("up_to_us")?).or_default() += row.int("count")?;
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

fn usage_over_time(context: &ActionContext, kind: &str, out: &mut dyn Write) -> Result<()> {
    let interval_ns = context.interval_ns("interval", 1)?;
    let (from_ns, until_ns) = context.bounds_ns();
    let cpus = 0..context.trace.cpu_count;
    let timeline = timeline(context, interval_ns, kind)?;
    let ms = |ns: i64| ns / 1_000_000;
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

fn distribution(context: &ActionContext, interval_ns: i64, kind: &str, out: &mut dyn Write) -> Result<()> {
    let timeline = timeline(context, interval_ns, kind)?;
    let cpus = 0..context.trace.cpu_count as usize;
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
