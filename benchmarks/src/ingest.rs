//! Ingest beside zstd and dissect.etl.

use std::path::Path;

use anyhow::Result;

use crate::inputs::{self, GB};
use crate::measure::{Job, compare, folder_size, warm};
use crate::{Benchmark, beside_us, header, name, numbers};

/// Counts the records, which is all that it is asked to do.
const DISSECT: &str = "
import sys, time
from dissect.etl import ETL
start = time.perf_counter()
count = sum(1 for _ in ETL(open(sys.argv[1], 'rb')))
print(time.perf_counter() - start, count)";

impl Benchmark {
    pub fn ingest_against_zstd(&self) -> Result<()> {
        let (mut large, compressed) = (self.large()?, inputs::simulated(&self.work, 1, true)?);
        large.push(inputs::provider_events(&self.work)?);
        header(
            "Input | Ingest s | / zstd | MB/s | Records/s | Speed-up from 1 thread | Serial share | Peak MiB | Lake MB | / zstd | Stacks",
        );
        for trace in &large {
            warm(trace)?;
            let zstd = self.zstd(trace);
            let [baseline, alone, ours] =
                compare([&zstd, &self.ingest(trace, 1)?, &self.ingest(trace, self.threads)?], self.runs.into())?;
            let (lake_size, records, stacks) = (
                folder_size(&self.lake())? as f64,
                self.count("record_count FROM traces")?,
                self.count("count(*) FROM stacks")?,
            );
            // Amdahl's share: of a run on one thread, the time that more threads cannot shorten.
            let phases =
                Job::new(&[&beside_us("ingest-only")?, &trace, &self.lake(), &"1"]).starting_without(&self.lake());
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

    /// `gigabytes` is the trace's size without compression.
    pub fn against_one_gb(&self, trace: &Path, gigabytes: u64, runs: usize) -> Result<()> {
        let plain = inputs::simulated(&self.work, 1, false)?;
        [trace, &plain].into_iter().try_for_each(warm)?;
        let [baseline, ours] =
            compare([&self.ingest(&plain, self.threads)?, &self.ingest(trace, self.threads)?], runs)?;
        header(&format!(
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
        header(
            "Real file | Ingest ms | MB/s | Records/s | Peak MiB | Lake MB | dissect.etl s | Records it saw | Speed / dissect.etl",
        );
        let (mut our_total, mut their_total) = (0.0, 0.0);
        for trace in &traces {
            warm(trace)?;
            let [ours] = compare([&self.ingest(trace, self.threads)?], 3 * usize::from(self.runs))?;
            let records = self.count("record_count FROM traces")?;
            // Its own clock, so that starting Python does not count against it.
            let theirs =
                match Job::new(&[&"python3", &"-c", &DISSECT, &trace]).run(true).as_ref().map(numbers).as_deref() {
                    Ok(&[seconds, count]) => {
                        (our_total, their_total) = (our_total + ours.seconds, their_total + seconds);
                        format!("{seconds:.2} | {:.0}% | {:.0}", 100.0 * count / records, seconds / ours.seconds)
                    }
                    _ => "fails | - | -".to_owned(),
                };
            let (speed, lake_size) =
                (trace.metadata()?.len() as f64 / 1e6 / ours.seconds, folder_size(&self.lake())? as f64 / 1e6);
            let rate = records / 1e6 / ours.seconds;
            println!(
                "| {} | {:.0} | {speed:.0} | {rate:.1} M | {:.0} | {lake_size:.2} | {theirs} |",
                name(trace),
                1e3 * ours.seconds,
                ours.peak_mib
            );
        }
        println!("| together | {:.0} | | | | | {their_total:.2} | | {:.0} |", 1e3 * our_total, their_total / our_total);
        let report =
            Job::new(&[&beside_us("xparq")?, &"report", &"weight", first, &"--threads", &self.threads.to_string()]);
        let single_zstd = Job::new(&[&"zstd", &"-3", &"-q", &"-c", first]);
        let [ours, single, parallel] = compare([&report, &single_zstd, &self.zstd(first)], 3 * usize::from(self.runs))?;
        header(&format!("From nothing | ms | / zstd -3 | / zstd -3 -T{}", self.threads));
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
