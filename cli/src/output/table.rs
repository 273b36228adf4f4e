//! Writes the `table` format, which is for people to read. It is the only format that leaves rows out, and it says when
//! it does.

use std::io::Write;

use anyhow::Result;
use comfy_table::{CellAlignment, Table, TableComponent, presets};
use xparq_engine::arrow::array::RecordBatchReader;
use xparq_engine::arrow::datatypes::{Field, FieldRef};
use xparq_engine::{Layout, Presentation, Row, Rows, printable};

use super::cells::{Cell, cells, is_text_list};
use super::tree::{hidden_columns, tree_lines};
use crate::exit::note;

#[derive(Default)]
pub struct TableStyle {
    /// The text that is printed before the table.
    pub lead: String,
    /// The maximum number of rows to show. If the rows have groups, it applies to each group.
    pub max_rows: Option<usize>,
}

/// Reads up to `limit` rows. Returns each both as values and as text.
fn read(rows: &mut Rows, limit: usize) -> Result<(Vec<Row>, Vec<Vec<Cell>>)> {
    let schema = rows.schema();
    let mut values = Vec::new();
    let mut texts = Vec::new();
    while values.len() < limit
        && let Some(batch) = rows.next_batch()?
    {
        let batch = batch.slice(0, batch.num_rows().min(limit - values.len()));
        let columns: Vec<Vec<Cell>> = schema
            .fields()
            .iter()
            .zip(batch.columns())
            .map(|(field, column)| cells(field, column))
            .collect::<Result<_, _>>()?;
        texts.extend((0..batch.num_rows()).map(|row| columns.iter().map(|column| column[row].clone()).collect()));
        values.extend(Row::all_in(batch));
    }
    Ok((values, texts))
}

/// Returns the heading that names the trace or the group of `row`. The row starts with a cell for each of `labels`.
fn heading(labels: &[FieldRef], row: &[Cell]) -> String {
    match labels {
        [id, _] if id.name() == "trace_id" => format!("{} ({})", row[1].text(), row[0].text()),
        _ => {
            let pairs =
                labels.iter().zip(row).map(|(field, cell)| format!("{} = {}", printable(field.name()), cell.text()));
            pairs.collect::<Vec<_>>().join(", ")
        }
    }
}

pub fn write(rows: &mut Rows, style: &TableStyle, out: &mut dyn Write) -> Result<()> {
    let schema = rows.schema();
    let Presentation { layout, label_columns, .. } = rows.presentation().clone();
    let max_rows = style.max_rows.unwrap_or(usize::MAX);
    // Without groups, nothing after the first rows is shown, so the query need not finish.
    let (values, texts) = read(rows, if label_columns == 0 { max_rows.saturating_add(1) } else { usize::MAX })?;
    write!(out, "{}", style.lead)?;
    let labels = &schema.fields()[..label_columns];
    let mut fields: Vec<(usize, &Field)> =
        schema.fields().iter().map(AsRef::as_ref).enumerate().skip(label_columns).collect();
    fields.retain(|(_, field)| !hidden_columns(&layout).contains(&field.name().as_str()));
    if texts.is_empty() {
        return draw(&fields, &[], out);
    }
    let mut is_shortened = false;
    let mut start = 0;
    for group in texts.chunk_by(|a, b| heading(labels, a) == heading(labels, b)) {
        if !labels.is_empty() {
            writeln!(out, "{}{}", if start > 0 { "\n" } else { "" }, heading(labels, &group[0]))?;
        }
        let shown = &group[..group.len().min(max_rows)];
        if let Some((column, lines)) = tree_lines(&layout, &values[start..start + group.len()], max_rows)? {
            let column = schema.index_of(column)?;
            let with_lines = |(index, lines): (usize, String)| {
                let mut row = group[index].clone();
                row[column] = Cell::Text(lines + row[column].text());
                row
            };
            draw(&fields, &lines.into_iter().map(with_lines).collect::<Vec<_>>(), out)?;
        } else if layout == Layout::Record {
            shown.iter().try_for_each(|row| draw_record(&fields, row, out))?;
        } else {
            draw(&fields, shown, out)?;
        }
        if group.len() > max_rows {
            is_shortened = true;
            let which = if matches!(layout, Layout::Tree { .. }) { "heaviest" } else { "first" };
            writeln!(out, "... only the {which} {max_rows} rows are shown")?;
        }
        start += group.len();
    }
    if is_shortened {
        out.flush()?;
        note(if labels.is_empty() {
            "for more rows, choose another --format"
        } else {
            "for more rows, use --limit N or another --format"
        });
    }
    Ok(())
}

fn draw(fields: &[(usize, &Field)], rows: &[Vec<Cell>], out: &mut dyn Write) -> Result<()> {
    let (beneath, beside): (Vec<&(usize, &Field)>, Vec<_>) =
        fields.iter().partition(|(_, field)| is_text_list(field.data_type()));
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_style(TableComponent::HeaderLines, '-');
    table.set_header(beside.iter().map(|(_, field)| printable(field.name())));
    table.add_rows(rows.iter().map(|row| beside.iter().map(|(index, _)| row[*index].text()).collect::<Vec<_>>()));
    for (column, (_, field)) in table.column_iter_mut().zip(&beside) {
        column.set_padding((0, 2));
        column.set_cell_alignment(if field.data_type().is_numeric() {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    // No cell has a line break, so after the header and its rule each line is a row.
    let mut lines = table.lines().filter(|_| !beside.is_empty());
    for line in lines.by_ref().take(2) {
        writeln!(out, "{}", line.trim_end())?;
    }
    for row in rows {
        lines.next().map_or(Ok(()), |line| writeln!(out, "{}", line.trim_end()))?;
        for (index, field) in &beneath {
            if let Cell::Lines(items) = &row[*index] {
                writeln!(out, "    {}:", printable(field.name()))?;
                items.iter().try_for_each(|item| writeln!(out, "      {}", printable(item)))?;
            }
        }
    }
    Ok(())
}

fn draw_record(fields: &[(usize, &Field)], row: &[Cell], out: &mut dyn Write) -> Result<()> {
    let width = fields.iter().map(|(_, field)| field.name().len()).max().unwrap_or_default();
    Ok(fields
        .iter()
        .try_for_each(|(index, field)| writeln!(out, "  {:width$}  {}", field.name(), row[*index].text()))?)
}
