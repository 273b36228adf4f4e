//! xperf's own command line, so that existing scripts keep working. docs/xperf.md says for each
//! action whether its layout is xperf's or our own.

mod butterfly;
mod command_line;
mod cpu;
mod disk;
mod dpcisr;
mod dumper;
mod process;
mod session;
mod system;

use std::fmt::Write;

use anyhow::{Result, bail};
use xparq_queries::{Report, ReportOptions};

use self::command_line::{Action, CommandLine};
use self::session::Session;
use crate::commands::report;
use crate::exit::{Reported, Usage, complain, warn};
use crate::output::{Output, Sink, write_to};
use crate::source::SourceOptions;

type Writer = fn(&Session, &mut Sink) -> Result<()>;

/// Each action's name, the options that it takes, and what writes it.
const ACTIONS: [(&str, &str, Writer); 13] = [
    ("process", "thread image tree withcmdline withsids range", process::write),
    ("diskio", "util summary counts detail overlap range", disk::diskio),
    ("dpcisr", "summary interval bucket dpc isr range", dpcisr::write),
    ("profile", "util detail freq range", cpu::profile),
    ("cswitch", "avail util process thread range", cpu::cswitch),
    ("readythread", "counts list stacks range", dumper::readythread),
    ("stack", "butterfly pid tid process symbol event range", butterfly::write),
    ("hardfault", "file bytes range", disk::hardfault),
    ("filename", "range", disk::filename),
    ("marks", "summary range", system::marks),
    ("tracestats", "timespan detail timezone", system::tracestats),
    ("sysconfig", "netidentity cpu memory build disk idechannel video nic irq services pnp power", system::sysconfig),
    ("dumper", "stacktimeshifting range", dumper::dump),
];

fn writer_of(action: &Action) -> Result<Writer> {
    let Some((_, options, writer)) = ACTIONS.iter().find(|known| known.0 == action.name) else {
        let names = ACTIONS.map(|known| known.0).join(", ");
        bail!(Usage(format!("the action {} is not supported; the actions are {names}", action.name)));
    };
    for (name, values) in &action.options {
        if !options.split(' ').any(|known| known == name) {
            bail!(Usage(format!(
                "-a {} does not support -{name}; it takes -{}",
                action.name,
                options.replace(' ', " -")
            )));
        }
        let most_values = match (action.name.as_str(), name.as_str()) {
            ("stack", "pid" | "tid" | "process" | "symbol" | "event") => usize::MAX,
            (_, "range") => 2,
            (_, "util" | "avail" | "interval" | "bucket" | "butterfly" | "timespan" | "timezone") => 1,
            _ => 0,
        };
        if let Some(extra) = values.get(most_values) {
            bail!(Usage(format!("-a {} -{name} does not support '{extra}'", action.name)));
        }
    }
    Ok(*writer)
}

pub fn run(words: &[String]) -> Result<()> {
    if words.first().is_none_or(|word| ["-help", "--help", "-h", "-?", "/?"].contains(&word.to_lowercase().as_str())) {
        return help();
    }
    let command = CommandLine::parse(words)?;
    let writers: Vec<Writer> = command.actions.iter().map(writer_of).collect::<Result<_>>()?;
    let mut options = SourceOptions::default();
    options.decoding.merge = command.inputs.len() > 1;
    options.decoding.symbols.path = (!command.symbols && !command.actions.is_empty()).then(String::new);
    if command.symbols && options.decoding.options().symbols.is_none() {
        warn("-symbols takes its PDBs from _NT_SYMBOL_PATH, which is not set");
    }
    let source = options.ingest(&command.inputs)?;
    if source.lake.traces().len() > 1 {
        bail!("{}: holds several traces; unpack it and name them after -i", command.inputs[0].display());
    }
    if command.actions.is_empty() {
        return overview(&source.lake);
    }
    refuse_lossy(&Session::new(&source.lake, &command, &command.actions[0])?, &command)?;

    // An action whose events the trace lacks does not cost the others their output.
    let mut has_failed = false;
    write_to(command.output.as_deref(), |out| {
        for (action, writer) in command.actions.iter().zip(writers) {
            let session = Session::new(&source.lake, &command, action)?;
            let result = match &action.output {
                Some(file) => write_to(Some(file), |out| writer(&session, out)),
                None => writer(&session, out),
            };
            let failure = match result {
                Err(error) if error.is::<Usage>() || error.is::<std::io::Error>() => return Err(error),
                result => result.err().map(|error| error.context(format!("-a {}", action.name))),
            };
            failure.iter().for_each(complain);
            has_failed |= failure.is_some();
            if let Some(file) = &action.errors {
                write_to(Some(file), |out| {
                    Ok(failure.iter().try_for_each(|error| writeln!(out, "error: {error:#}"))?)
                })?;
            }
        }
        Ok(())
    })?;
    if has_failed { bail!(Reported::FAILURE) } else { Ok(()) }
}

/// Scripts look for these words and the status, and try again with the flag.
fn refuse_lossy(session: &Session, command: &CommandLine) -> Result<()> {
    for row in session.query("SELECT kind, count, message, severity FROM diagnostics WHERE severity <> 'note'")? {
        let count = row.int("count");
        let (refusal, flag, is_tolerated) = match (row.text("kind"), row.text("severity")) {
            ("events_lost", _) => {
                (format!("{count} Events were lost in this trace."), "-tle", command.tolerates_losses)
            }
            ("buffers_lost", _) => {
                (format!("{count} Buffers were lost in this trace."), "-tle", command.tolerates_losses)
            }
            ("time_inversion", _) => {
                (format!("{count} Time inversions were detected in this trace."), "-tti", command.tolerates_inversions)
            }
            (_, "loss") => {
                (format!("Events were lost in this trace: {}.", row.text("message")), "-tle", command.tolerates_losses)
            }
            _ => (String::new(), "", true),
        };
        if !is_tolerated {
            eprintln!("{refusal} Data may be unreliable. To process it all the same, add {flag}.");
            bail!(Reported::FAILURE);
        }
        warn(row.text("message"));
    }
    Ok(())
}

fn overview(lake: &xparq_queries::Lake) -> Result<()> {
    let mut options = ReportOptions::default();
    options.limit = Some(10);
    for name in ["info", "weight", "cpu", "disk"] {
        let report = Report::named(name)?;
        // A part whose events the trace lacks is left out; info has the counts.
        if report.bind(lake, &options).is_ok() {
            write_to(None, |out| Ok(writeln!(out, "\n== xparq report {name}: {}", report.summary())?))?;
            report::show(lake, &report, options.clone(), &Output::default())?;
        }
    }
    Ok(())
}

fn help() -> Result<()> {
    let mut text = "xperf -i TRACE... [-o FILE] [-symbols] [-target human|machine] [-quiet] [-tle] [-tti]\n      \
        [-a ACTION [OPTIONS] [-ao FILE] [-ae FILE]]...\nxperf TRACE\n\nActions:\n"
        .to_owned();
    ACTIONS.iter().try_for_each(|(name, options, _)| writeln!(text, "  {name:12} -{}", options.replace(' ', " -")))?;
    write_to(None, |out| {
        Ok(writeln!(out, "{text}\nExample:\n  xparq xperf -i trace.etl -o cpu.txt -a profile -detail")?)
    })
}
