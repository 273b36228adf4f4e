//! Checks that a trace's rows are the same however its work is divided among threads and chunks.

use std::fs::{self, File};

use arrow_array::RecordBatch;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use xparq_ingest::Options;
use xparq_lake::Row;

/// Ingests `etl` with these options, and returns each table's name and rows, in the order of its file.
pub fn decode(etl: &[u8], options: &Options) -> Vec<(&'static str, Option<RecordBatch>)> {
    let scratch = tempfile::tempdir().unwrap();
    let (file, lake) = (scratch.path().join("trace.etl"), scratch.path().join("lake"));
    fs::write(&file, etl).unwrap();
    let trace = xparq_ingest::ingest(&[file], &lake, options, &()).remove(0).unwrap();
    let read = |table: &&'static xparq_schema::Table| {
        let file = File::open(lake.join(&trace.trace_id).join(table.file_name())).unwrap();
        let mut batches = ParquetRecordBatchReader::try_new(file, usize::MAX).unwrap();
        let all_rows = batches.next().map(Result::unwrap);
        assert!(batches.next().is_none());
        (table.name, all_rows)
    };
    xparq_schema::TABLES.iter().map(read).collect()
}

pub fn divided(threads: usize, chunk_bytes: usize) -> Options {
    let mut options = Options::default();
    options.threads = Some(threads);
    options.chunk_bytes = Some(chunk_bytes);
    options
}

/// Each division is a number of threads and a size of chunks. Tables with times must also be in time order.
pub fn assert_division_does_not_matter(etl: &[u8], divisions: &[(usize, usize)]) {
    let whole = decode(etl, &divided(1, 1 << 30));
    for &(threads, chunk_bytes) in divisions {
        for ((table, expected), (_, found)) in whole.iter().zip(decode(etl, &divided(threads, chunk_bytes))) {
            // The description of a trace says when and from where it was ingested.
            let is_same = *table == "traces" || *expected == found;
            assert!(is_same, "{table} differs with {threads} threads and chunks of {chunk_bytes} bytes");
        }
    }
    for (table, rows) in whole {
        if let Some(rows) = rows.filter(|rows| rows.column_by_name("ts_ns").is_some()) {
            let times = Row::all_in(rows).map(|row| row.optional::<i64>("ts_ns").unwrap());
            assert!(times.is_sorted(), "{table} is not in time order");
        }
    }
}
