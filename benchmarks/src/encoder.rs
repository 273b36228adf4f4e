//! Compares our page encoder with parquet-rs's writer, on the large tables of the same lake and on one thread.

use std::fs::File;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::measure::Job;
use crate::{Benchmark, inputs, name, numbers, print_header, sibling_program};

const LARGE_TABLES: [&str; 6] = ["samples", "cswitch", "readythread", "dpcisr", "events", "regions"];
/// Times that only grow make poor dictionaries, so they get the encoding that our encoder finds for them.
const TIME_COLUMNS: [&str; 5] = ["ts_ns", "start_ns", "end_ns", "last_switch_out_ns", "ready_ts_ns"];

/// Writes a file's rows again with parquet-rs. Returns the seconds that the writing took, and its size in bytes.
fn rewrite(path: &Path) -> Result<(f64, usize)> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_max_row_group_row_count(Some(100_000));
    for column in TIME_COLUMNS {
        properties = properties
            .set_column_dictionary_enabled(column.into(), false)
            .set_column_encoding(column.into(), Encoding::DELTA_BINARY_PACKED);
    }
    let mut writer = ArrowWriter::try_new(Vec::new(), reader.schema().clone(), Some(properties.build()))?;
    let mut seconds = 0.0;
    for batch in reader.with_batch_size(8192).build()? {
        let batch = batch?;
        let start = Instant::now();
        writer.write(&batch)?;
        seconds += start.elapsed().as_secs_f64();
    }
    Ok((seconds, writer.into_inner()?.len()))
}

impl Benchmark {
    pub fn encoder(&self) -> Result<()> {
        print_header(
            "Input | Ingest s | Of that, our encoder s | parquet-rs s | Ingest with it / with ours | Its size / ours",
        );
        for trace in self.large()?.into_iter().chain([inputs::provider_events(&self.work)?]) {
            let lake = self.lake();
            let phases = Job::new(&[&sibling_program("ingest-only")?, &trace, &lake, &"1"]).starting_without(&lake);
            let phases = phases.run(true)?;
            let total: f64 = numbers(&phases).iter().step_by(2).sum();
            let text = String::from_utf8_lossy(&phases.output);
            let encode = text.lines().find(|line| line.ends_with(" encode")).and_then(|line| line.split(' ').next());
            let ours: f64 = encode.context("the phase encode is missing")?.parse()?;
            let (mut theirs, mut their_bytes, mut our_bytes) = (0.0, 0, 0);
            for entry in walkdir::WalkDir::new(&lake) {
                let entry = entry?;
                if LARGE_TABLES.contains(&name(entry.path()).as_str()) {
                    let (seconds, bytes) = rewrite(entry.path())?;
                    theirs += seconds;
                    their_bytes += bytes;
                    our_bytes += entry.metadata()?.len();
                }
            }
            println!(
                "| {} | {total:.1} | {ours:.1} | {theirs:.1} | {:.2} | {:.2} |",
                name(&trace),
                (total - ours + theirs) / total,
                their_bytes as f64 / our_bytes as f64
            );
        }
        Ok(())
    }
}
