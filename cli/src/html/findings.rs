//! What the numbers support, in a sentence each, with the id of the evidence on the page.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::tables::{Object, number, process_label, text, thread_label};
use super::timeline::Series;
use super::waits::Wait;

/// Microsoft asks drivers to keep a DPC under 0.1 ms; from 1 ms on, sound and video suffer.
const LONG_DPC_MS: f64 = 1.0;
const SATURATED_PCT: f64 = 90.0;
const SATURATED_MS: f64 = 500.0;
const MUCH_UNRESOLVED_PCT: f64 = 10.0;
/// A wait is long if it takes this share of the trace, or else the time below.
const LONG_WAIT_SHARE: f64 = 0.25;
const LONG_WAIT_MS: f64 = 2000.0;
const LONG_UI_WAIT_MS: f64 = 500.0;

pub fn duration(ms: f64) -> String {
    if ms >= 1000.0 { format!("{:.2} s", ms / 1e3) } else { format!("{ms:.*} ms", usize::from(ms < 100.0)) }
}

fn finding(kind: &str, headline: String, detail: String, evidence: &str) -> Option<Value> {
    Some(json!({ "kind": kind, "headline": headline, "detail": detail, "evidence": evidence }))
}

/// `places` is the weight by process, module and function; `threads` are the busiest first.
pub fn hottest(process: &Series, threads: &[Object], places: &[Object], trace_ms: f64) -> Option<Value> {
    let of_process = |row: &&Object| process_label(row) == process.name;
    let places: Vec<&Object> = places.iter().filter(of_process).collect();
    let weight = |is_counted: &dyn Fn(&Object) -> bool| {
        places.iter().filter(|row| is_counted(row)).map(|row| number(row, "weight_ms")).sum::<f64>()
    };
    let mut modules: Vec<(&str, f64)> =
        places.iter().filter_map(|row| row["module"].as_str()).map(|module| (module, 0.0)).collect();
    modules.sort_by(|a, b| a.0.cmp(b.0));
    modules.dedup();
    modules.iter_mut().for_each(|(module, ms)| *ms = weight(&|row| row["module"] == **module));
    modules.sort_by(|a, b| b.1.total_cmp(&a.1));
    let all_ms = weight(&|_| true);
    let shares: Vec<String> = modules
        .iter()
        .take(2)
        .filter(|module| module.1 >= 0.1 * all_ms)
        .map(|(name, ms)| format!("{:.0}% in {name}", 100.0 * ms / all_ms))
        .collect();
    let mut detail = format!("That is {:.0}% of one CPU over the trace.", 100.0 * process.total() / trace_ms);
    if !shares.is_empty() {
        detail += &format!(" Of its samples, {}.", shares.join(" and "));
    }
    if let Some(top) =
        places.iter().find(|row| row["function"].is_string()).filter(|top| number(top, "weight_ms") >= 0.1 * all_ms)
    {
        detail += &format!(
            " Its hottest function is {}, with {:.0}%.",
            text(top, "function"),
            100.0 * number(top, "weight_ms") / all_ms
        );
    }
    if let Some(thread) = threads.iter().find(of_process) {
        detail += &format!(
            " Its thread {} ran for {}.",
            thread["tid"],
            duration(number(thread, "cpu_ms") + number(thread, "weight_ms"))
        );
    }
    finding(
        "cpu",
        format!("{} used the most CPU: {}", process.name, duration(process.total())),
        detail,
        "cpu-by-process",
    )
}

/// What a chain's heaviest process and state add up to, with the place of the heaviest group among them.
fn cause(chain: &[Object]) -> Option<String> {
    let alike = |one: &Object| {
        let key = (one["pid"].clone(), one["state"].clone());
        chain.iter().filter(move |other| other["pid"] == key.0 && other["state"] == key.1)
    };
    let sum = |one: &Object, column: &str| alike(one).map(|group| number(group, column)).sum::<f64>();
    let mut kinds = BTreeSet::new();
    let firsts = chain.iter().filter(|group| kinds.insert((group["pid"].as_i64(), text(group, "state"))));
    let heaviest = firsts.min_by(|a, b| sum(b, "duration_ms").total_cmp(&sum(a, "duration_ms")))?;
    let own_module = format!("{}!", text(heaviest, "process_name").to_lowercase());
    let stack = &heaviest[if heaviest["state"] == "Running" { "hot_stack" } else { "stack" }];
    let mut frames = stack.as_array().into_iter().flatten().filter_map(Value::as_str);
    let place =
        frames.rfind(|frame| frame.starts_with(&own_module)).map(|frame| format!(" in {frame}")).unwrap_or_default();
    let state = match (text(heaviest, "state"), heaviest["files"][0].as_str(), heaviest["woken_by"].as_str()) {
        ("Waiting", Some(file), _) => format!("waiting{place} for {file}"),
        ("Waiting", _, Some(waker)) => format!("waiting{place} ({}, ended by {waker})", text(heaviest, "wait_reason")),
        ("Unknown", ..) => "in a state that the trace does not show".to_owned(),
        (state, ..) => state.to_lowercase() + &place,
    };
    let who = if alike(heaviest).all(|other| other["tid"] == heaviest["tid"]) {
        thread_label(heaviest)
    } else {
        process_label(heaviest)
    };
    let segments = sum(heaviest, "segments");
    let pieces = if segments > 1.0 { format!(", in {segments} stretches") } else { String::new() };
    Some(format!("For {} of that{pieces}, {who} was {state}.", duration(sum(heaviest, "duration_ms"))))
}

/// Without a waking thread or a message loop to go by, a long wait is most likely a service with nothing to do.
pub fn long_wait(waits: &[Wait], trace_ms: f64) -> Option<Value> {
    let stands_out = |wait: &&Wait| {
        let (row, ms) = (&wait.row, number(&wait.row, "off_cpu_ms"));
        let has_evidence = row["readied_by_dpc"] == false || wait.chain.iter().any(|group| !group["files"].is_null());
        match text(row, "kind") {
            "UI stall" => ms >= LONG_UI_WAIT_MS.min(LONG_WAIT_SHARE * trace_ms),
            "Stall" if row["is_open"] == true => !wait.chain.is_empty() && ms >= LONG_WAIT_SHARE * trace_ms,
            "Stall" => has_evidence && ms >= LONG_WAIT_MS.min(LONG_WAIT_SHARE * trace_ms),
            _ => false,
        }
    };
    let Wait { row, chain } = waits.iter().find(stands_out)?;
    let (thread, length) = (thread_label(row), duration(number(row, "off_cpu_ms")));
    let headline = match (row["is_open"] == true, row["readied_by_dpc"] == false) {
        (true, _) => format!("{thread} had waited {length} when the trace ended"),
        (false, true) => format!("{thread} waited {length} for another thread"),
        (false, false) => format!("{thread} waited {length}"),
    };
    let detail = cause(chain).unwrap_or_else(|| "Without ReadyThread events, the trace does not say why.".to_owned());
    finding("wait", headline, detail, "longest-waits")
}

/// `longest` are single DPCs and ISRs, the longest first.
pub fn long_interrupt(longest: &[Object]) -> Option<Value> {
    let first = longest
        .iter()
        .find(|row| row["kind"] != "ThreadedDPC")
        .filter(|row| number(row, "duration_ms") >= LONG_DPC_MS)?;
    let headline = format!(
        "{} held a CPU for {} in one {}",
        text(first, "module"),
        duration(number(first, "duration_ms")),
        text(first, "kind")
    );
    finding(
        "driver",
        headline,
        format!("It began at {:.3} s. No thread can run on that CPU meanwhile.", number(first, "start_ms") / 1e3),
        "long-interrupts",
    )
}

/// `usage` is each disk's, in percent.
pub fn saturated_disk(usage: &[Series], edges_ms: &[f64]) -> Option<Value> {
    let busy_ms = |disk: &Series| {
        disk.values
            .iter()
            .zip(edges_ms.windows(2))
            .filter(|(pct, _)| **pct >= SATURATED_PCT)
            .map(|(_, bin)| bin[1] - bin[0])
            .sum::<f64>()
    };
    let (disk, ms) = usage
        .iter()
        .map(|disk| (disk, busy_ms(disk)))
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .filter(|(_, ms)| *ms >= SATURATED_MS)?;
    finding(
        "disk",
        format!("{} was saturated for {}", disk.name, duration(ms)),
        format!("That long, in all, it was at least {SATURATED_PCT}% busy."),
        "disk-usage",
    )
}

pub fn losses(messages: &[String]) -> Option<Value> {
    finding("doubt", "Events are missing from this trace".to_owned(), messages.first()?.clone(), "diagnostics")
}

/// `modules` are the rows of `report symbols`.
pub fn missing_symbols(modules: &[Object]) -> Option<Value> {
    let sum = |column| modules.iter().map(|row| number(row, column)).sum::<f64>();
    let share = Some(100.0 * sum("unresolved_ms") / sum("weight_ms")).filter(|&share| share >= MUCH_UNRESOLVED_PCT)?;
    let detail =
        format!("For {}: {}.", modules[0]["module"].as_str().unwrap_or("most of it"), text(&modules[0], "reason"));
    finding("doubt", format!("{share:.0}% of the CPU samples have no function name"), detail, "symbols")
}
