//! `xparq html`, in headless Chromium.

use serde_json::{Value, json};
use xparq_simulator::{Format, Image, Machine, Stack, ms, random_trace, reason, us};

use crate::demo::demo;
use crate::harness::Bench;
use crate::real::real_lake;
use crate::symbols::{listing, primes_pdb};
use crate::tools::{Tools, tools};

const HOSTILE: &str = "</script><img onerror=alert(1) src=x>";

/// What a user sees, after checking that the page had no error and asked for nothing.
#[track_caller]
fn used(tools: &Tools, bench: &Bench, arguments: &str) -> Value {
    bench.ok(&format!("html {arguments} -o page.html"));
    let seen = tools.script(bench, "use_page.js", &["page.html"]);
    assert_eq!((&seen["problems"], &seen["images"]), (&json!([]), &json!(0)));
    assert!(seen["findings"].as_array().unwrap().iter().all(|finding| finding[1] == true), "{}", seen["findings"]);
    seen
}

#[track_caller]
fn assert_has(seen: &Value, key: &str, words: &[&str]) {
    words.iter().for_each(|word| assert!(seen[key].to_string().contains(word), "no {word} in {}", seen[key]));
}

#[test]
#[cfg_attr(not(has_tools), ignore = "needs XPARQ_TOOLS")]
fn graphs_hover_and_zoom_together_and_names_stay_text() {
    let tools = tools();
    let mut machine = Machine::new(Format { sample_interval_ns: Some(ms(1)), ..Format::default() });
    let (hostile, other) = (machine.process(100, HOSTILE), machine.process(200, "zebra.exe"));
    let (first, second) = (machine.thread(hostile, 104), machine.thread(other, 204));
    machine.name_thread(first, HOSTILE);
    machine.mark(HOSTILE);
    machine.run(0, first);
    machine.at(ms(400)).wait_for(first, reason::USER_REQUEST, second);
    machine.at(ms(1000)).wait(second, reason::USER_REQUEST);
    let bench = Bench::of(machine);
    bench.run_args(&["tag", "lake", &format!("build={HOSTILE}"), "--all"]).succeeded();
    let seen = used(&tools, &bench, "lake");
    assert_has(&seen, "hover", &[&format!("{HOSTILE} (100) : 50%")]);
    assert_has(&seen, "title", &[HOSTILE]);
    assert_eq!(seen["whole"]["firstRow"], json!(["zebra.exe (200)", "600.0"]));
    assert_eq!(seen["unzoomed"], seen["whole"]);
    assert_eq!(seen["sorted"][1][1], seen["sorted"][0][0]);

    let [from, until] = [0, 1].map(|end| seen["zoomed"]["ranges"][0][end].as_f64().unwrap());
    assert!((0.24..0.26).contains(&from) && (0.74..0.76).contains(&until), "{from} {until}");
    let expected_ms = (1e3 * until - 400.0).round();
    assert_eq!(seen["zoomed"]["firstRow"][1], format!("{expected_ms:.1}"));
    let command = seen["zoomed"]["command"].as_str().unwrap().strip_prefix("xparq ").unwrap();
    let rows = bench.ok(&format!("{command} --process zebra --format json")).objects();
    assert_eq!(rows[0]["cpu_ms"], expected_ms);
    assert!(!seen["sections"].to_string().contains("disk"));
}

#[test]
#[cfg_attr(not(has_tools), ignore = "needs XPARQ_TOOLS")]
fn the_demos_pages_tell_its_stories() {
    let (tools, bench) = (tools(), demo());
    let stuck = used(&tools, &bench, "lake --trace stuck-ui");
    assert_has(&stuck, "findings", &["5.00 s"]);
    assert_has(&stuck, "sections", &["longest-waits", "waits-flame", "marks"]);
    assert_has(&used(&tools, &bench, "lake --trace primes-slow"), "found", &["% is under a match"]);
    assert_has(&used(&tools, &bench, "lake --tag demo=primes"), "lines", &["primes.exe"]);
    assert_has(
        &used(&tools, &bench, "lake --base build=slow --new build=fast"),
        "frames",
        &[r"IsPrime\n900 ms → 100 ms"],
    );
}

#[test]
#[cfg_attr(not(has_tools), ignore = "needs XPARQ_TOOLS")]
fn each_kind_of_event_has_its_graph() {
    let tools = tools();
    let seen = used(&tools, &Bench::with(&random_trace(1, 2000, Format::default()).0), "lake");
    let sections = "cpu-total cpu-by-cpu cpu-by-thread interrupts disk-usage disk-counts disk-by-process disk-offsets";
    assert_has(&seen, "sections", &sections.split(' ').collect::<Vec<_>>());
    assert_has(&used(&tools, &Bench::with(&crate::operations::power()), "lake"), "sections", &["idle-states"]);
    assert_has(&used(&tools, &Bench::with(&crate::events::tracelogging()), "lake"), "sections", &["providers"]);
}

#[test]
#[cfg_attr(not(all(has_tools, has_traces)), ignore = "needs XPARQ_TRACES and XPARQ_TOOLS")]
fn a_real_traces_page_works() {
    let (tools, real) = (tools(), real_lake());
    let seen = used(&tools, &Bench::new(), &format!("{} --trace slow-ppt", real.lake.display()));
    assert_has(&seen, "sections", &["hard-faults", "lifetimes", "samples-flame"]);
}

#[test]
fn with_over_a_thousand_processes_the_functions_are_those_of_the_busiest_and_say_so() {
    let image = Image { pdb: Some((listing().guid, 1)), ..Image::user("primes.exe", 0x40_0000) };
    let stack = Stack::of(&[image.at(listing().is_prime.0)]);
    for (processes, title, row_count) in
        [(1000, "CPU samples by function", 100), (1001, "CPU samples by function, in the busiest processes", 60)]
    {
        let mut machine = Machine::new(Format::default());
        for number in 1..=processes {
            let process = machine.process(8 * number, "primes.exe");
            machine.image(process, &image);
            let thread = machine.thread(process, 8 * number + 4);
            machine.call(thread, &stack).run(0, thread);
            (0..if number == 777 { 5 } else { 1 }).for_each(|_| machine.after(us(10)).sample(0));
            machine.after(us(10)).wait(thread, reason::USER_REQUEST);
        }
        let bench = Bench::new();
        bench.write("pdbs/primes.pdb", &primes_pdb());
        bench.ingest("trace.etl", &machine.finish().0, "--symbols pdbs");

        let page = bench.page_data("");
        let table = page["tables"].as_array().unwrap().iter().find(|table| table["id"] == "functions").unwrap();
        let first = |name: &str| {
            table["rows"][0][table["columns"].as_array().unwrap().iter().position(|column| column == name).unwrap()]
                .clone()
        };
        assert_eq!(table["title"], title);
        assert_eq!(table["rows"].as_array().unwrap().len(), row_count);
        assert_eq!([first("pid"), first("function"), first("samples")], [json!(8 * 777), json!("IsPrime"), json!(5)]);
    }
}
