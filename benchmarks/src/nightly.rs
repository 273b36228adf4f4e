//! Measures what a nightly job does with a lake of 3,000 small traces.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::inputs::create_once;
use crate::measure::compare;
use crate::shapes::small_run;
use crate::{Benchmark, print_header};

const TRACES: u32 = 3000;
const NEW_TRACES: u32 = 50;

impl Benchmark {
    fn small_runs(&self, numbers: Range<u32>) -> Result<PathBuf> {
        create_once(self.work.join(format!("small-runs-{}-{}", numbers.start, numbers.end)), |folder| {
            fs::create_dir_all(folder)?;
            numbers
                .into_iter()
                .try_for_each(|number| Ok(fs::write(folder.join(format!("run{number}.etl")), small_run(number))?))
        })
    }

    pub fn nightly(&self) -> Result<()> {
        let lake = self.work.join("3000-lake");
        let runs = self.small_runs(0..TRACES)?;
        self.xparq("ingest --lake", &lake)?.with(&runs).starting_without(&lake).run(false)?;
        let last_name = format!("run{}", TRACES - 1);
        self.ingest(&runs.join(format!("{last_name}.etl")), self.threads)?.run(false)?;
        let metrics = self.xparq("report metrics --format csv", &lake)?;
        let first = metrics.run(false)?;

        print_header("One of 3,000 traces | ms | / a lake of that trace alone");
        for choice in [&format!("--trace {last_name}"), "--last 1"] {
            let weight = |lake| self.xparq(&format!("report weight {choice}"), lake);
            let [among_all, alone] = compare([&weight(&lake)?, &weight(&self.lake())?], 3 * usize::from(self.runs))?;
            println!(
                "| report weight {choice} | {:.0} | {:.2} |",
                1e3 * among_all.seconds,
                among_all.seconds / alone.seconds
            );
        }

        self.xparq("ingest --lake", &lake)?.with(self.small_runs(TRACES..TRACES + NEW_TRACES)?).run(false)?;
        let later = metrics.run(true)?;
        let afresh = metrics.starting_without(&lake.join(".xparq-cache")).run(true)?;
        ensure!(later.output == afresh.output, "the stored metrics differ from those computed afresh");
        print_header("report metrics | First run s | After 50 more arrive / that | Peak MiB");
        println!(
            "| {TRACES} traces | {:.1} | {:.3} | {:.0} |",
            first.seconds,
            later.seconds / first.seconds,
            first.peak_mib
        );
        Ok(())
    }
}
