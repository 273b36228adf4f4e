//! The `table` format, for people. It is the only one that leaves anything out, and it says so.

use anyhow::Result;
use comfy_table::{CellAlignment, Table, TableComponent, presets};
use xparq_queries::arrow::array::{Array, AsArray, RecordBatch};
use xparq_queries::arrow::datatypes::{DataType, Field, Float64Type, Schema};

use super::Sink;
use super::cells::{is_text_list, lists, printable, texts};
use super::tree::Tree;
use crate::exit::note;

const NULL: &str = "-";

#[derive(Default)]
pub struct Layout<'a> {
    /// Text in front of the table.
    pub lead: &'a str,
    /// The most rows to show, of each group if there are groups.
    pub most_rows: Option<usize>,
    /// This many first columns name a row's trace or group. They head its table.
    pub label_columns: usize,
    /// Show each row as a list of names and values.
    pub one_row_a_page: bool,
    pub tree: Option<Tree>,
}

#[derive(Clone)]
pub enum Cell {
    Null,
    Text(String),
    /// Drawn under its row, a line for each item.
    Lines(Vec<String>),
}

impl Cell {
    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { NULL }
    }
}

fn cells(field: &Field, column: &dyn Array) -> Result<Vec<Cell>> {
    let decimals = [("_ms", 3), ("_pct", 2)].into_iter().find(|(ending, _)| field.name().ends_with(ending));
    let text = |text: Option<String>| text.map_or(Cell::Null, |text| Cell::Text(printable(&text)));
    Ok(match (field.data_type(), decimals) {
        (DataType::Float64, Some((_, decimals))) => column
            .as_primitive::<Float64Type>()
            .iter()
            .map(|value| text(value.map(|value| format!("{value:.decimals$}"))))
            .collect(),
        (list, _) if is_text_list(list) => {
            lists(column)?.into_iter().map(|lines| lines.map_or(Cell::Null, Cell::Lines)).collect()
        }
        _ => texts(column)?.into_iter().map(text).collect(),
    })
}

pub fn write(
    schema: &Schema,
    batches: impl Iterator<Item = Result<RecordBatch>>,
    layout: &Layout,
    out: &mut Sink,
) -> Result<()> {
    let (mut rows, most_rows) = (Vec::<Vec<Cell>>::new(), layout.most_rows.unwrap_or(usize::MAX));
    // Without groups, nothing after the first rows is shown, so the query need not finish.
    let wanted = if layout.label_columns == 0 { most_rows.saturating_add(1) } else { usize::MAX };
    for batch in batches {
        let batch = batch?;
        let batch = batch.slice(0, batch.num_rows().min(wanted - rows.len()));
        let columns: Vec<Vec<Cell>> = schema
            .fields()
            .iter()
            .zip(batch.columns())
            .map(|(field, column)| cells(field, column))
            .collect::<Result<_>>()?;
        rows.extend((0..batch.num_rows()).map(|row| columns.iter().map(|column| column[row].clone()).collect()));
        if rows.len() == wanted {
            break;
        }
    }

    write!(out, "{}", layout.lead)?;
    let (labels, fields) = schema.fields().split_at(layout.label_columns);
    let fields: Vec<(usize, &Field)> = (labels.len()..).zip(fields.iter().map(AsRef::as_ref)).collect();
    let fields = layout.tree.as_ref().map_or(fields.clone(), |tree| tree.shown(&fields));
    let label =
        |row: &[Cell]| -> Vec<String> { row[..labels.len()].iter().map(|cell| cell.text().to_owned()).collect() };
    if rows.is_empty() {
        return draw(&fields, &[], out);
    }
    let mut is_shortened = false;
    for (number, group) in rows.chunk_by(|a, b| label(a) == label(b)).enumerate() {
        match &label(&group[0])[..] {
            [] => {}
            values => {
                let heading = match values {
                    [id, name] if labels[0].name() == "trace_id" => format!("{name} ({id})"),
                    _ => labels
                        .iter()
                        .zip(values)
                        .map(|(field, value)| format!("{} = {value}", printable(field.name())))
                        .collect::<Vec<_>>()
                        .join(", "),
                };
                writeln!(out, "{}{heading}", if number > 0 { "\n" } else { "" })?;
            }
        }
        is_shortened |= group.len() > most_rows;
        let drawn = layout.tree.as_ref().map(|tree| tree.draw(schema, group, most_rows));
        let shown = drawn.as_deref().unwrap_or(&group[..group.len().min(most_rows)]);
        if layout.one_row_a_page {
            shown.iter().try_for_each(|row| draw_page(&fields, row, out))
        } else {
            draw(&fields, shown, out)
        }?;
        if group.len() > most_rows {
            let which = if matches!(layout.tree, Some(Tree::ByDepth(_))) { "heaviest" } else { "first" };
            writeln!(out, "... only the {which} {most_rows} rows are shown")?;
        }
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

fn draw(fields: &[(usize, &Field)], rows: &[Vec<Cell>], out: &mut Sink) -> Result<()> {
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

fn draw_page(fields: &[(usize, &Field)], row: &[Cell], out: &mut Sink) -> Result<()> {
    let width = fields.iter().map(|(_, field)| field.name().len()).max().unwrap_or_default();
    Ok(fields
        .iter()
        .try_for_each(|(index, field)| writeln!(out, "  {:width$}  {}", field.name(), row[*index].text()))?)
}
