//! Messages on standard error, and the exit status.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use xparq_engine::{ErrorKind, Message, Warning, WarningKind, printable};

/// The command line is wrong, which gives the exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// The messages have been printed already, and only this exit status is left to give.
#[derive(Debug, thiserror::Error)]
#[error("failed")]
pub struct Reported(u8);

impl Reported {
    pub const FAILURE: Self = Self(1);
    pub const REGRESSION: Self = Self(3);
    pub const TOO_FEW_RUNS: Self = Self(4);

    pub fn of(kind: ErrorKind) -> Self {
        Self(if kind == ErrorKind::InvalidRequest { 2 } else { 1 })
    }
}

/// Writes one line on standard error. If that is closed, there is nobody to tell.
pub fn say(label: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{label}: {}", printable(&message.to_string()));
}

pub fn warn(message: impl Display) {
    say("warning", message);
}

pub fn note(message: impl Display) {
    say("note", message);
}

/// Spells the engine's options as flags.
pub fn with_flags(message: &Message) -> String {
    message.render(|name| format!("--{name}"))
}

/// The warnings that were printed when the lake was opened. Each of its results repeats them.
static TOLD_ONCE: Mutex<Vec<Warning>> = Mutex::new(Vec::new());

/// Prints the engine's warnings, except those that [`tell_once`] has printed.
pub fn tell(warnings: &[Warning]) {
    let told = TOLD_ONCE.lock().unwrap_or_else(PoisonError::into_inner);
    for warning in warnings.iter().filter(|warning| !told.contains(warning)) {
        say(if warning.kind == WarningKind::Advice { "note" } else { "warning" }, with_flags(&warning.message));
    }
}

/// Prints warnings that later results will repeat.
pub fn tell_once(warnings: &[Warning]) {
    tell(warnings);
    TOLD_ONCE.lock().unwrap_or_else(PoisonError::into_inner).extend_from_slice(warnings);
}

/// The kind and the text of an error of the engine, or of one of the types that it passes on.
fn of_engine<'a>(error: &'a (dyn Error + 'static)) -> Option<(ErrorKind, &'a Message)> {
    let own = error.downcast_ref::<xparq_engine::Error>().map(|error| (error.kind(), error.message()));
    own.or_else(|| error.downcast_ref::<xparq_engine::ReportError>().map(|error| (error.kind(), error.message())))
}

/// The error and its causes.
pub fn error_text(error: &anyhow::Error) -> String {
    let text = |cause| of_engine(cause).map_or_else(|| cause.to_string(), |(_, message)| with_flags(message));
    error.chain().map(text).collect::<Vec<_>>().join(": ")
}

/// Prints an error, which can have several lines.
pub fn complain(error: &anyhow::Error) {
    if let Some(error) = error.downcast_ref::<xparq_engine::Error>() {
        tell(error.warnings());
    }
    let lines: Vec<String> = error_text(error).lines().map(printable).collect();
    let _ = writeln!(io::stderr(), "error: {}", lines.join("\n"));
}

/// Whether the reader of standard output has stopped early, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let kind = |cause: &(dyn Error + 'static)| match cause.downcast_ref::<xparq_engine::Error>() {
        Some(error) => error.write_error(),
        None => cause.downcast_ref().map(io::Error::kind),
    };
    error.chain().any(|cause| kind(cause) == Some(io::ErrorKind::BrokenPipe))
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
    let is_usage =
        error.is::<Usage>() || error.chain().filter_map(of_engine).any(|(kind, _)| kind == ErrorKind::InvalidRequest);
    ExitCode::from(if is_usage { 2 } else { 1 })
}

/// One failure does not stop the rest: each gets its line, and the result says how many there were.
pub fn each_or_count_failures<T>(items: &[T], work: impl Fn(&T) -> anyhow::Result<()>) -> anyhow::Result<()> {
    sum_up(items.iter().filter_map(|item| work(item).err()).inspect(complain).count(), items.len())
}

/// Fails with the number of failures, which have each been printed already.
pub fn sum_up(failed: usize, all: usize) -> anyhow::Result<()> {
    anyhow::ensure!(failed == 0, "{failed} of {all} failed, as listed above");
    Ok(())
}
