//! Draws rows as a tree in the `table` format.

use std::collections::HashMap;

use xparq_queries::arrow::datatypes::{Field, Schema};

use super::table::Cell;

pub enum Tree {
    /// Rows in depth-first order with `depth` and `node`. Siblings are ranked by this column.
    ByDepth(String),
    /// Rows with `process_key` and `parent_key`.
    OfProcesses,
}

impl Tree {
    /// The columns that are left once the drawing stands for the others.
    pub fn shown<'a>(&self, fields: &[(usize, &'a Field)]) -> Vec<(usize, &'a Field)> {
        let drawn = if matches!(self, Self::OfProcesses) { ["process_key", "parent_key"] } else { ["depth", "path"] };
        fields.iter().copied().filter(|(_, field)| !drawn.contains(&field.name().as_str())).collect()
    }

    /// The rows in the tree's order, with its lines in front of each name.
    pub fn draw(&self, schema: &Schema, rows: &[Vec<Cell>], most_rows: usize) -> Vec<Vec<Cell>> {
        let column = |name: &str| schema.index_of(name).unwrap_or_default();
        let number = |row: usize, column: usize| rows[row][column].text().parse::<f64>().unwrap_or_default();
        let (mut order, mut parents): (Vec<usize>, Vec<Option<usize>>) = ((0..rows.len()).collect(), Vec::new());
        let name = match self {
            Self::OfProcesses => {
                let by_key: HashMap<&str, usize> =
                    order.iter().map(|&row| (rows[row][column("process_key")].text(), row)).collect();
                // A parent is older than its child, which also rules out circles.
                let parent = |&row: &usize| {
                    by_key.get(rows[row][column("parent_key")].text()).copied().filter(|&parent| parent < row)
                };
                parents.extend(order.iter().map(parent));
                column("process_name")
            }
            Self::ByDepth(weight) => {
                let (depth, weight, mut ancestors) = (column("depth"), column(weight), Vec::new());
                for row in 0..rows.len() {
                    ancestors.truncate(number(row, depth) as usize);
                    parents.push(ancestors.last().copied());
                    ancestors.push(row);
                }
                order.sort_by(|&a, &b| number(b, weight).total_cmp(&number(a, weight)));
                column("node")
            }
        };
        let mut children: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
        order.into_iter().take(most_rows).for_each(|row| children.entry(parents[row]).or_default().push(row));

        // A row, the lines in front of it, and those in front of its children.
        let roots = children.remove(&None).unwrap_or_default();
        let mut pending: Vec<_> = roots.into_iter().rev().map(|row| (row, String::new(), String::new())).collect();
        let mut drawn = Vec::new();
        while let Some((row, own, below)) = pending.pop() {
            let mut cells = rows[row].clone();
            cells[name] = Cell::Text(own + cells[name].text());
            drawn.push(cells);
            let siblings = children.remove(&Some(row)).unwrap_or_default();
            for (from_end, &child) in siblings.iter().rev().enumerate() {
                // A deep stack without branches would otherwise run off the screen.
                let (own, more) = match (siblings.len(), from_end, self) {
                    (1, _, Self::ByDepth(_)) => (" ", " "),
                    (_, 0, _) => ("`- ", "   "),
                    _ => ("|- ", "|  "),
                };
                pending.push((child, below.clone() + own, below.clone() + more));
            }
        }
        drawn
    }
}
