//! Compares a join by time with DuckDB's ASOF join.

use anyhow::{Result, ensure};

use crate::measure::Job;
use crate::{Benchmark, name, numbers, print_header};

const COVERING_SWITCH: &str = "SELECT count(*), sum(c.priority) FROM samples s JOIN cswitch c
    ON c.trace_id = s.trace_id AND c.cpu = s.cpu AND s.ts_ns >= c.ts_ns AND s.ts_ns < c.ts_ns + c.run_ns";

/// A Python script that prints its time and then the same two numbers. It times itself, so that starting Python does
/// not count against DuckDB.
const DUCKDB: &str = r#"
import sys, time, duckdb
lake, threads = sys.argv[1:]
duckdb.sql(f'SET threads = {threads}')
start = time.perf_counter()
row = duckdb.sql(f"""SELECT count(*), sum(c.priority) FROM '{lake}/*/samples.parquet' s
    ASOF JOIN (FROM '{lake}/*/cswitch.parquet' WHERE run_ns IS DISTINCT FROM 0) c
    ON c.trace_id = s.trace_id AND c.cpu = s.cpu AND s.ts_ns >= c.ts_ns WHERE s.ts_ns < c.ts_ns + c.run_ns""").fetchall()[0]
print(time.perf_counter() - start, *row)"#;

impl Benchmark {
    pub fn time_join(&self) -> Result<()> {
        print_header("Samples joined to their switches | Rows | ms | / DuckDB's ASOF join | Peak MiB");
        for trace in self.real()?.into_iter().take(1).chain(self.large()?) {
            self.ingest(&trace, self.threads)?.run(false)?;
            let duckdb = Job::new(&[&"python3", &"-c", &DUCKDB, &self.lake(), &self.threads.to_string()]);
            let sql = self.xparq("sql --format csv", &self.lake())?.with(COVERING_SWITCH);
            let mut rounds = Vec::new();
            for _ in 0..self.runs {
                let theirs = numbers(&duckdb.run(true)?);
                let ours = sql.run(true)?;
                ensure!(
                    ours.output.ends_with(format!("\n{},{}\n", theirs[1], theirs[2]).as_bytes()),
                    "DuckDB's rows differ"
                );
                rounds.push((ours.seconds / theirs[0], theirs[1], ours));
            }
            rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (ratio, rows, ours) = &rounds[rounds.len() / 2];
            println!("| {} | {rows} | {:.0} | {ratio:.2} | {:.0} |", name(&trace), 1e3 * ours.seconds, ours.peak_mib);
        }
        Ok(())
    }
}
