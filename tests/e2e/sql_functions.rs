//! The functions that reports are made of, as users call them in their own SQL.

use serde_json::json;
use xparq_simulator::{Format, Image, Interrupt, Machine, ms, us};

use crate::harness::Bench;
use crate::reports::story_bench;

#[test]
fn intervals_are_clipped_to_a_range_whose_null_sides_are_open() {
    let clipped = "SELECT clipped_ns(10, 20, 15, 25) a, clipped_ns(10, 20, NULL, 15) b, clipped_ns(10, 20, 25, NULL) c,
        clipped_ns(10, 20, NULL, NULL) d, clipped_ns(10, 20, 40, 50) e, overlap_ns(-30, -10, -20, 0) f,
        in_range(5, 5, 6) g, in_range(6, 5, 6) h, percent(1 + 1, 4 + 4) i, percent(1, 0) j";
    assert_eq!(story_bench().sql(clipped), json!([[10, 5, 5, 20, 0, 10, true, false, 25.0, null]]));
}

#[test]
fn buckets_start_at_the_origin_and_round_down_before_it() {
    let bench = story_bench();
    let query =
        "SELECT bucket_of(25, 10, 3) a, bucket_of(-1, 10, 0) b, buckets(5, 30, 10, 0) c, buckets(10, 10, 10, 0) d";
    assert_eq!(bench.sql(query), json!([[23, -10, [0, 10, 20], [10]]]));
    bench.run_args(&["sql", "lake", "SELECT bucket_of(1, 0, 0)"]).says(&["bucket_of takes a width above 0"]);

    // The server runs from 10 to 60 ms.
    let timeline = "WITH runs AS (SELECT ts_ns AS start_ns, end_ns FROM cpu_time(NULL, NULL) WHERE pid = 200)
        SELECT bucket_ns, part_ns FROM split_into_buckets(runs, 25000000, 0) ORDER BY 1";
    assert_eq!(bench.sql(timeline), json!([[0, ms(15)], [ms(25), ms(25)], [ms(50), ms(10)]]));
}

#[test]
fn cpu_time_and_waits_are_clipped_to_the_range() {
    let bench = story_bench();
    let cpu =
        "SELECT tid, sum(cpu_ns), bool_and(is_precise) FROM cpu_time(25e6, 55e6) WHERE tid <> 0 GROUP BY 1 ORDER BY 1";
    assert_eq!(bench.sql(cpu), json!([[104, ms(10), true], [204, ms(30), true]]));
    let waits = "SELECT off_cpu_ns, wait_ns, ready_ns FROM waits_in_range(40000000, 47000000) WHERE tid = 104";
    assert_eq!(bench.sql(waits), json!([[ms(7), ms(5), ms(2)]]));
}

#[test]
fn exclusive_time_in_a_range_leaves_out_the_nested_interrupt() {
    let driver = Image::driver("disk.sys", 0x20_0000);
    let mut machine = Machine::new(Format::default());
    machine.driver(&driver);
    machine.at(us(100)).interrupt(0, Interrupt::Dpc, &driver.at(1));
    machine.at(us(130)).interrupt(0, Interrupt::Isr, &driver.at(2));
    machine.at(us(150)).end_interrupt(0);
    machine.at(us(200)).end_interrupt(0);
    let query = "SELECT kind, module, exclusive_ns FROM driver_times(140000, 180000) ORDER BY kind";
    assert_eq!(Bench::of(machine).sql(query), json!([["DPC", "disk.sys", us(30)], ["ISR", "disk.sys", us(10)]]));
}

#[test]
fn wait_chains_explains_any_table_of_waits() {
    let query = "WITH waits AS (
          SELECT trace_id, thread_key, last_switch_out_ns AS start_ns, ts_ns AS end_ns, NULL AS until_ns
          FROM cswitch WHERE tid = 104 AND wait_ns > 0
        )
        SELECT tid, state, c.start_ns, c.end_ns FROM wait_chains(waits, NULL) c JOIN threads USING (trace_id, thread_key) ORDER BY 3";
    assert_eq!(story_bench().sql(query), json!([[204, "Running", ms(30), ms(45)], [104, "Ready", ms(45), ms(50)]]));
}

#[test]
fn a_call_with_too_few_arguments_is_refused_with_their_names() {
    let outcome = story_bench().run_args(&["sql", "lake", "SELECT * FROM cpu_time(0)"]);
    assert_ne!(outcome.says(&["cpu_time", "from_ns, until_ns"]).status, Some(0));
}
