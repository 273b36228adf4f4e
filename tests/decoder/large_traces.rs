//! Traces that are large enough to be cut a second time, or to fill several row groups.

use std::fs::{self, File};

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use xparq_ingest::Options;
use xparq_simulator::{Fields, Format, Machine, ms, us};

use crate::division::divided;

/// Returns the size of each row group of `samples`, and each sample's time and CPU.
fn stored_samples(machine: Machine, options: &Options) -> (Vec<i64>, Vec<(i64, i32)>) {
    let scratch = tempfile::tempdir().unwrap();
    let (file, lake) = (scratch.path().join("trace.etl"), scratch.path().join("lake"));
    fs::write(&file, machine.finish().0).unwrap();
    let trace = xparq_ingest::ingest(&[file], &lake, options, &()).remove(0).unwrap();
    let file = File::open(lake.join(trace.trace_id).join("samples.parquet")).unwrap();
    let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
    let group_sizes = reader.metadata().row_groups().iter().map(|group| group.num_rows()).collect();
    let mut samples = Vec::new();
    for batch in reader.build().unwrap().map(Result::unwrap) {
        let times = batch["ts_ns"].as_primitive::<Int64Type>().values().iter().copied();
        samples.extend(times.zip(batch["cpu"].as_primitive::<Int32Type>().values().iter().copied()));
    }
    (group_sizes, samples)
}

#[test]
fn small_chunks_are_gathered_into_large_row_groups() {
    let mut machine = Machine::new(Format { buffer_size: 1 << 16, keeps_truth: false, ..Format::default() });
    let expected: Vec<_> = (1..=230_000).map(|number| (us(number), (number % 2) as i32)).collect();
    expected.iter().for_each(|&(ts_ns, cpu)| machine.at(ts_ns).sample(cpu as u16));
    let (group_sizes, samples) = stored_samples(machine, &divided(3, 1 << 17));
    assert!(samples == expected);
    assert!(matches!(group_sizes[..], [(100_000..), (100_000..), _]), "{group_sizes:?}");
}

/// Each CPU's one buffer covers the whole trace, so its header says nothing of when the burst was.
#[test]
fn a_burst_on_many_quiet_cpus_loses_no_row() {
    let mut machine = Machine::new(Format { cpus: 48, buffer_size: 1 << 20, keeps_truth: false, ..Format::default() });
    let mut expected = Vec::new();
    for round in 0..30 {
        machine.at(if round == 0 { ms(1) } else { ms(100_000) + us(round) });
        for cpu in 0..48 {
            machine.sample(cpu);
            machine.log(cpu, 0x0F3F, 2, Fields::new(true).zeros(32_000));
            expected.push((machine.now_ns(), cpu.into()));
        }
    }
    let mut options = divided(2, 1 << 20);
    options.tables = vec!["samples".to_owned()];
    assert_eq!(stored_samples(machine, &options).1, expected);
}
