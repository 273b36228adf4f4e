//! Measures a report over 500 traces on Ballista, with one executor and with two, each pinned to a core.

use std::fs;
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::measure::Job;
use crate::{Benchmark, print_header, sibling_program};

const SCHEDULER: &str = "127.0.0.1:50150";
const REPORT: &str = "report weight --by process,module --format csv";
/// Linux gives a process's CPU time in hundredths of a second.
const TICKS_PER_SECOND: f64 = 100.0;

/// A scheduler or an executor, which is killed when this is dropped.
struct Server(Child);

impl Server {
    fn start(command: &mut Command, address: &str) -> Result<Self> {
        let server = Self(command.args(["--listen", address]).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        let is_listening = |_| {
            std::thread::sleep(Duration::from_millis(100));
            TcpStream::connect(address).is_ok()
        };
        ensure!((0..100).any(is_listening), "nothing listens on {address}; is xparq built with the feature cluster?");
        Ok(server)
    }

    fn cpu_seconds(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/stat", self.0.id()))?;
        let (_, after_name) = status.rsplit_once(") ").context("the process has no status")?;
        let ticks: f64 = after_name.split(' ').skip(11).take(2).map(str::parse::<f64>).sum::<Result<_, _>>()?;
        Ok(ticks / TICKS_PER_SECOND)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Benchmark {
    pub fn cluster(&self) -> Result<()> {
        let lake = self.work.join("500-lake");
        self.ingest_test_runs(&lake)?.run(false)?;
        let xparq = sibling_program("xparq")?;
        let alone = Job::new(&[&"taskset", &"-c", &"0", &xparq]).with_words(REPORT).with(&lake).run(true)?;
        let url = format!("df://{SCHEDULER}");
        let report = self.xparq(&format!("{REPORT} --cluster {url}"), &lake)?;

        print_header(
            "Executors | s | / one core without a cluster | CPU s of the executors | of the scheduler | of the client",
        );
        let mut servers = vec![Server::start(Command::new(&xparq).args(["cluster", "scheduler"]), SCHEDULER)?];
        for core in 0..2 {
            let mut executor = Command::new("taskset");
            executor.args(["-c", &core.to_string()]).arg(&xparq).args(["cluster", "executor", &url]);
            servers.push(Server::start(&mut executor, &format!("127.0.0.1:{}", 50151 + 2 * core))?);
            let cpu_seconds = || servers.iter().map(Server::cpu_seconds).collect::<Result<Vec<_>>>();
            let mut rounds = Vec::new();
            for _ in 0..self.runs.min(3) {
                let before = cpu_seconds()?;
                let client = report.run(true)?;
                ensure!(client.output == alone.output, "the cluster's rows differ");
                let used: Vec<f64> = cpu_seconds()?.iter().zip(before).map(|(after, before)| after - before).collect();
                rounds.push((client, used));
            }
            rounds.sort_by(|a, b| a.0.seconds.total_cmp(&b.0.seconds));
            let (client, used) = &rounds[rounds.len() / 2];
            println!(
                "| {} | {:.1} | {:.2} | {:.1} | {:.2} | {:.2} |",
                core + 1,
                client.seconds,
                client.seconds / alone.seconds,
                used[1..].iter().sum::<f64>(),
                used[0],
                client.cpu_seconds
            );
        }
        Ok(())
    }
}
