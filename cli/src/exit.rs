//! Messages on standard error, and the exit status.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use crate::output::printable;

/// The command line is wrong: status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// All has been said, and this is the exit status.
#[derive(Debug, thiserror::Error)]
#[error("failed")]
pub struct Reported(u8);

impl Reported {
    pub const FAILURE: Self = Self(1);
    pub const REGRESSION: Self = Self(3);
    pub const TOO_FEW_RUNS: Self = Self(4);

    pub fn of(error: &xparq_ingest::Error) -> Self {
        Self(if error.is_usage() { 2 } else { 1 })
    }
}

/// One line on standard error. If that is closed, there is nobody to tell.
pub fn say(label: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{label}: {}", printable(&message.to_string()));
}

pub fn warn(message: impl Display) {
    say("warning", message);
}

pub fn note(message: impl Display) {
    say("note", message);
}

/// Errors from SQL can have several lines.
pub fn complain(error: &anyhow::Error) {
    let lines: Vec<String> = format!("{error:#}").lines().map(printable).collect();
    let _ = writeln!(io::stderr(), "error: {}", lines.join("\n"));
}

/// The reader has seen enough, as `head` has.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

pub fn status(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    if is_closed_pipe(&error) {
        return ExitCode::SUCCESS;
    }
    if let Some(Reported(status)) = error.downcast_ref() {
        return ExitCode::from(*status);
    }
    complain(&error);
    let is_usage = error.is::<Usage>() || error.downcast_ref().is_some_and(xparq_queries::Error::is_usage);
    ExitCode::from(if is_usage { 2 } else { 1 })
}

/// One failure does not stop the rest: each gets its line, and the result says how many there were.
pub fn each_or_count_failures<T>(items: &[T], work: impl Fn(&T) -> anyhow::Result<()>) -> anyhow::Result<()> {
    sum_up(items.iter().filter_map(|item| work(item).err()).inspect(complain).count(), items.len())
}

/// After each failure has had its line.
pub fn sum_up(failed: usize, all: usize) -> anyhow::Result<()> {
    anyhow::ensure!(failed == 0, "{failed} of {all} failed, as listed above");
    Ok(())
}
