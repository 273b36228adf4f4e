//! Gives an xperf action its trace and its time range, and runs queries and reports for it.

use std::cell::RefCell;

use chrono::NaiveDateTime;
use xparq_lake::{ErrorKind, Row, Warning, message};
use xparq_queries::{BoundReport, Moment, ReportOptions, Trace};

use super::action::{XperfAction, XperfStyle};
use crate::error::{Error, Result};
use crate::lake::Lake;

pub struct ActionContext<'a> {
    pub lake: &'a Lake,
    pub trace: &'a Trace,
    pub action: &'a XperfAction,
    pub style: XperfStyle,
    range_ns: Option<(i64, i64)>,
    /// The lake's warnings, and those of the reports that the action has used, each once.
    pub warnings: RefCell<Vec<Warning>>,
}

impl<'a> ActionContext<'a> {
    pub fn new(lake: &'a Lake, action: &'a XperfAction, style: XperfStyle) -> Result<Self> {
        let trace = lake.only_trace("xperf's text")?;
        let warnings = RefCell::new([lake.warnings(), &lake.losses()?].concat());
        let mut context = Self { lake, trace, action, style, range_ns: None, warnings };
        context.range_ns = match action.values("range") {
            None => None,
            Some([from]) => Some((context.time_ns(from)?, trace.end_ns + 1)),
            Some([from, until]) => Some((context.time_ns(from)?, context.time_ns(until)?)),
            Some(_) => return Err(Error::invalid(message!(["range"] " takes a start and an end"))),
        };
        if let Some((from_ns, until_ns)) = context.range_ns.filter(|(from_ns, until_ns)| from_ns >= until_ns) {
            let (from_us, until_us) = (from_ns / 1000, until_ns / 1000);
            return Err(Error::invalid(
                message!(["range"] " starts at {from_us} us, but it or the trace ends at {until_us} us"),
            ));
        }
        Ok(context)
    }

    /// Parses a wall-clock time or a time in the trace. A number without a unit is in microseconds.
    fn time_ns(&self, text: &str) -> Result<i64> {
        if let Some(Ok(time)) =
            text.strip_suffix("+UTC").map(|time| NaiveDateTime::parse_from_str(time, "%Y/%m/%d:%H:%M:%S%.f"))
        {
            let start_us = self
                .trace
                .start_time_us
                .ok_or_else(|| Error::new(ErrorKind::NotFound, "the trace has no start time"))?;
            return Ok((time.and_utc().timestamp_micros() - start_us).saturating_mul(1000));
        }
        duration_ns(text, "us").ok_or_else(|| {
            Error::invalid(format!("'{text}' is not a time: write 1234[s|ms|us|ns] or 2004/12/04:20:05:20.1234+UTC"))
        })
    }

    /// Parses the interval that an option such as `util` gives. A number without a unit is in seconds.
    pub fn interval_ns(&self, option: &str, default_seconds: i64) -> Result<i64> {
        let Some([text]) = self.action.values(option) else { return Ok(default_seconds * 1_000_000_000) };
        duration_ns(text, "s")
            .filter(|&ns| ns > 0)
            .ok_or_else(|| Error::invalid(message!([option] " takes seconds, not '{text}'")))
    }

    /// Returns the range, or without one the time during which the kernel was logging.
    pub fn bounds_ns(&self) -> (i64, i64) {
        self.range_ns.unwrap_or((self.trace.begin_ns, self.trace.end_ns))
    }

    /// Returns an SQL condition that is true if the time in `column` is in the range.
    pub fn in_range(&self, column: &str) -> String {
        self.range_ns.map_or_else(
            || "true".to_owned(),
            |(from_ns, until_ns)| format!("{column} >= {from_ns} AND {column} < {until_ns}"),
        )
    }

    /// Returns an SQL condition that is true if a lifetime overlaps the range. The columns `start` and `end` are NULL
    /// if that end of the lifetime is outside the trace.
    pub fn alive_in_range(&self, start: &str, end: &str) -> String {
        let overlaps = |(from_ns, until_ns)| {
            format!("coalesce({end} >= {from_ns}, true) AND coalesce({start} < {until_ns}, true)")
        };
        self.range_ns.map_or_else(|| "true".to_owned(), overlaps)
    }

    pub fn query(&self, sql: &str) -> Result<Vec<Row>> {
        self.lake.collect(sql)
    }

    /// Fails if the table is empty. For the error's text, `what` names its rows and `flags` are the kernel flags that
    /// record them.
    pub fn require_rows(&self, table: &str, what: &str, flags: &str) -> Result<()> {
        if self.query(&format!("SELECT 1 FROM {table} LIMIT 1"))?.is_empty() {
            let message = format!("no {what} in {}; record them with `xperf -on {flags}`", self.trace.name);
            return Err(Error::new(ErrorKind::MissingEvents, message));
        }
        Ok(())
    }

    fn bind(&self, name: &str, by: &[&str], interval_ns: Option<i64>) -> Result<BoundReport> {
        let mut options = ReportOptions::default();
        options.range =
            self.range_ns.map(|(from_ns, until_ns)| (Moment::Nanoseconds(from_ns), Moment::Nanoseconds(until_ns)));
        options.parameters.extend(interval_ns.map(|ns| ("interval".to_owned(), format!("{ns}ns"))));
        let bound = self.lake.bind_named(name, &by.join(","), options)?;
        let mut warnings = self.warnings.borrow_mut();
        for warning in &bound.typed_warnings {
            if !warnings.contains(warning) {
                warnings.push(warning.clone());
            }
        }
        Ok(bound)
    }

    /// Runs one of xparq's reports over the range. Actions build on the reports so that both give the same numbers.
    pub fn report(&self, name: &str, by: &[&str]) -> Result<Vec<Row>> {
        self.lake.run(&self.bind(name, by, None)?)?.into_rows().collect()
    }

    /// Runs a timeline, and returns each interval's rows.
    pub fn timeline(&self, name: &str, by: &[&str], interval_ns: i64) -> Result<Vec<Vec<Row>>> {
        let mut intervals: Vec<Vec<Row>> = Vec::new();
        for row in self.lake.run(&self.bind(name, by, Some(interval_ns))?)?.into_rows() {
            let row = row?;
            match intervals.last_mut() {
                Some(rows) if rows[0].float("start_ms")? == row.float("start_ms")? => rows.push(row),
                _ => intervals.push(vec![row]),
            }
        }
        Ok(intervals)
    }

    /// Fails with the report's own error if the trace lacks the events that the report needs.
    pub fn require(&self, report: &str) -> Result<()> {
        self.bind(report, &[], None).map(drop)
    }
}

fn duration_ns(text: &str, default_unit: &str) -> Option<i64> {
    [text.to_lowercase(), format!("{text}{default_unit}")].iter().find_map(|text| match text.parse() {
        Ok(Moment::Nanoseconds(ns)) => Some(ns),
        _ => None,
    })
}
