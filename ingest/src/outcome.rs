use std::time::{Duration, Instant};

use xparq_lake::{Warning, WarningKind};

use crate::diagnostics::Diagnostic;
use crate::error::Error;

/// A trace that is now in the lake.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ingested {
    pub trace_id: String,
    pub name: String,
    /// The file that it came from, as error messages name it.
    pub file: String,
    pub status: Status,
    pub record_count: u64,
    /// The size of its .etl files.
    pub bytes: u64,
    pub diagnostics: Vec<Diagnostic>,
    /// The time that each phase took. The phases' names are for display, and can change.
    pub phases: Vec<Phase>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    Added,
    Replaced,
    /// The lake already had the trace, so it was not decoded again. New tags were applied.
    Present,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Phase {
    pub name: &'static str,
    pub elapsed: Duration,
    /// The part of `elapsed` that more threads would not shorten.
    pub serial: Duration,
}

/// Receives progress and warnings during a batch. Calls can come from any thread.
pub trait Observer: Sync {
    /// Called once, with the number of files that the inputs expand to.
    fn batch_started(&self, _files: usize) {}
    fn file_started(&self, _file: &str) {}
    /// Called when work begins on a trace, or on all the small files together. The amounts passed to `advanced`
    /// then add up to at most `total`.
    fn trace_started(&self, _total: u64) {}
    fn advanced(&self, _amount: u64) {}
    fn finished(&self, _result: &Result<Ingested, Error>) {}
    /// Receives advice for the user that is not a diagnostic of any trace.
    fn noted(&self, _message: &str) {}
    /// Receives a message about something that is probably a mistake. By default it calls `noted`.
    fn warned(&self, message: &str) {
        self.noted(message);
    }
    /// Receives every note and warning, with its kind. By default it passes the text on to `noted` or `warned`.
    fn warning(&self, warning: &Warning) {
        let text = warning.to_string();
        if warning.kind == WarningKind::Advice { self.noted(&text) } else { self.warned(&text) }
    }
    /// Reports how many bytes of a PDB have arrived from a symbol server.
    fn downloading(&self, _file: &str, _bytes: u64, _total: Option<u64>) {}
    /// Reports that a PDB had to be parsed, because no cache held its names.
    fn pdb_parsed(&self, _file: &str) {}
}

/// Observes nothing.
impl Observer for () {}

pub(crate) struct Stopwatch {
    since: Instant,
    pub phases: Vec<Phase>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { since: Instant::now(), phases: Vec::new() }
    }

    /// Moves `elapsed` out of the last phase, into one of its own.
    pub fn split_last(&mut self, name: &'static str, elapsed: Duration) {
        if let Some(last) = self.phases.last_mut() {
            let elapsed = elapsed.min(last.elapsed - last.serial);
            last.elapsed -= elapsed;
            self.phases.push(Phase { name, elapsed, serial: Duration::ZERO });
        }
    }

    /// Ends a phase that ran on one thread.
    pub fn serial(&mut self, name: &'static str) {
        self.parallel(name, Duration::MAX);
    }

    /// Ends a parallel phase, of which `serial` could not be spread over threads.
    pub fn parallel(&mut self, name: &'static str, serial: Duration) {
        let elapsed = std::mem::replace(&mut self.since, Instant::now()).elapsed();
        self.phases.push(Phase { name, elapsed, serial: serial.min(elapsed) });
    }
}
