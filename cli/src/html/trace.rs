//! The data of one trace's page.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use xparq_queries::{Lake, ReportOptions, Trace};

use super::findings;
use super::flame::flame;
use super::tables::{Object, bind, number, options, process_label, query, report, table, text, thread_label};
use super::timeline::{Series, Timeline, to_json};
use super::waits::{Wait, longest_waits};
use crate::exit::warn;

const TABLE_ROWS: usize = 100;
/// The table by process adds these up; the graphs show fewer.
const PROCESSES: usize = 60;
const THREADS: usize = 8;
const POINTS: usize = 3000;
const BARS: usize = 400;
const LINKS: usize = 8;

/// Where CPU time comes from: the report, its column, and the shortest interval that means anything.
struct CpuSource {
    report: &'static str,
    column: &'static str,
    shortest_ns: i64,
}

impl CpuSource {
    fn of(trace: &Trace, info: &Object) -> Result<Self> {
        Ok(match (trace.has_precise_cpu_time()?, info["sample_interval_ms"].as_f64()) {
            (false, Some(interval_ms)) => {
                Self { report: "weight", column: "weight", shortest_ns: (1e7 * interval_ms) as i64 }
            }
            _ => Self { report: "cpu", column: "cpu", shortest_ns: 100_000 },
        })
    }
}

/// Of each of `POINTS` stretches of the rows in time order, the one with the most of `column`.
fn thinned(lake: &Lake, name: &str, column: &str) -> Result<Vec<Object>> {
    let Some(sql) = bind(lake, name, &ReportOptions::default())? else { return Ok(Vec::new()) };
    let numbered = format!("SELECT *, ntile({POINTS}) OVER (ORDER BY end_ms) AS stretch FROM (\n{sql}\n)");
    let ranked = format!(
        "SELECT *, row_number() OVER (PARTITION BY stretch ORDER BY {column} DESC, end_ms) AS place FROM ({numbered})"
    );
    query(lake, &format!("SELECT * EXCLUDE (stretch, place) FROM ({ranked}) WHERE place = 1 ORDER BY end_ms"))
}

fn longest(lake: &Lake, name: &str, condition: &str, column: &str) -> Result<Vec<Object>> {
    let Some(sql) = bind(lake, name, &ReportOptions::default())? else { return Ok(Vec::new()) };
    query(lake, &format!("SELECT * FROM (\n{sql}\n) WHERE {condition} ORDER BY {column} DESC, start_ms LIMIT {BARS}"))
}

fn wait_json(Wait { row, chain }: &Wait) -> Value {
    let link = |group: &Object| {
        let [duration_ms, segments, state, level, reason, woken_by, files, functions] =
            ["duration_ms", "segments", "state", "level", "wait_reason", "woken_by", "files", "hot_functions"]
                .map(|column| &group[column]);
        let stack = &group[if group["hot_stack"].is_null() { "stack" } else { "hot_stack" }];
        json!({ "thread": thread_label(group), "duration_ms": duration_ms, "segments": segments, "state": state, "level": level, "reason": reason, "woken_by": woken_by, "files": files, "functions": functions, "stack": stack })
    };
    let chain: Value = chain.iter().take(LINKS).map(link).collect();
    json!({ "thread": thread_label(row), "start_ms": row["start_ms"], "duration_ms": row["off_cpu_ms"], "reason": row["wait_reason"], "is_open": row["is_open"], "chain": chain })
}

/// `source` is what the user named, for the commands that the page suggests.
pub fn trace_page(lake: &Lake, source: &Path) -> Result<Value> {
    let (trace, whole) = (&lake.traces()[0], ReportOptions::default());
    let (info, mut losses) = (report(lake, "info", &whole)?.pop().unwrap_or_default(), trace.losses()?);
    let left_out = query(lake, "SELECT tables_left_out FROM traces")?;
    if let Some(tables) = left_out.first().and_then(|row| row["tables_left_out"].as_str()) {
        losses.push(format!(
            "{}: the page is not complete, because --tables left out {tables}; ingest again to fill it",
            trace.name
        ));
    }
    losses.iter().for_each(warn);
    let CpuSource { report: cpu, column, shortest_ns } = CpuSource::of(trace, &info)?;
    let (timeline, trace_ms) = (Timeline::new(lake, trace, shortest_ns), number(&info, "duration_ms"));
    let (cpu_timeline, cpu_ms, cpu_pct) = (format!("{cpu}-timeline"), format!("{column}_ms"), format!("{column}_pct"));
    let top = |name: &str, by: &str| report(lake, name, &options(by, Some(TABLE_ROWS)));
    let without_idle = |mut rows: Vec<Object>| {
        rows.retain(|row| row["pid"] != 0);
        rows
    };
    let named = |name: &'static str| move |_: &Object| Some(name.to_owned());

    let by_process = timeline.largest(&timeline.rows(&cpu_timeline, "process")?, process_label, &cpu_ms, PROCESSES);
    let threads = without_idle(top(cpu, "thread")?);
    let by_thread = timeline.largest(&timeline.rows(&cpu_timeline, "thread")?, thread_label, &cpu_ms, THREADS);
    let mut by_cpu =
        timeline.series(&timeline.rows(&cpu_timeline, "cpu")?, |row| Some(row["cpu"].to_string()), &cpu_pct);
    by_cpu.sort_by_key(|series| series.name.parse::<u32>().ok());
    let idle_state = |row: &Object| (row["kind"] == "Idle").then(|| format!("Idle state {}", row["state"]));
    let interrupt_kind = |row: &Object| (row["is_sampling"] != true).then(|| text(row, "kind").to_owned());
    let (disks, disks_by_process) = (timeline.rows("disk-timeline", "")?, timeline.rows("disk-timeline", "process")?);
    let usage = timeline.series(&disks, |row| Some(format!("Disk {}", row["disk"])), "usage_pct");
    let counts: Vec<Series> = [("Reads", "reads"), ("Writes", "writes")]
        .into_iter()
        .flat_map(|(name, column)| timeline.series(&disks, named(name), column))
        .collect();
    let of_disks = |column| to_json(&timeline.largest(&disks_by_process, process_label, column, PROCESSES));
    let series = json!({
        "cpuByProcess": to_json(&by_process),
        "cpuByThread": to_json(&by_thread),
        "cpuByCpu": to_json(&by_cpu),
        "cpuPeaks": to_json(&timeline.peaks(&cpu_timeline, named("Peak"), &cpu_pct, shortest_ns)?),
        "idleStates": to_json(&timeline.series(&timeline.rows("cpupower-timeline", "")?, idle_state, "residency_pct")),
        "interrupts": to_json(&timeline.series(&timeline.rows("dpcisr-timeline", "")?, interrupt_kind, "usage_pct")),
        "diskCounts": to_json(&counts),
        "diskUsage": to_json(&usage),
        "diskPeaks": to_json(&timeline.peaks("disk-timeline", |row| Some(format!("Peak of disk {}", row["disk"])), "usage_pct", 10_000_000)?),
        "diskByProcess": of_disks("service_ms"),
        "readByProcess": of_disks("read_bytes"),
        "writtenByProcess": of_disks("write_bytes"),
        "faultsByProcess": to_json(&timeline.largest(&timeline.rows("hardfaults-timeline", "process")?, process_label, "count", PROCESSES)),
    });

    let places = without_idle(report(lake, "weight", &options("process,function", None))?);
    let (symbols, waits) = (report(lake, "symbols", &whole)?, longest_waits(lake)?);
    let interrupts = report(lake, "dpcisr-longest", &options("", Some(BARS)))?;
    let findings = [
        findings::losses(&losses),
        findings::long_wait(&waits, trace_ms),
        by_process.first().and_then(|process| findings::hottest(process, &threads, &places, trace_ms)),
        findings::saturated_disk(&usage, &timeline.edges_ms),
        findings::long_interrupt(&interrupts),
        findings::missing_symbols(&symbols),
    ];
    let first = |rows: &[Object]| rows[..rows.len().min(TABLE_ROWS)].to_vec();
    let tables = [
        table("modules", "CPU samples by process and module", &without_idle(top("weight", "process,module")?)),
        table("functions", "CPU samples by function", &first(&places))
            .filter(|_| places.iter().any(|row| row["function"].is_string())),
        table("threads", "CPU by thread", &threads),
        table("drivers", "DPCs and ISRs by driver", &top("dpcisr", "module")?),
        table("files", "Disk I/O by file", &top("disk", "process,file")?),
        table("faults", "Hard faults by file", &top("hardfaults", "")?),
        table("providers", "Providers' events", &top("events", "")?),
        table("symbols", "Symbols", &first(&symbols)),
        table(
            "diagnostics",
            "What is lost or unsure",
            &query(lake, "SELECT severity, kind, count, message FROM diagnostics ORDER BY severity, kind")?,
        ),
    ];
    let flame_of = |is_of_waits| flame(lake, whole.clone(), is_of_waits, |_| Some((0, 1.0)));
    let chosen = if source.is_file() { Vec::new() } else { vec!["--trace", &trace.id[..trace.id.len().min(12)]] };
    Ok(json!({
        "kind": "trace",
        "title": trace.name,
        "info": info,
        "source": source.to_string_lossy(),
        "chosen": chosen,
        "cpuReport": cpu,
        "findings": findings.into_iter().flatten().collect::<Value>(),
        "edges": timeline.edges_ms,
        "series": series,
        "diskIos": table("", "", &thinned(lake, "disk-detail", "service_ms")?),
        "interrupts": table("", "", &interrupts),
        "lifetimes": table("", "", &longest(lake, "processes", "coalesce(start_ms, end_ms) IS NOT NULL", "lifetime_ms")?),
        "regions": table("", "", &longest(lake, "regions", "duration_ms IS NOT NULL", "duration_ms")?),
        "marks": table("", "", &report(lake, "marks", &options("", Some(BARS)))?),
        "samplesFlame": flame_of(false)?,
        "waitsFlame": flame_of(true)?,
        "waits": waits.iter().map(wait_json).collect::<Value>(),
        "tables": tables.into_iter().flatten().collect::<Value>(),
    }))
}
