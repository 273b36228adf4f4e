//! Reads a decoded trace's rows as JSON, to compare with `json!`.

use std::collections::HashMap;

use serde_json::{Value, json};
use xparq_ingest::Options;
use xparq_lake::{Row, Value as Cell};
use xparq_simulator::Machine;

use crate::division::{assert_division_does_not_matter, decode};

pub struct DecodedTrace {
    tables: HashMap<&'static str, Vec<Row>>,
    /// Each stack's frames, joined by semicolons.
    stacks: HashMap<i64, String>,
}

impl DecodedTrace {
    pub fn with(etl: &[u8], options: &Options) -> Self {
        let tables: HashMap<_, Vec<Row>> = decode(etl, options)
            .into_iter()
            .map(|(table, rows)| (table, rows.into_iter().flat_map(Row::all_in).collect()))
            .collect();
        let text =
            |stack: &Row| (stack.int("stack_id").unwrap(), stack.get::<Vec<String>>("frames").unwrap().join(";"));
        Self { stacks: tables["stacks"].iter().map(text).collect(), tables }
    }

    /// Stops the machine and decodes its trace. The rows must be the same in the smallest possible chunks.
    pub fn of(machine: Machine) -> Self {
        let etl = machine.finish().0;
        assert_division_does_not_matter(&etl, &[(3, 1)]);
        Self::with(&etl, &Options::default())
    }

    pub fn table(&self, name: &str) -> &[Row] {
        &self.tables[name]
    }

    /// These columns of every row, in the order of the file. `stack` and `ready_stack` give a stack's text.
    #[track_caller]
    pub fn rows(&self, table: &str, columns: &str) -> Value {
        self.rows_where(table, columns, |_| true)
    }

    #[track_caller]
    pub fn rows_where(&self, table: &str, columns: &str, is_wanted: impl Fn(&Row) -> bool) -> Value {
        let cells = |row: &Row| columns.split_whitespace().map(|column| self.cell(row, column)).collect::<Value>();
        self.table(table).iter().filter(|row| is_wanted(row)).map(cells).collect()
    }

    #[track_caller]
    fn cell(&self, row: &Row, column: &str) -> Value {
        if ["stack", "ready_stack"].contains(&column) {
            return json!(row.optional::<i64>(&format!("{column}_id")).unwrap().map(|id| &self.stacks[&id]));
        }
        match row.get(column).unwrap() {
            Cell::Null => Value::Null,
            Cell::Bool(value) => value.into(),
            Cell::Int(value) => value.into(),
            Cell::Unsigned(value) => value.into(),
            Cell::Text(value) => value.into(),
            other => panic!("{column} is {other:?}"),
        }
    }
}

/// A condition for [`DecodedTrace::rows_where`].
pub fn has(column: &str, value: i64) -> impl Fn(&Row) -> bool {
    move |row| row.optional(column).unwrap() == Some(value)
}
