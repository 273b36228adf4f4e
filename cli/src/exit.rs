//! Messages on standard error, and the exit status.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::process::ExitCode;

use crate::output::printable;

/// The command line is wrong: status 2.
#[derive(Debug)]
pub struct Usage(pub String);

/// The failure has been printed already.
#[derive(Debug)]
pub struct Reported;

impl Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Display for Reported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("failed")
    }
}

impl std::error::Error for Usage {}
impl std::error::Error for Reported {}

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

pub fn status(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    // The reader has seen enough, as `head` has.
    if error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    if !error.is::<Reported>() {
        complain(&error);
    }
    let is_usage = error.is::<Usage>() || error.downcast_ref().is_some_and(xparq_queries::Error::is_usage);
    ExitCode::from(if is_usage { 2 } else { 1 })
}
