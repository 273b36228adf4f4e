//! Writes CSV, JSON, Markdown and Parquet. These formats stream every row, and round nothing.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use xparq_engine::arrow::array::RecordBatch;
use xparq_engine::arrow::datatypes::{Schema, SchemaRef};
use xparq_engine::arrow::error::ArrowError;
use xparq_engine::arrow::json::WriterBuilder;
use xparq_engine::arrow::json::writer::JsonArray;
use xparq_engine::printable;

use super::cells::texts;

/// Where output goes. Parquet's writer needs it to be `Send`.
pub type Sink<'a> = dyn Write + Send + 'a;

/// Calls `write` with the header, and then with each row.
fn each_line(
    schema: &Schema,
    batches: impl Iterator<Item = Result<RecordBatch>>,
    mut write: impl FnMut(Vec<&str>) -> Result<()>,
) -> Result<()> {
    // The first batch is read before the header is written, so that a query that fails at once does not look like an
    // empty result.
    let mut batches = batches;
    let first = batches.next().transpose()?;
    write(schema.fields().iter().map(|field| field.name().as_str()).collect())?;
    for batch in first.map(Ok).into_iter().chain(batches) {
        let batch = batch?;
        let columns: Vec<_> = batch.columns().iter().map(|column| texts(column)).collect::<Result<_, _>>()?;
        for row in 0..batch.num_rows() {
            write(columns.iter().map(|column| column[row].as_deref().unwrap_or_default()).collect())?;
        }
    }
    Ok(())
}

/// Puts an apostrophe before a cell that starts like a formula, because a spreadsheet would otherwise run it.
fn escape_formula(cell: &str) -> Cow<'_, str> {
    let starts_formula = cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    if starts_formula && cell.parse::<f64>().is_err() { format!("'{cell}").into() } else { cell.into() }
}

pub fn csv(schema: &Schema, batches: impl Iterator<Item = Result<RecordBatch>>, out: &mut Sink) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    each_line(schema, batches, |cells| {
        writer.write_record(cells.into_iter().map(|cell| escape_formula(cell).into_owned())).map_err(
            |error| match error.into_kind() {
                csv::ErrorKind::Io(cause) => cause.into(),
                other => anyhow::anyhow!("{other:?}"),
            },
        )
    })?;
    Ok(writer.flush()?)
}

pub fn markdown(schema: &Schema, batches: impl Iterator<Item = Result<RecordBatch>>, out: &mut Sink) -> Result<()> {
    let alignments: Vec<&str> =
        schema.fields().iter().map(|field| if field.data_type().is_numeric() { "---:" } else { "---" }).collect();
    let mut rule = Some(alignments.join("|"));
    each_line(schema, batches, |cells| {
        writeln!(out, "| {} |", cells.into_iter().map(escape_markdown).collect::<Vec<_>>().join(" | "))?;
        Ok(rule.take().map_or(Ok(()), |rule| writeln!(out, "|{rule}|"))?)
    })
}

pub fn escape_markdown(text: &str) -> String {
    let characters: Vec<char> = printable(text).chars().collect();
    let mut escaped = String::new();
    for (at, &character) in characters.iter().enumerate() {
        let in_word = at > 0
            && characters[at - 1].is_alphanumeric()
            && characters.get(at + 1).is_some_and(|next| next.is_alphanumeric());
        if "\\`*[]<>|&~$".contains(character) || (character == '_' && !in_word) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

pub fn json(batches: impl Iterator<Item = Result<RecordBatch>>, out: &mut Sink) -> Result<()> {
    let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, JsonArray>(&mut *out);
    for batch in batches {
        writer.write(&batch?).map_err(|error| match error {
            ArrowError::IoError(_, cause) => anyhow::Error::from(cause),
            other => other.into(),
        })?;
    }
    writer.finish()?;
    Ok(writeln!(out)?)
}

pub fn parquet(schema: SchemaRef, batches: impl Iterator<Item = Result<RecordBatch>>, out: &mut Sink) -> Result<()> {
    let properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default())).build();
    let mut writer = ArrowWriter::try_new(out, schema, Some(properties))?;
    for batch in batches {
        writer.write(&batch?)?;
    }
    Ok(writer.close().map(drop)?)
}
