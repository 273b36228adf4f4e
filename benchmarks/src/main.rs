//! Measures xparq beside its baselines, in the same run, and prints Markdown tables.

mod inputs;
mod lab;
mod measure;
mod symbols;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use crate::inputs::GB;
use crate::measure::{Job, Measured, compare, folder_size, warm};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The 1 GB traces against zstd
    Ingest,
    /// The 10 GB trace against the 1 GB one; needs 12 GB of disk and of memory
    Scale,
    /// The real traces against dissect.etl, and a report from nothing
    Real,
    /// Each report against the ingest of its trace
    Reports,
    /// wait-chain on a chain of 100,000 links, and of four times as many
    Chain,
    /// 100,000 frames against llvm-symbolizer, and 50 traces of one build
    Symbols,
    /// A lake of 500 traces against DuckDB
    Lab,
    /// How often compare finds a planted slowdown, and one that is not there
    Compare,
    /// The size of the 1 GB traces' pages, and their time to draw; needs the tests' tools
    Page,
}

#[derive(Parser)]
struct Benchmark {
    /// The parts to run [default: all]
    #[arg(value_enum)]
    parts: Vec<Part>,
    /// Where the inputs are kept between runs
    #[arg(long)]
    work: PathBuf,
    /// The folder of real traces
    #[arg(long, env = "XPARQ_TRACES")]
    traces: Option<PathBuf>,
    /// The tool that repeats a real trace's events [default: ../tools/stretch-trace from the traces]
    #[arg(long)]
    stretch_tool: Option<PathBuf>,
    /// Threads for xparq and for zstd
    #[arg(long, default_value_t = 2)]
    threads: usize,
    /// Runs of each command; the median counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
}

/// Counts the records, which is all that it is asked to do.
const DISSECT: &str = "
import sys, time
from dissect.etl import ETL
start = time.perf_counter()
count = sum(1 for _ in ETL(open(sys.argv[1], 'rb')))
print(time.perf_counter() - start, count)";

/// Each report with the options that it needs; the output is the default table.
const REPORTS: &[&str] = &[
    "info",
    "processes",
    "threads",
    "images",
    "weight",
    "weight --by process,module",
    "weight --by function",
    "weight --by stack",
    "calltree",
    "butterfly --function ntoskrnl.exe!0x1018",
    "weight-timeline",
    "cpu",
    "cpu-timeline --by cpu",
    "waits",
    "waits --by process",
    "waits --tree",
    "switches",
    "wait-chain",
    "hangs",
    "ready",
    "dpcisr",
    "dpcisr --range 2s 9s",
    "dpcisr-histogram",
    "dpcisr-timeline",
    "dpcisr-longest",
    "disk",
    "disk-timeline",
    "disk-detail",
    "hardfaults",
    "summary --table cswitch --by process,thread --sum run_ns",
];

/// A report is stopped once it has taken this many times as long as the ingest.
const SLOWEST_REPORT: f64 = 10.0;

fn beside_us(program: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(program))
}

fn name(trace: &Path) -> String {
    trace.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn header(columns: &str) {
    println!("\n| {columns} |\n|---{}|", "|---:".repeat(columns.matches('|').count()));
}

fn numbers(output: &Measured) -> Vec<f64> {
    String::from_utf8_lossy(&output.output).split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

impl Benchmark {
    fn lake(&self) -> PathBuf {
        self.work.join("lake")
    }

    fn ingest(&self, trace: &Path, threads: usize) -> Result<Job> {
        let lake = self.lake();
        Ok(Job::new(&[&beside_us("xparq")?, &"ingest", &trace, &"--lake", &lake, &"--threads", &threads.to_string()])
            .starting_without(&lake))
    }

    fn zstd(&self, trace: &Path) -> Job {
        Job::new(&[&"zstd", &"-3", &format!("-T{}", self.threads), &"-q", &"-c", &trace])
    }

    /// The number of rows in a table of the last lake written, or the sum of a column.
    fn count(&self, what: &str) -> Result<f64> {
        self.count_in(&self.lake(), what)
    }

    fn count_in(&self, lake: &Path, what: &str) -> Result<f64> {
        let query = Job::new(&[&beside_us("xparq")?, &"sql", &lake, &format!("SELECT {what}"), &"--format", &"csv"]);
        numbers(&query.run(true)?).pop().context("the count is missing")
    }

    fn real(&self) -> Result<Vec<PathBuf>> {
        self.traces.as_ref().map_or(Ok(Vec::new()), |folder| inputs::real(&self.work, folder))
    }

    fn large(&self) -> Result<Vec<PathBuf>> {
        let tool =
            self.stretch_tool.clone().or(self.traces.as_ref().map(|folder| folder.join("../tools/stretch-trace")));
        let stretched = match (self.real()?.first(), tool.filter(|tool| tool.exists())) {
            (Some(trace), Some(tool)) => Some(inputs::stretched(&self.work, trace, &tool)?),
            _ => None,
        };
        if stretched.is_none() {
            eprintln!("SKIPPED real payloads: give --traces and --stretch-tool");
        }
        Ok(stretched.into_iter().chain([inputs::simulated(&self.work, 1, false)?]).collect())
    }

    fn ingest_against_zstd(&self) -> Result<()> {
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
    fn against_one_gb(&self, trace: &Path, gigabytes: u64, runs: usize) -> Result<()> {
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

    fn real_files(&self) -> Result<()> {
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

    fn chains(&self) -> Result<()> {
        header("Links in the chain | wait-chain s | Time for each link / the first row's | Peak MiB");
        let mut first_rate = None;
        for links in [100_000, 400_000] {
            self.ingest(&inputs::long_chain(&self.work, links)?, self.threads)?.run(false)?;
            let job = Job::new(&[&beside_us("xparq")?, &"report", &"wait-chain", &self.lake(), &"--format", &"csv"]);
            let [ours] = compare([&job], self.runs.into())?;
            let rate = ours.seconds / f64::from(links);
            println!(
                "| {links} | {:.2} | {:.2} | {:.0} |",
                ours.seconds,
                rate / *first_rate.get_or_insert(rate),
                ours.peak_mib
            );
        }
        Ok(())
    }

    fn pages(&self) -> Result<()> {
        header("Page of | xparq html s | / ingest | Peak MiB | Page MB | Drawn after s");
        let (page, script) =
            (self.work.join("page.html"), concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/outside/use_page.js"));
        for trace in self.large()? {
            let html = Job::new(&[&beside_us("xparq")?, &"html", &self.lake(), &"-o", &page]);
            let [ingest, made] = compare([&self.ingest(&trace, self.threads)?, &html], 1)?;
            let draw = |_| -> Result<f64> {
                let seen: serde_json::Value =
                    serde_json::from_slice(&Job::new(&[&"node", &script, &page]).run(true)?.output)?;
                seen["drawnMs"].as_f64().context("the page was not drawn")
            };
            let mut drawn_ms = (0..3).map(draw).collect::<Result<Vec<_>>>()?;
            drawn_ms.sort_by(f64::total_cmp);
            println!(
                "| {} | {:.1} | {:.1} | {:.0} | {:.1} | {:.2} |",
                name(&trace),
                made.seconds,
                made.seconds / ingest.seconds,
                made.peak_mib,
                page.metadata()?.len() as f64 / 1e6,
                drawn_ms[1] / 1e3
            );
        }
        Ok(())
    }

    fn reports(&self) -> Result<()> {
        let (large, mut rows) = (self.large()?, vec![String::new(); REPORTS.len()]);
        for trace in &large {
            warm(trace)?;
            let [ingest] = compare([&self.ingest(trace, self.threads)?], self.runs.into())?;
            for (report, row) in REPORTS.iter().zip(&mut rows) {
                let (name, flags) = report.split_once(' ').unwrap_or((report, ""));
                let job = Job::new(&[
                    &"timeout",
                    &format!("{:.1}", SLOWEST_REPORT * ingest.seconds),
                    &beside_us("xparq")?,
                    &"report",
                    &name,
                    &self.lake(),
                    &"--threads",
                    &self.threads.to_string(),
                ]);
                *row += &match compare([&job.with_words(flags)], usize::from(self.runs).min(3)) {
                    Ok([ours]) => format!(" {:.2} | {:.0} |", ours.seconds / ingest.seconds, ours.peak_mib),
                    Err(error) if error.to_string().contains("record them with") => " no events | - |".to_owned(),
                    Err(error) if error.to_string().contains("status 124") => format!(" over {SLOWEST_REPORT} | - |"),
                    Err(error) => return Err(error),
                };
            }
        }
        header(&large.iter().fold("Report".to_owned(), |columns, trace| {
            format!("{columns} | Time / ingest of {} | Peak MiB", name(trace))
        }));
        REPORTS.iter().zip(rows).for_each(|(report, row)| println!("| {report} |{row}"));
        Ok(())
    }
}

fn main() -> Result<()> {
    let benchmark = Benchmark::parse();
    for part in
        Part::value_variants().iter().filter(|part| benchmark.parts.is_empty() || benchmark.parts.contains(part))
    {
        match part {
            Part::Ingest => benchmark.ingest_against_zstd(),
            Part::Scale => benchmark.against_one_gb(&inputs::simulated(&benchmark.work, 10, false)?, 10, 3),
            Part::Real => benchmark.real_files(),
            Part::Chain => benchmark.chains(),
            Part::Reports => benchmark.reports(),
            Part::Symbols => benchmark.symbols(),
            Part::Lab => benchmark.lab(),
            Part::Compare => benchmark.comparisons(),
            Part::Page => benchmark.pages(),
        }?;
    }
    Ok(())
}
