//! `xparq export`, read back by other people's programs.

use serde_json::{Value, json};
use xparq_simulator::{Format, random_trace};

use crate::demo::demo;
use crate::harness::Bench;
use crate::tools::tools;

const PRIMES: &str = "lake --trace primes-slow --process primes";

#[test]
#[cfg_attr(not(has_tools), ignore = "needs XPARQ_TOOLS")]
fn inferno_draws_the_folded_stacks() {
    let (tools, bench) = (tools(), demo());
    for (choice, frame) in
        [(PRIMES, "primes.exe!IsPrime (900 "), ("lake --trace stuck-ui --waits", "OnButtonClick (5,000,2")]
    {
        bench.ok(&format!("export folded {choice} -o stacks.txt"));
        let picture = tools.run(&bench, "inferno-flamegraph stacks.txt");
        assert!(picture.contains(frame), "{}", std::fs::read_to_string(bench.path("stacks.txt")).unwrap());
    }
}

#[test]
fn an_export_of_nothing_says_so() {
    assert_eq!(demo().ok("export folded lake --process nobody").says(&["no stack matches"]).stdout, "");
}

#[test]
#[cfg_attr(not(has_tools), ignore = "needs XPARQ_TOOLS")]
fn pprof_reads_the_profile() {
    let (tools, bench) = (tools(), demo());
    bench.ok(&format!("export pprof {PRIMES} -o cpu.pb.gz"));
    let top = tools.run(&bench, "pprof -top -unit=ms -symbolize=none cpu.pb.gz");
    let flat =
        |function| top.lines().find(|line| line.ends_with(function)).and_then(|line| line.split_whitespace().next());
    assert_eq!([flat("IsPrime"), flat("printf")], [Some("900ms"), Some("200ms")], "{top}");
}

#[test]
#[cfg_attr(not(has_tools), ignore = "needs XPARQ_TOOLS")]
fn perfetto_gets_every_switch_wake_up_and_io() {
    let tools = tools();
    let (etl, truth) = random_trace(3, 1500, Format::default());
    let bench = Bench::with(&etl);
    bench.ok("export perfetto lake -o trace.pftrace");
    let read = tools.script(&bench, "read_perfetto.py", &["trace.pftrace"]);
    let packets = read["packet"].as_array().unwrap();
    let events = |kind: &'static str| {
        let of_cpus = packets.iter().map(|packet| &packet["ftrace_events"]);
        let all = of_cpus.flat_map(|cpu| cpu["event"].as_array().into_iter().flatten().map(move |event| (cpu, event)));
        all.filter(move |(_, event)| event.get(kind).is_some())
    };
    let sorted = |rows: Vec<Value>| rows.iter().map(Value::to_string).collect::<std::collections::BTreeSet<_>>();
    let is_idle = |event: &Value| event["sched_switch"]["next_pid"].as_i64().unwrap_or(0) == 0;
    let ours = events("sched_switch")
        .map(|(cpu, event)| json!([event["timestamp"], cpu["cpu"].as_i64().unwrap_or(0), is_idle(event)]));
    let theirs = truth.switches.iter().map(|switch| json!([switch.ts_ns.to_string(), switch.cpu, switch.tid == 0]));
    assert_eq!(sorted(ours.collect()), sorted(theirs.collect()));
    assert_eq!(bench.sql("SELECT count(*) FROM readythread"), json!([[events("sched_waking").count()]]));
    let ends = packets.iter().filter(|packet| packet["track_event"]["type"] == "TYPE_SLICE_END");
    let ends: Vec<Value> = ends.map(|packet| packet["timestamp"].clone()).collect();
    assert!(ends.len() > 10);
    assert_eq!(sorted(ends), sorted(truth.ios.iter().map(|io| io.ts_ns.to_string().into()).collect()));
}
