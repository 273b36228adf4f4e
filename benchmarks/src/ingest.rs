//! Compares the speed of ingest with that of zstd and dissect.etl.

use std::path::Path;

use anyhow::Result;

use crate::inputs::{self, GB};
use crate::measure::{Job, compare, folder_size, warm};
use crate::{Benchmark, name, numbers, print_header, sibling_program};

/// A Python script in which dissect.etl only counts the records. It prints its time and the count.
const DISSECT: &str = "
import sys, time
from dissect.etl import ETL
start = time.perf_counter()
count = sum(1 for _ in ETL(open(sys.argv[1], 'rb')))
print(time.perf_counter() - start, count)";

impl Benchmark {
    pub fn ingest_against_zstd(&self) -> Result<()> {
        let mut large = self.large()?;
        let compressed = inputs::simulated(&self.work, 1, true)?;
        large.push(inputs::provider_events(&self.work)?);
        print_header(
            "Input | Ingest s | / zstd | MB/s | Records/s | Speed-up from 1 thread | Serial share | Peak MiB | Lake MB | / zstd | Stacks",
        );
        for trace in &large {
            warm(trace)?;
            let zstd = self.zstd(trace);
            let [baseline, alone, ours] =
                compare([&zstd, &self.ingest(trace, 1)?, &self.ingest(trace, self.threads)?], self.runs.into())?;
            let lake_size = folder_size(&self.lake())? as f64;
            let records = self.count("record_count FROM traces")?;
            let stacks = self.count("count(*) FROM stacks")?;
            // The serial share, as in Amdahl's law, is the part of a one-thread run that more threads cannot shorten.
            let phases = Job::new(&[&sibling_program("ingest-only")?, &trace, &self.lake(), &"1"])
                .starting_without(&self.lake());
            let phases = numbers(&phases.run(true)?);
            let (total, serial) =
                phases.chunks(2).fold((0.0, 0.0), |sums, phase| (sums.0 + phase[0], sums.1 + phase[1]));
            println!(
                "| {} | {:.2} | {:.2} | {:.0} | {:.1} M | {:.2} | {:.1}% | {:.0} | {:.1} | {:.2} | {stacks} |",
                name(trace),
                ours.seconds,
                ours.seconds / baseline.seconds,
                trace.metadata()?.len() as f64 / 1e6 / ours.seconds,
                records / 1e6 / ours.seconds,
                alone.seconds / ours.seconds,
                100.0 * serial / total,
                ours.peak_mib,
                lake_size / 1e6,
                lake_size / zstd.output_size()? as f64,
            );
        }
        self.against_one_gb(&compressed, 1, self.runs.into())
    }

    /// Compares the ingest of `trace` with that of the plain 1 GB trace. `gigabytes` is its size without compression.
    pub fn against_one_gb(&self, trace: &Path, gigabytes: u64, runs: usize) -> Result<()> {
        let plain = inputs::simulated(&self.work, 1, false)?;
        [trace, &plain].into_iter().try_for_each(warm)?;
        let [baseline, ours] =
            compare([&self.ingest(&plain, self.threads)?, &self.ingest(trace, self.threads)?], runs)?;
        print_header(&format!(
            "Input | Ingest s | Time for each GB / {}'s | MB/s | Records/s | Peak MiB | Lake MB",
            name(&plain)
        ));
        println!(
            "| {} | {:.2} | {:.2} | {:.0} | {:.1} M | {:.0} | {:.1} |",
            name(trace),
            ours.seconds,
            ours.seconds / gigabytes as f64 / baseline.seconds,
            (gigabytes * GB) as f64 / 1e6 / ours.seconds,
            self.count("record_count FROM traces")? / 1e6 / ours.seconds,
            ours.peak_mib,
            folder_size(&self.lake())? as f64 / 1e6,
        );
        Ok(())
    }

    pub fn real_files(&self) -> Result<()> {
        let traces = self.real()?;
        let Some(first) = traces.first() else {
            eprintln!("SKIPPED real files: give --traces");
            return Ok(());
        };
        print_header(
            "Real file | Ingest ms | MB/s | Records/s | Peak MiB | Lake MB | dissect.etl s | Records it saw | Speed / dissect.etl",
        );
        let mut our_total = 0.0;
        let mut their_total = 0.0;
        for trace in &traces {
            warm(trace)?;
            let [ours] = compare([&self.ingest(trace, self.threads)?], 3 * usize::from(self.runs))?;
            let records = self.count("record_count FROM traces")?;
            // The script times itself, so that starting Python does not count against dissect.etl.
            let theirs =
                match Job::new(&[&"python3", &"-c", &DISSECT, &trace]).run(true).as_ref().map(numbers).as_deref() {
                    Ok(&[seconds, count]) => {
                        (our_total, their_total) = (our_total + ours.seconds, their_total + seconds);
                        format!("{seconds:.2} | {:.0}% | {:.0}", 100.0 * count / records, seconds / ours.seconds)
                    }
                    _ => "fails | - | -".to_owned(),
                };
            let speed = trace.metadata()?.len() as f64 / 1e6 / ours.seconds;
            let lake_size = folder_size(&self.lake())? as f64 / 1e6;
            let rate = records / 1e6 / ours.seconds;
            println!(
                "| {} | {:.0} | {speed:.0} | {rate:.1} M | {:.0} | {lake_size:.2} | {theirs} |",
                name(trace),
                1e3 * ours.seconds,
                ours.peak_mib
            );
        }
        println!("| together | {:.0} | | | | | {their_total:.2} | | {:.0} |", 1e3 * our_total, their_total / our_total);
        let report = Job::new(&[
            &sibling_program("xparq")?,
            &"report",
            &"weight",
            first,
            &"--threads",
            &self.threads.to_string(),
        ]);
        let single_zstd = Job::new(&[&"zstd", &"-3", &"-q", &"-c", first]);
        let [ours, single, parallel] = compare([&report, &single_zstd, &self.zstd(first)], 3 * usize::from(self.runs))?;
        print_header(&format!("From nothing | ms | / zstd -3 | / zstd -3 -T{}", self.threads));
        println!(
            "| report weight {}.etl | {:.0} | {:.2} | {:.2} |",
            name(first),
            1e3 * ours.seconds,
            ours.seconds / single.seconds,
            ours.seconds / parallel.seconds
        );
        Ok(())
    }
}
