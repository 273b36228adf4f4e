use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer, TokenizerError};
use rustyline::error::ReadlineError;
use xparq_queries::Lake;

use super::schema;
use crate::exit::{complain, note, warn};
use crate::output::{Layout, Output};
use crate::source::SourceOptions;

const TABLE_ROWS: usize = 100;

/// Run SQL over a lake or a trace; without a query, open a prompt
#[derive(Args)]
#[command(after_help = "Example:\n  xparq sql lake \"SELECT process_name, sum(run_ns) FROM cswitch GROUP BY 1\"")]
pub struct Arguments {
    /// A lake, or a trace file
    source: PathBuf,
    /// The query; statements before the last can create views
    query: Option<String>,
    /// Read the query from this file
    #[arg(long, short, value_name = "F", conflicts_with = "query")]
    file: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    options: SourceOptions,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let query = match (&arguments.query, &arguments.file) {
        (Some(query), _) => Some(query.clone()),
        (None, Some(file)) => Some(read_text(file).with_context(|| file.display().to_string())?),
        (None, None) => None,
    };
    let source = arguments.options.open(&arguments.source)?;
    for trace in source.lake.traces() {
        trace.losses()?.iter().for_each(warn);
    }
    match query {
        Some(query) => execute(&source.lake, &query, &arguments.output),
        None => prompt(&source.lake, &arguments.output),
    }
}

fn read_text(file: &Path) -> anyhow::Result<String> {
    xparq_storage::decode_text(&std::fs::read(file)?).context("is neither UTF-8 nor UTF-16; save it as UTF-8")
}

fn execute(lake: &Lake, query: &str, output: &Output) -> anyhow::Result<()> {
    let rows = lake.query(query)?;
    rows.warnings().iter().for_each(warn);
    if rows.schema().fields().is_empty() {
        return Ok(());
    }
    output.write_rows(rows, &Layout { most_rows: Some(TABLE_ROWS), ..Layout::default() })
}

/// Statements end with a semicolon. From a pipe, the first one that fails ends the run.
fn prompt(lake: &Lake, output: &Output) -> anyhow::Result<()> {
    let is_person = io::stdin().is_terminal();
    if is_person {
        note(format_args!(
            "{} trace(s). End a query with ';'. \\d lists the tables, \\d TABLE describes one, \\q quits.",
            lake.traces().len()
        ));
    }
    let (mut editor, mut pending) = (rustyline::DefaultEditor::new()?, String::new());
    loop {
        let line = match editor.readline(if !is_person {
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
            Err(ReadlineError::Eof) if is_person || is_blank(&pending) => return Ok(()),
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
                if !ends_a_statement(&pending) {
                    continue;
                }
                editor.add_history_entry(pending.trim_end())?;
                execute(lake, &std::mem::take(&mut pending), output)
            }
        };
        match result {
            Err(error) if is_person => complain(&error),
            other => other?,
        }
    }
}

/// The last token that is neither space nor a comment; an error inside an unclosed literal.
fn last_token(sql: &str) -> Result<Option<Token>, TokenizerError> {
    let tokens = Tokenizer::new(&GenericDialect, sql).tokenize()?;
    Ok(tokens.into_iter().rfind(|token| !matches!(token, Token::Whitespace(_))))
}

fn ends_a_statement(sql: &str) -> bool {
    matches!(last_token(sql), Ok(Some(Token::SemiColon)))
}

fn is_blank(sql: &str) -> bool {
    // What follows a comment and a lone CR must reach the engine, which refuses it.
    matches!(last_token(&sql.replace('\r', "\n")), Ok(None))
}
