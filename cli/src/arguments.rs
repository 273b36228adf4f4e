//! Arguments that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use chrono::{DateTime, NaiveDate, NaiveDateTime};
use clap::Args;
use xparq_engine::{IngestOptions, Moment, ReportOptions, Selection};

use crate::exit::UsageError;

/// The options for decoding traces, both in `ingest` and when another command is given a trace file.
#[derive(Args, Default)]
pub struct DecodingOptions {
    /// Merge the .etl files of one recording into one trace
    #[arg(long)]
    pub merge: bool,
    #[command(flatten)]
    pub symbols: SymbolFlags,
    /// An XML manifest for a provider whose event schemas are not in the trace; can be repeated
    #[arg(long = "manifest", value_name = "FILE")]
    pub manifests: Vec<PathBuf>,
    /// Fill only these event tables, such as samples,cswitch
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub tables: Vec<String>,
    /// Keep only these providers' events, by name or GUID
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub providers: Vec<String>,
    /// Fail on a trace that is damaged or has lost events
    #[arg(long)]
    pub strict: bool,
    /// Threads to use [default: one for each CPU]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Where archives are unpacked and other temporary files go
    #[arg(long, value_name = "DIR")]
    pub temp_dir: Option<PathBuf>,
}

#[derive(Args, Default)]
pub struct SymbolFlags {
    /// Folders with PDBs and symbol servers, as in 'pdbs;srv*cache*https://host/symbols' [default: _NT_SYMBOL_PATH]
    #[arg(long = "symbols", value_name = "PATH")]
    pub path: Option<String>,
    /// Ask servers again for PDBs that they did not have within the last hour
    #[arg(long)]
    pub retry_missing: bool,
}

impl SymbolFlags {
    pub fn options(&self) -> IngestOptions {
        let mut options = IngestOptions::default();
        options.symbols = self.path.clone();
        options.retry_missing = self.retry_missing;
        options
    }
}

impl DecodingOptions {
    pub fn options(&self) -> IngestOptions {
        let mut options = self.symbols.options();
        let trimmed = |names: &[String]| names.iter().map(|name| name.trim().to_owned()).collect();
        options.tables = trimmed(&self.tables);
        options.providers = trimmed(&self.providers);
        options.manifests = self.manifests.clone();
        options.merge = self.merge;
        options.strict = self.strict;
        options.threads = self.threads.map(NonZeroUsize::get);
        options.temp_dir = self.temp_dir.clone();
        options
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Choosing traces")]
pub struct TraceChoice {
    /// Only the trace with this name or id; can be repeated
    #[arg(long = "trace", value_name = "NAME|ID")]
    pub traces: Vec<String>,
    /// Only traces with this tag; repeat a key to allow several values
    #[arg(long = "tag", value_name = "K=V", value_parser = parse_tag)]
    pub tags: Vec<(String, String)>,
    /// Only traces recorded at or after this time (UTC), as in 2025-03-31 or 2025-03-31T18:00:00
    #[arg(long, value_name = "DATE", value_parser = parse_date_us)]
    pub since: Option<i64>,
    /// Only the N most recently recorded traces
    #[arg(long, value_name = "N")]
    pub last: Option<NonZeroUsize>,
}

/// The filters that limit a report or an export to part of a trace.
#[derive(Args, Default)]
pub struct Filters {
    /// Only the time from T1 to T2, or that of one named region. Each of T1 and T2 is a time (1.5s, 200ms, 30us),
    /// start, end, or the name of a mark or event
    #[arg(long, num_args = 1..=2, value_names = ["T1", "T2"], action = clap::ArgAction::Set)]
    range: Vec<Moment>,
    /// Only this process; a name can contain * and can omit .exe; can be repeated
    #[arg(long = "process", value_name = "NAME|PID")]
    processes: Vec<String>,
    /// Only this thread; can be repeated
    #[arg(long = "thread", value_name = "TID")]
    thread_ids: Vec<u32>,
}

impl Filters {
    pub fn options(&self) -> Result<ReportOptions, UsageError> {
        let mut options = ReportOptions::default();
        options.range = match &self.range[..] {
            [] => None,
            [from, until] => Some((from.clone(), until.clone())),
            [Moment::Mark(name)] => Some((Moment::Region(name.clone()), Moment::Region(name.clone()))),
            _ => return Err(UsageError("--range takes two times, or the name of a region".to_owned())),
        };
        options.processes = self.processes.clone();
        options.threads = self.thread_ids.clone();
        Ok(options)
    }
}

impl TraceChoice {
    pub fn is_empty(&self) -> bool {
        self.traces.is_empty() && self.tags.is_empty() && self.since.is_none() && self.last.is_none()
    }

    pub fn selection(&self) -> Selection {
        let mut selection = Selection::default();
        selection.traces = self.traces.clone();
        selection.tags = self.tags.clone();
        selection.since_us = self.since;
        selection.last = self.last.map(NonZeroUsize::get);
        selection
    }
}

pub fn parse_tag(text: &str) -> Result<(String, String), &'static str> {
    let tag = text.split_once('=').filter(|(key, value)| !key.is_empty() && !value.is_empty());
    tag.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write a tag as KEY=VALUE, with neither empty")
}

fn parse_date_us(text: &str) -> Result<i64, &'static str> {
    let with_t = text.replacen(' ', "T", 1);
    let time = (DateTime::parse_from_rfc3339(text).map(|time| time.naive_utc()))
        .or_else(|_| with_t.parse::<NaiveDateTime>())
        .or_else(|_| NaiveDateTime::parse_from_str(&with_t, "%Y-%m-%dT%H:%M"))
        .or_else(|_| text.parse::<NaiveDate>().map(NaiveDateTime::from));
    let has_full_year = text.find('-') == Some(4);
    time.ok()
        .filter(|_| has_full_year)
        .map(|time| time.and_utc().timestamp_micros())
        .ok_or("write a date as 2025-03-31 or 2025-03-31T18:00:00")
}

/// Parses a size such as `512MB` or `2GiB`. Both spellings count in powers of 1024.
pub fn parse_bytes(text: &str) -> Result<usize, &'static str> {
    let lower = text.to_ascii_lowercase();
    let number = lower.trim_end_matches('b').trim_end_matches('i');
    let scaled = [('k', 10), ('m', 20), ('g', 30), ('t', 40)]
        .into_iter()
        .find_map(|(unit, shift)| Some((number.strip_suffix(unit)?, shift)));
    let (number, shift) = scaled.unwrap_or((number, 0));
    let bytes = number.trim().parse::<f64>().map(|number| number * (1_u64 << shift) as f64);
    bytes
        .ok()
        .filter(|&bytes| bytes >= (1 << 20) as f64)
        .map(|bytes| bytes as usize)
        .ok_or("write a size of at least 1MB, as in 512MB or 2GB")
}
