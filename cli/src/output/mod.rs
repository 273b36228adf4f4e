//! Writes rows in the chosen output format, to a file or to standard output.

mod cells;
mod machine;
mod table;
mod tree;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::{Args, ValueEnum};
use xparq_engine::arrow::array::{RecordBatch, RecordBatchReader};
use xparq_engine::{Rows, Scratch};

pub use self::machine::{Sink, escape_markdown};
pub use self::table::TableStyle;
use crate::exit::{UsageError, print_warnings, warn};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum OutputFormat {
    Table,
    Csv,
    Json,
    Markdown,
    Parquet,
}

#[derive(Args, Default)]
pub struct OutputOptions {
    /// The output format; only table can leave rows out [default: from the extension of FILE, or else table]
    #[arg(long, value_enum)]
    format: Option<OutputFormat>,
    /// Write to this file, not to standard output
    #[arg(short, long = "output", value_name = "FILE")]
    output_file: Option<PathBuf>,
}

impl OutputOptions {
    fn extension(&self) -> Option<String> {
        Some(self.output_file.as_ref()?.extension()?.to_string_lossy().to_lowercase())
    }

    fn format(&self) -> OutputFormat {
        self.format.unwrap_or(match self.extension().as_deref() {
            Some("csv") => OutputFormat::Csv,
            Some("json") => OutputFormat::Json,
            Some("md") => OutputFormat::Markdown,
            Some("parquet") => OutputFormat::Parquet,
            _ => OutputFormat::Table,
        })
    }

    pub fn is_table(&self) -> bool {
        self.format() == OutputFormat::Table
    }

    pub fn is_markdown(&self) -> bool {
        self.format() == OutputFormat::Markdown
    }

    /// Writes Markdown with a paragraph before the table.
    pub fn write_markdown(&self, paragraph: &str, mut rows: Rows) -> anyhow::Result<()> {
        self.write_text(|out| {
            writeln!(out, "{paragraph}\n")?;
            machine::markdown(&rows.schema(), batches(&mut rows), out)
        })
    }

    /// Writes the rows, and prints their warnings. `style` applies to the format `table`.
    pub fn write(&self, mut rows: Rows, style: &TableStyle) -> anyhow::Result<()> {
        let early_warnings = rows.warnings().len();
        print_warnings(rows.warnings());
        if self.format() == OutputFormat::Parquet && self.output_file.is_none() && io::stdout().is_terminal() {
            bail!(UsageError("Parquet is binary; name a file with -o".to_owned()));
        }
        let extension =
            self.extension().filter(|extension| self.format.is_none() && !["txt", "log"].contains(&extension.as_str()));
        if let Some(extension) = extension.filter(|_| self.is_table()) {
            warn(format_args!(
                "the extension .{extension} names no format, so the file gets a table as text; use --format to choose another"
            ));
        }
        let schema = rows.schema();
        self.write_text(|out| match self.format() {
            OutputFormat::Table => table::write(&mut rows, style, out),
            OutputFormat::Csv => machine::csv(&schema, batches(&mut rows), out),
            OutputFormat::Json => machine::json(batches(&mut rows), out),
            OutputFormat::Markdown => machine::markdown(&schema, batches(&mut rows), out),
            OutputFormat::Parquet => machine::parquet(schema, batches(&mut rows), out),
        })?;
        print_warnings(&rows.warnings()[early_warnings..]);
        Ok(())
    }

    pub fn write_text(&self, write: impl FnOnce(&mut Sink) -> anyhow::Result<()>) -> anyhow::Result<()> {
        write_to(self.output_file.as_deref(), write)
    }
}

fn batches(rows: &mut Rows) -> impl Iterator<Item = anyhow::Result<RecordBatch>> {
    std::iter::from_fn(|| rows.next_batch().map_err(Into::into).transpose())
}

/// Returns the rows as text in the `table` format.
pub fn table_text(mut rows: Rows) -> anyhow::Result<String> {
    let mut text = Vec::new();
    table::write(&mut rows, &TableStyle::default(), &mut text)?;
    Ok(String::from_utf8(text)?)
}

/// Writes to a file or to standard output. A file appears only once it is complete, so a failed query leaves an earlier
/// result unchanged.
pub fn write_to(file: Option<&Path>, write: impl FnOnce(&mut Sink) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let is_trace = |file: &&Path| {
        let name = file.to_string_lossy().to_lowercase();
        file.is_file() && (xparq_lake::is_named_like_a_trace(&name) || name.ends_with(".zip") || name.ends_with(".7z"))
    };
    if let Some(trace) = file.filter(is_trace) {
        bail!(UsageError(format!("{}: the result would replace a trace; give -o another name", trace.display())));
    } else if let Some(url) = file.filter(|file| xparq_lake::is_url(file)) {
        bail!(UsageError(format!("{}: only a lake can be a URL; give -o a file", url.display())));
    }
    let buffered = |out: &mut Sink| {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        write(&mut out)?;
        Ok(out.flush()?)
    };
    let Some(path) = file.filter(|path| path.as_os_str() != "-") else { return buffered(&mut io::stdout()) };
    let name = || path.display().to_string();
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return buffered(&mut std::fs::File::create(path).with_context(name)?);
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    // `make_in` gives the file the usual permissions. A plain temporary file would be readable only by its owner.
    let mut partial = tempfile::Builder::new()
        .prefix(".xparq-")
        .make_in(folder, |path| std::fs::File::create_new(path))
        .with_context(name)?;
    let _scratch = Scratch::of(partial.path());
    buffered(partial.as_file_mut())?;
    partial.persist(path).map(drop).map_err(|failure| failure.error).with_context(name)
}
