//! Compares queries on a lake of 500 traces with DuckDB, and measures how often `compare` is right.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xparq_simulator::lab::{PLANTED_IN, noisy_run};
use xparq_simulator::{Format, Image, Machine, Stack, ms, reason};

use crate::inputs::create_once;
use crate::measure::{Job, compare};
use crate::{Benchmark, numbers, print_header, sibling_program};

const TRACES: u64 = 500;
const CPUS: u16 = 8;
/// The seeds start at 100, because the method of `compare` was tuned on the first hundred, which would bias the result.
const SEEDS: std::ops::Range<u64> = 100..300;
const RUNS_PER_SIDE: u64 = 10;
const INGEST_WITH_TAG: &str = "ingest --tag-pattern {run}.etl --lake";

const WEIGHTS: &str = "SELECT process_name, module, sum(weight_ns) AS weight_ns FROM samples
    LEFT JOIN frames USING (trace_id, frame_id) GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2";

/// A Python script that prints its time and then the weights. It times itself, so that starting Python does not count
/// against DuckDB.
const DUCKDB: &str = "
import sys, time, duckdb
lake, threads, query = sys.argv[1:]
duckdb.sql(f'SET threads = {threads}')
start = time.perf_counter()
for table in ['samples', 'frames']:
    query = query.replace(f' {table}', f\" '{lake}/*/{table}.parquet'\")
rows = duckdb.sql(query).fetchall()
print(time.perf_counter() - start, *(row[2] for row in rows))";

/// Returns a trace with 104,000 samples of 24 processes, at 4,000 addresses in 20 modules.
fn test_run(seed: u64) -> Vec<u8> {
    let format = Format { cpus: CPUS, buffer_size: 1 << 16, sample_interval_ns: Some(ms(1)), ..Format::default() };
    let mut machine = Machine::new(Format { keeps_truth: false, ..format });
    let mut random = fastrand::Rng::with_seed(seed);
    let images: Vec<Image> = (1..=20).map(|number| Image::user(&format!("part{number}.dll"), number << 24)).collect();
    let mut start = |number: u32| {
        let process = machine.process(100 + 8 * number, &format!("app{number}.exe"));
        images.iter().for_each(|image| machine.image(process, image));
        machine.thread(process, 104 + 8 * number)
    };
    let mut threads: Vec<_> = (0..24).map(&mut start).collect();
    (0..CPUS).for_each(|cpu| machine.run(cpu, threads[usize::from(cpu)]));
    for _ in 0..13_000 {
        for &thread in &threads[..CPUS.into()] {
            let frame = images[random.usize(..20).min(random.usize(..20))].at(0x1000 + 16 * random.u64(..200));
            machine.call(thread, &Stack::of(&[images[0].at(0x800), frame]));
        }
        let running = random.usize(..usize::from(CPUS));
        let waiting = random.usize(CPUS.into()..24);
        machine.after(ms(1)).wait_for(threads[running], reason::USER_REQUEST, threads[waiting]);
        threads.swap(running, waiting);
    }
    machine.finish().0
}

fn test_runs(work: &Path) -> Result<PathBuf> {
    create_once(work.join("500-runs"), |folder| {
        fs::create_dir_all(folder)?;
        (0..TRACES).try_for_each(|seed| Ok(fs::write(folder.join(format!("run{seed}.etl")), test_run(seed))?))
    })
}

impl Benchmark {
    pub fn ingest_test_runs(&self, lake: &Path) -> Result<Job> {
        Ok(self.xparq(INGEST_WITH_TAG, lake)?.with(test_runs(&self.work)?))
    }

    pub fn lab(&self) -> Result<()> {
        let runs = test_runs(&self.work)?;
        let lake = self.work.join("500-lake");
        let single = self.lake();
        let first = self.ingest_test_runs(&lake)?.starting_without(&lake).run(false)?;
        let second = self.ingest_test_runs(&lake)?.run(false)?;
        self.xparq(INGEST_WITH_TAG, &single)?.with(runs.join("run7.etl")).starting_without(&single).run(false)?;
        print_header("Traces | Samples | Ingest s | Cores busy | Peak MiB | Second run s");
        let samples = self.count_in(&lake, "count(*) FROM samples")?;
        let cores = first.cpu_seconds / first.seconds;
        println!(
            "| {TRACES} | {samples} | {:.1} | {cores:.2} | {:.0} | {:.2} |",
            first.seconds, first.peak_mib, second.seconds
        );

        let duckdb = Job::new(&[&"python3", &"-c", &DUCKDB, &lake, &self.threads.to_string(), &WEIGHTS]);
        let sql = self.xparq("sql --format csv", &lake)?.with(WEIGHTS);
        let report = self.xparq("report weight --by process,module --format csv", &lake)?;
        let csv = String::from_utf8(sql.run(true)?.output)?;
        let weights: Vec<f64> = csv.lines().filter_map(|line| line.rsplit(',').next()?.parse().ok()).collect();
        let mut rounds = Vec::new();
        for _ in 0..self.runs {
            let theirs = numbers(&duckdb.run(true)?);
            ensure!(theirs[1..] == weights, "DuckDB's weights differ");
            rounds.push((theirs[0], compare([&sql, &report], 1)?));
        }
        print_header("Over all traces | s | / DuckDB | Peak MiB");
        for (index, name) in ["sql, the query that DuckDB runs", "report weight --by process,module"].iter().enumerate()
        {
            rounds.sort_by(|a, b| (a.1[index].seconds / a.0).total_cmp(&(b.1[index].seconds / b.0)));
            let (theirs, ours) = &rounds[rounds.len() / 2];
            let ours = &ours[index];
            println!("| {name} | {:.2} | {:.2} | {:.0} |", ours.seconds, ours.seconds / theirs, ours.peak_mib);
        }
        let chosen = |lake| self.xparq("report weight --by process,module --tag run=run7", lake);
        let [among_all, alone] = compare([&chosen(&lake)?, &chosen(&single)?], 3 * usize::from(self.runs))?;
        print_header("One trace by its tag | ms | / a lake of that trace alone");
        println!(
            "| report weight --by process,module | {:.0} | {:.2} |",
            1e3 * among_all.seconds,
            among_all.seconds / alone.seconds
        );
        Ok(())
    }

    pub fn comparisons(&self) -> Result<()> {
        let demo = self.work.join("demo");
        let runs = self.work.join("noisy-runs");
        let lake = self.lake();
        Job::new(&[&sibling_program("xparq")?, &"demo", &demo]).run(false)?;
        let mut named_first = 0;
        let mut false_alarms = 0;
        for seed in SEEDS {
            for (side, (build, slowdown)) in (0..).zip([("base", 1.0), ("same", 1.0), ("slow", 1.1)]) {
                fs::create_dir_all(runs.join(build))?;
                for run in 0..RUNS_PER_SIDE {
                    let etl = noisy_run((seed * 3 + side) * RUNS_PER_SIDE + run, slowdown);
                    fs::write(runs.join(format!("{build}/{run}.etl")), etl)?;
                }
            }
            let ingest = self.xparq("ingest --tag-pattern {build}/ --lake", &lake)?.with(&runs);
            ingest.with("--symbols").with(demo.join("symbols")).starting_without(&lake).run(false)?;
            let first_row = |build: &str| -> Result<String> {
                let words = format!("compare --base build=base --new build={build} --limit 1 --format csv");
                Ok(String::from_utf8(self.xparq(&words, &lake)?.run(true)?.output)?)
            };
            named_first += u64::from(first_row("slow")?.contains(&format!("\nworse,,function,{PLANTED_IN},")));
            false_alarms += u64::from(!first_row("same")?.contains("\nno clear change,"));
        }
        print_header("Seeds | Planted slowdown named first | Identical builds with any sure change");
        println!("| {} | {named_first} | {false_alarms} |", SEEDS.count());
        Ok(())
    }
}
