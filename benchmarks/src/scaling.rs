//! Measures the memory that each shape of trace needs, and how the time grows with its size.

use anyhow::Result;

use crate::measure::{compare, warm};
use crate::shapes::{ARENA, BUILD, CPUS_256, CROWDED, JIT_CHURN, PING_PONG, STACKS, Shape};
use crate::{Benchmark, print_header};

const STACK_COMMANDS: &[&str] = &["report weight --by function", "report calltree", "html"];

/// Each shape with its size, and the commands to run on its lake.
const MEMORY_CASES: &[(Shape, u32, &[&str])] = &[
    (BUILD, 20_000, &["html"]),
    (CPUS_256, 1_000_000, &["html"]),
    (STACKS, 200_000, STACK_COMMANDS),
    (STACKS, 2_000_000, STACK_COMMANDS),
    (PING_PONG, 1_000_000, &["report wait-chain", "html"]),
    (CROWDED, 200_000, &["report ready"]),
];

const GROWTH_CASES: &[(Shape, u32)] = &[(JIT_CHURN, 100_000), (ARENA, 200_000)];

impl Benchmark {
    pub fn shapes(&self) -> Result<()> {
        print_header("Shape | MB | Command | Time / ingest | Peak MiB");
        for (shape, size, commands) in MEMORY_CASES {
            let trace = shape.trace(&self.work, *size)?;
            warm(&trace)?;
            let ingest = self.ingest(&trace, self.threads)?.run(false)?;
            let megabytes = trace.metadata()?.len() as f64 / 1e6;
            println!(
                "| {} {size} | {megabytes:.0} | ingest | {:.2} s | {:.0} |",
                shape.name, ingest.seconds, ingest.peak_mib
            );
            for command in *commands {
                let job = self.xparq(command, &self.lake())?;
                let job = if *command == "html" { job.with("-o").with(self.work.join("page.html")) } else { job };
                let ours = job.run(false)?;
                println!("| | | {command} | {:.1} | {:.0} |", ours.seconds / ingest.seconds, ours.peak_mib);
            }
        }

        print_header("Shape | Ingest s | Time at 4 times the size / that | Peak MiB there");
        for (shape, size) in GROWTH_CASES {
            let small = self.ingest(&shape.trace(&self.work, *size)?, self.threads)?;
            let large = self.ingest(&shape.trace(&self.work, 4 * size)?, self.threads)?;
            let [small, large] = compare([&small, &large], self.runs.into())?;
            let growth = large.seconds / small.seconds;
            println!("| {} {size} | {:.2} | {growth:.1} | {:.0} |", shape.name, small.seconds, large.peak_mib);
        }
        Ok(())
    }
}
