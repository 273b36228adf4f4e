//! The `xparq` command.

mod arguments;
mod commands;
mod exit;
mod interrupt;
mod output;
mod progress;
mod source;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use xparq_engine::Moment;

use crate::commands::{
    compare, completions, demo, export, html, ingest, ls, report, rm, schema, sql, symbolize, tag, xperf,
};

// The system allocator gives the memory of each chunk's columns back to the OS, and must then fault it in again for the
// next chunk. mimalloc reuses it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Windows ETW traces (.etl) as Parquet, SQL and xperf's reports, on any OS.
#[derive(Parser)]
#[command(
    name = "xparq",
    version,
    after_help = "Example:\n  xparq demo xparq-demo\n  xparq report weight trace.etl --by process,module"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::DemoArguments),
    Ingest(ingest::IngestArguments),
    Report(Box<report::ReportArguments>),
    Sql(sql::SqlArguments),
    Schema(schema::SchemaArguments),
    Ls(ls::LsArguments),
    Tag(tag::TagArguments),
    Rm(rm::RmArguments),
    Symbolize(symbolize::SymbolizeArguments),
    Compare(Box<compare::CompareArguments>),
    Html(Box<html::HtmlArguments>),
    Export(Box<export::ExportArguments>),
    #[cfg(feature = "cluster")]
    #[command(subcommand)]
    Cluster(commands::cluster::ClusterRole),
    #[cfg(not(feature = "cluster"))]
    #[command(hide = true, disable_help_flag = true)]
    Cluster {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        _arguments: Vec<String>,
    },
    Completions(completions::CompletionsArguments),
    /// Run an xperf command line: xparq xperf -i TRACE [-o FILE] -a ACTION ...
    #[command(disable_help_flag = true)]
    Xperf {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

fn run() -> anyhow::Result<()> {
    let program = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
    if program.file_stem().is_some_and(|name| name.eq_ignore_ascii_case("xperf")) {
        return xperf::run(
            &std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect::<Vec<_>>(),
        );
    }
    // clap would take two kinds of value for flags, so they get a leading space. The first is a query that starts with
    // an SQL comment.
    let is_query =
        |argument: &OsString| argument.to_str().is_some_and(|text| text.starts_with("--") && text.lines().count() > 1);
    // The second is a negative time, such as `-5ms`.
    let is_negative_time = |argument: &OsString| {
        argument
            .to_str()
            .is_some_and(|text| text.starts_with('-') && matches!(text.parse(), Ok(Moment::Nanoseconds(..0))))
    };
    let arguments = std::env::args_os().map(|argument| {
        if is_query(&argument) || is_negative_time(&argument) {
            [" ".into(), argument].into_iter().collect()
        } else {
            argument
        }
    });
    match Cli::parse_from(arguments).command {
        Command::Demo(arguments) => demo::run(&arguments),
        Command::Ingest(arguments) => ingest::run(&arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Sql(arguments) => sql::run(&arguments),
        Command::Schema(arguments) => schema::run(&arguments),
        Command::Ls(arguments) => ls::run(&arguments),
        Command::Tag(arguments) => tag::run(&arguments),
        Command::Rm(arguments) => rm::run(&arguments),
        Command::Symbolize(arguments) => symbolize::run(&arguments),
        Command::Compare(arguments) => compare::run(*arguments),
        Command::Html(arguments) => html::run(*arguments),
        Command::Export(arguments) => export::run(*arguments),
        #[cfg(feature = "cluster")]
        Command::Cluster(role) => commands::cluster::run(&role),
        #[cfg(not(feature = "cluster"))]
        Command::Cluster { .. } => Err(exit::UsageError(
            "this xparq was built without clusters; install it with `--features cluster`".to_owned(),
        )
        .into()),
        Command::Completions(arguments) => completions::run(&arguments, Cli::command()),
        Command::Xperf { arguments } => xperf::run(&arguments),
    }
}

fn main() -> ExitCode {
    interrupt::install();
    // The command runs on a thread with a large stack, because rewriting a query recurses deeply and on Windows the
    // main thread has only 1 MiB.
    let worker = std::thread::Builder::new().stack_size(64 << 20).spawn(|| exit::status(run()));
    worker.ok().and_then(|worker| worker.join().ok()).unwrap_or(ExitCode::FAILURE)
}
