use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use rustyline::error::ReadlineError;
use xparq_engine::arrow::array::RecordBatchReader;
use xparq_engine::{Lake, StatementEnd, statement_end};

use super::schema;
use crate::exit::{note, print_error, print_warnings_once};
use crate::output::{OutputOptions, TableStyle};
use crate::source::SourceOptions;

const MAX_TABLE_ROWS: usize = 100;

/// Run SQL over a lake or a trace; without a query, open a prompt
#[derive(Args)]
#[command(after_help = "Example:\n  xparq sql lake \"SELECT process_name, sum(run_ns) FROM cswitch GROUP BY 1\"")]
pub struct SqlArguments {
    /// A lake, or a trace file
    source: PathBuf,
    /// The query; statements before the last can create views
    query: Option<String>,
    /// Read the query from this file
    #[arg(long, short, value_name = "F", conflicts_with = "query")]
    file: Option<PathBuf>,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    options: SourceOptions,
}

pub fn run(arguments: &SqlArguments) -> anyhow::Result<()> {
    let query = match (&arguments.query, &arguments.file) {
        (Some(query), _) => Some(query.clone()),
        (None, Some(file)) => Some(read_text(file).with_context(|| file.display().to_string())?),
        (None, None) => None,
    };
    let lake = arguments.options.open(&arguments.source)?;
    print_warnings_once(&lake.losses()?);
    match query {
        Some(query) => execute(&lake, &query, &arguments.output),
        None => prompt(&lake, &arguments.output),
    }
}

fn read_text(file: &Path) -> anyhow::Result<String> {
    xparq_lake::decode_text(&std::fs::read(file)?).context("is neither UTF-8 nor UTF-16; save it as UTF-8")
}

fn execute(lake: &Lake, query: &str, output: &OutputOptions) -> anyhow::Result<()> {
    let rows = lake.sql(query)?;
    if rows.schema().fields().is_empty() {
        return Ok(());
    }
    output.write(rows, &TableStyle { max_rows: Some(MAX_TABLE_ROWS), ..TableStyle::default() })
}

/// Reads statements from standard input, and runs each when its semicolon arrives. If the input is not a terminal, the
/// first failure ends the command.
fn prompt(lake: &Lake, output: &OutputOptions) -> anyhow::Result<()> {
    let is_interactive = io::stdin().is_terminal();
    if is_interactive {
        note(format_args!(
            "{} trace(s). End a query with ';'. \\d lists the tables, \\d TABLE describes one, \\q quits.",
            lake.traces().len()
        ));
    }
    let mut editor = rustyline::DefaultEditor::new()?;
    let mut pending = String::new();
    loop {
        let line = match editor.readline(if !is_interactive {
            ""
        } else if pending.is_empty() {
            "xparq> "
        } else {
            "   ... "
        }) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => {
                pending.clear();
                continue;
            }
            Err(ReadlineError::Eof) if is_interactive || statement_end(&pending) == StatementEnd::Blank => {
                return Ok(());
            }
            Err(ReadlineError::Eof) => return execute(lake, &pending, output),
            Err(error) => return Err(error.into()),
        };
        let result = match line.trim().trim_end_matches(';').split_whitespace().collect::<Vec<_>>()[..] {
            ["\\q" | "quit" | "exit"] if pending.is_empty() => return Ok(()),
            ["\\d"] if pending.is_empty() => schema::describe(None, output),
            ["\\d", table] if pending.is_empty() => schema::describe(Some(table), output),
            [] if pending.is_empty() => continue,
            _ => {
                pending += line.trim_start_matches('\u{FEFF}');
                pending.push('\n');
                if statement_end(&pending) != StatementEnd::Closed {
                    continue;
                }
                editor.add_history_entry(pending.trim_end())?;
                execute(lake, &std::mem::take(&mut pending), output)
            }
        };
        match result {
            Err(error) if is_interactive => print_error(&error),
            other => other?,
        }
    }
}
