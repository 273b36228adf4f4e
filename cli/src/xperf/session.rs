//! What an action works with: the trace, its range, and its rows.

use anyhow::{Context, Result, bail};
use chrono::NaiveDateTime;
use xparq_queries::{Lake, Moment, Report, ReportOptions, Trace};

use super::command_line::{Action, CommandLine};
use crate::exit::Usage;
use crate::output::printable;
pub use crate::rows::{Row, stream};

pub struct Session<'a> {
    pub lake: &'a Lake,
    pub command: &'a CommandLine,
    pub action: &'a Action,
    range_ns: Option<(i64, i64)>,
}

/// Values as xperf prints them.
impl Row {
    /// As xperf prints a name that it does not know.
    pub fn name(&self, name: &str) -> String {
        self.get(name).map_or_else(|| "\"Unknown\"".to_owned(), printable)
    }

    /// The same in whole microseconds, or `unknown`.
    pub fn us_or(&self, name: &str, unknown: &str) -> String {
        self.ns(name).map_or_else(|| unknown.to_owned(), |ns| (ns / 1000).to_string())
    }

    pub fn us(&self, name: &str) -> String {
        self.us_or(name, "")
    }

    /// A disk I/O's priority as the number that xperf prints.
    pub fn io_priority(&self) -> i64 {
        self.int("irp_flags") >> 17 & 7
    }

    /// `        demo.exe ( 912)`.
    pub fn process(&self) -> String {
        format!("{:>16} ({:>4})", self.name("process_name"), self.get("pid").unwrap_or("-1"))
    }
}

impl<'a> Session<'a> {
    pub fn new(lake: &'a Lake, command: &'a CommandLine, action: &'a Action) -> Result<Self> {
        let mut session = Self { lake, command, action, range_ns: None };
        session.range_ns = match action.values("range") {
            None => None,
            Some([from]) => Some((session.time_ns(from)?, session.trace().end_ns + 1)),
            Some([from, until]) => Some((session.time_ns(from)?, session.time_ns(until)?)),
            Some(_) => bail!(Usage("-range takes a start and an end".to_owned())),
        };
        if let Some((from_ns, until_ns)) = session.range_ns.filter(|(from_ns, until_ns)| from_ns >= until_ns) {
            bail!(Usage(format!(
                "-range starts at {} us, but it or the trace ends at {} us",
                from_ns / 1000,
                until_ns / 1000
            )));
        }
        Ok(session)
    }

    pub fn trace(&self) -> &Trace {
        &self.lake.traces()[0]
    }

    /// Microseconds unless it has a unit; or a wall-clock time.
    fn time_ns(&self, text: &str) -> Result<i64> {
        if let Some(Ok(time)) =
            text.strip_suffix("+UTC").map(|time| NaiveDateTime::parse_from_str(time, "%Y/%m/%d:%H:%M:%S%.f"))
        {
            let start_us = self.trace().start_time_us.context("the trace has no start time")?;
            return Ok((time.and_utc().timestamp_micros() - start_us).saturating_mul(1000));
        }
        duration_ns(text, "us").ok_or_else(|| {
            Usage(format!("'{text}' is no time: write 1234[s|ms|us|ns] or 2004/12/04:20:05:20.1234+UTC")).into()
        })
    }

    /// The value of an option such as `-util [n]`, in seconds unless it has a unit.
    pub fn interval_ns(&self, option: &str, default_seconds: i64) -> Result<i64> {
        let Some([text]) = self.action.values(option) else { return Ok(default_seconds * 1_000_000_000) };
        duration_ns(text, "s")
            .filter(|&ns| ns > 0)
            .ok_or_else(|| Usage(format!("-{option} takes seconds, not '{text}'")).into())
    }

    /// The range, or the time in which the kernel was logging.
    pub fn bounds_ns(&self) -> (i64, i64) {
        self.range_ns.unwrap_or((self.trace().begin_ns, self.trace().end_ns))
    }

    /// A condition that a column of times is in the range.
    pub fn in_range(&self, column: &str) -> String {
        self.range_ns.map_or_else(
            || "true".to_owned(),
            |(from_ns, until_ns)| format!("{column} >= {from_ns} AND {column} < {until_ns}"),
        )
    }

    /// The same for a lifetime, whose ends are NULL outside the trace.
    pub fn alive_in_range(&self, start: &str, end: &str) -> String {
        let overlaps = |(from_ns, until_ns)| {
            format!("coalesce({end} >= {from_ns}, true) AND coalesce({start} < {until_ns}, true)")
        };
        self.range_ns.map_or_else(|| "true".to_owned(), overlaps)
    }

    pub fn query(&self, sql: &str) -> Result<Vec<Row>> {
        stream(self.lake, sql)?.collect()
    }

    fn report_sql(&self, name: &str, by: &[&str], interval_ns: Option<i64>) -> Result<String> {
        let mut options = ReportOptions::default();
        options.by = by.iter().map(|&name| name.to_owned()).collect();
        options.range =
            self.range_ns.map(|(from_ns, until_ns)| (Moment::Nanoseconds(from_ns), Moment::Nanoseconds(until_ns)));
        options.parameters.extend(interval_ns.map(|ns| ("interval".to_owned(), format!("{ns}ns"))));
        Ok(Report::named(name)?.bind(self.lake, &options)?.sql)
    }

    /// One of xparq's reports over the range, so that both give the same numbers.
    pub fn report(&self, name: &str, by: &[&str]) -> Result<Vec<Row>> {
        self.query(&self.report_sql(name, by, None)?)
    }

    pub fn timeline(&self, name: &str, by: &[&str], interval_ns: i64) -> Result<Vec<Row>> {
        self.query(&self.report_sql(name, by, Some(interval_ns))?)
    }

    /// Fails as that report would if the trace lacks its events.
    pub fn require(&self, report: &str) -> Result<()> {
        self.report_sql(report, &[], None).map(drop)
    }
}

fn duration_ns(text: &str, default_unit: &str) -> Option<i64> {
    [text.to_lowercase(), format!("{text}{default_unit}")].iter().find_map(|text| match text.parse() {
        Ok(Moment::Nanoseconds(ns)) => Some(ns),
        _ => None,
    })
}

/// A timeline's rows, interval by interval.
pub fn intervals(rows: &[Row]) -> impl Iterator<Item = &[Row]> {
    rows.chunk_by(|a, b| a.get("start_ms") == b.get("start_ms"))
}
