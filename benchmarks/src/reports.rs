//! Compares the time of reports and HTML pages with the time to ingest their traces.

use anyhow::{Context, Result};

use crate::measure::{Job, compare, warm};
use crate::shapes::PING_PONG;
use crate::{Benchmark, name, print_header, sibling_program};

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
    "longest-waits",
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
    "symbols",
    "metrics",
    "summary --table cswitch --by process,thread --sum run_ns",
];

/// A report is stopped once it has taken this many times as long as the ingest.
const MAX_TIME_RATIO: f64 = 10.0;

impl Benchmark {
    pub fn chains(&self) -> Result<()> {
        print_header("Links in the chain | wait-chain s | Time for each link / the first row's | Peak MiB");
        let mut first_rate = None;
        for links in [100_000, 400_000] {
            self.ingest(&PING_PONG.trace(&self.work, links)?, self.threads)?.run(false)?;
            let job =
                Job::new(&[&sibling_program("xparq")?, &"report", &"wait-chain", &self.lake(), &"--format", &"csv"]);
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

    pub fn pages(&self) -> Result<()> {
        print_header("Page of | xparq html s | / ingest | Peak MiB | Page MB | Drawn after s");
        let page = self.work.join("page.html");
        let profile = self.work.join("browser-profile");
        // Chromium runs without a driver, because a driver's debugger makes it parse the chart library two more times.
        let browser = Job::new(&[&"chromium", &"--host-resolver-rules=MAP * ~NOTFOUND", &page])
            .with_words("--headless --no-sandbox --no-proxy-server --window-size=1300,900 --dump-dom")
            .with(format!("--user-data-dir={}", profile.display()))
            .starting_without(&profile);
        for trace in self.large()? {
            let html = Job::new(&[&sibling_program("xparq")?, &"html", &self.lake(), &"-o", &page]);
            warm(&trace)?;
            let [ingest, made] = compare([&self.ingest(&trace, self.threads)?, &html], usize::from(self.runs).min(3))?;
            let draw = |_| -> Result<f64> {
                let document = String::from_utf8(browser.run(true)?.output)?;
                let (_, rest) = document.split_once("<body data-drawn-ms=\"").context("the page was not drawn")?;
                Ok(rest.split('"').next().unwrap_or_default().parse()?)
            };
            let mut drawn_ms = (0..5).map(draw).collect::<Result<Vec<_>>>()?;
            drawn_ms.sort_by(f64::total_cmp);
            println!(
                "| {} | {:.1} | {:.1} | {:.0} | {:.1} | {:.2} |",
                name(&trace),
                made.seconds,
                made.seconds / ingest.seconds,
                made.peak_mib,
                page.metadata()?.len() as f64 / 1e6,
                drawn_ms[2] / 1e3
            );
        }
        Ok(())
    }

    pub fn reports(&self) -> Result<()> {
        let large = self.large()?;
        let mut rows = vec![String::new(); REPORTS.len()];
        for trace in &large {
            warm(trace)?;
            let [ingest] = compare([&self.ingest(trace, self.threads)?], self.runs.into())?;
            for (report, row) in REPORTS.iter().zip(&mut rows) {
                let (name, flags) = report.split_once(' ').unwrap_or((report, ""));
                let job = Job::new(&[
                    &"timeout",
                    &format!("{:.1}", MAX_TIME_RATIO * ingest.seconds),
                    &sibling_program("xparq")?,
                    &"report",
                    &name,
                    &self.lake(),
                    &"--threads",
                    &self.threads.to_string(),
                ]);
                *row += &match compare([&job.with_words(flags)], usize::from(self.runs).min(3)) {
                    Ok([ours]) => format!(" {:.2} | {:.0} |", ours.seconds / ingest.seconds, ours.peak_mib),
                    Err(error) if error.to_string().contains("record them with") => " no events | - |".to_owned(),
                    Err(error) if error.to_string().contains("status 124") => format!(" over {MAX_TIME_RATIO} | - |"),
                    Err(error) => return Err(error),
                };
            }
        }
        print_header(&large.iter().fold("Report".to_owned(), |columns, trace| {
            format!("{columns} | Time / ingest of {} | Peak MiB", name(trace))
        }));
        REPORTS.iter().zip(rows).for_each(|(report, row)| println!("| {report} |{row}"));
        Ok(())
    }
}
