//! Tests the crate's public API on simulated traces.

use std::io::Write;

use xparq_etl::kernel::process::ProcessRecord;
use xparq_etl::kernel::sample::Sample;
use xparq_etl::{Damage, Error, EtlFile, hooks};
use xparq_simulator::{Format, Machine, ms};

const BUFFER: usize = 2048;

/// Thread 104 of app.exe is sampled on CPU 1 at each millisecond from 1 to 500.
fn sampled_trace(format: Format) -> Vec<u8> {
    let mut machine = Machine::new(Format { buffer_size: BUFFER, ..format });
    let app = machine.process(100, "app.exe");
    let thread = machine.thread(app, 104);
    machine.run(1, thread);
    (1..=500).for_each(|time_ms| machine.at(ms(time_ms)).sample(1));
    machine.finish().0
}

fn open(etl: &[u8]) -> Result<EtlFile, Error> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(etl).unwrap();
    EtlFile::new(file)
}

/// Returns each sample's CPU, tid and time, and the damage that was found.
fn samples(etl: &[u8]) -> (Vec<(u16, u32, i64)>, Vec<Damage>) {
    let file = open(etl).unwrap();
    let mut samples = Vec::new();
    let damage = file.for_each_record(|cpu, record| {
        if record.hook == hooks::SAMPLE {
            samples.push((cpu, Sample::parse(record).unwrap().tid, file.clock.ns(record.ticks.unwrap()).unwrap()));
        }
    });
    (samples, damage.unwrap())
}

#[test]
fn every_sample_comes_with_its_cpu_and_time_whatever_the_compression_and_pointer_size() {
    let expected: Vec<_> = (1..=500).map(|time_ms| (1, 104, ms(time_ms))).collect();
    for (compressed, wide) in [(false, true), (true, true), (false, false)] {
        let etl = sampled_trace(Format { compressed, wide, ..Format::default() });
        assert_eq!(samples(&etl), (expected.clone(), vec![]));
    }
}

#[test]
fn a_process_record_has_its_pid_and_name() {
    let mut processes = Vec::new();
    let collect = |_, record: &xparq_etl::Record| {
        if record.hook == hooks::PROCESS_DC_END {
            processes.extend(ProcessRecord::parse(record).map(|process| (process.pid, process.name)));
        }
    };
    open(&sampled_trace(Format::default())).unwrap().for_each_record(collect).unwrap();
    assert!(processes.contains(&(100, Some("app.exe".to_owned()))), "{processes:?}");
}

#[test]
fn each_kind_of_damage_is_returned_with_its_offset() {
    let intact = sampled_trace(Format::default());
    let offset = 2 * BUFFER as u64;
    let overwritten = |at: usize| {
        let mut etl = intact.clone();
        etl[at..at + 200].fill(0x55);
        samples(&etl).1
    };
    assert_eq!(overwritten(2 * BUFFER), [Damage::SkippedBytes { offset, count: BUFFER as u64 }]);
    assert_eq!(overwritten(2 * BUFFER + 1000), [Damage::IncompleteBuffer { offset }]);
    assert_eq!(samples(&intact[..intact.len() - 3 * BUFFER]).1, [Damage::MissingBuffers { count: 3 }]);

    let (found, damage) = samples(&[&intact[..], &intact[2 * BUFFER..3 * BUFFER]].concat());
    assert_eq!((found.len(), damage), (500, vec![Damage::RepeatedBuffer { offset: intact.len() as u64 }]));
    assert!(matches!(open(&intact[..100]), Err(Error::BadLogfileHeader)));
}
