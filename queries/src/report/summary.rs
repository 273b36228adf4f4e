//! The variables of a report that summarises any table, as WPA's summary table does: its levels and measures.

use xparq_lake::message;
use xparq_schema::{Column, ColumnType, Table};

use super::options::ReportOptions;
use crate::error::{Error, Result};
use crate::sql_text::quote_name;

/// A level that is not a column of the table, but is looked up through one of the table's ids.
struct LookedUpLevel {
    name: &'static str,
    id: &'static str,
    table: &'static str,
    key: &'static str,
    column: &'static str,
    /// The SQL literal to show where the lookup finds no value, or `None` to leave it NULL.
    unknown: Option<&'static str>,
}

const fn looked_up(name: &'static str, id: &'static str, table: &'static str, column: &'static str) -> LookedUpLevel {
    LookedUpLevel { name, id, table, key: id, column, unknown: None }
}

const LOOKED_UP: [LookedUpLevel; 6] = [
    LookedUpLevel {
        unknown: Some("'Unknown'"),
        ..looked_up("process", "process_key", "process_labels", "process_label")
    },
    looked_up("thread", "thread_key", "thread_labels", "thread_label"),
    looked_up("module", "frame_id", "frames", "module"),
    looked_up("function", "frame_id", "frames", "function"),
    looked_up("stack", "stack_id", "marked_stacks", "frames"),
    LookedUpLevel { key: "stack_id", ..looked_up("ready_stack", "ready_stack_id", "marked_stacks", "frames") },
];

struct Level {
    /// Its column in the result, quoted.
    shown_as: String,
    /// The column of the table that it comes from.
    source: &'static str,
    looked_up: Option<&'static LookedUpLevel>,
    /// Whether its value is a list, which becomes one node for each item.
    is_stack: bool,
}

struct Measure {
    function: &'static str,
    source: &'static str,
}

impl Measure {
    fn name(&self) -> String {
        format!("{}_{}", self.function, self.source)
    }
}

pub struct Summary {
    pub table: &'static Table,
    levels: Vec<Level>,
    measures: Vec<Measure>,
    pub columns: Vec<String>,
    /// The column that ranks the rows.
    pub weight: String,
}

fn column(table: &Table, name: &str) -> Result<&'static Column> {
    table.columns().find(|column| column.name == name).ok_or_else(|| {
        Error::usage(format!("table {0} has no column '{name}'; `xparq schema {0}` lists them", table.name))
    })
}

impl Level {
    fn new(table: &Table, name: &str) -> Result<Self> {
        let own = column(table, if name == "file" { "path" } else { name });
        let looked_up = LOOKED_UP.iter().find(|known| known.name == name && own.is_err());
        let source = looked_up.map_or(own, |level| column(table, level.id))?;
        let is_stack = looked_up.map_or(source.column_type == ColumnType::TextList, |level| level.key == "stack_id");
        // The result already has columns with these names, so a level needs a prefix.
        let shown_as =
            if ["path", "count", "trace_id"].contains(&name) { format!("by_{name}") } else { name.to_owned() };
        Ok(Self { shown_as: quote_name(&shown_as), source: source.name, looked_up, is_stack })
    }
}

impl Summary {
    /// `functions` are the options that list columns to aggregate, such as `sum`.
    pub fn new(
        table: &'static Table,
        functions: impl Iterator<Item = &'static str>,
        options: &ReportOptions,
    ) -> Result<Self> {
        let filters = [
            ("range", options.range.is_some(), "ts_ns"),
            ("process", !options.processes.is_empty(), "process_name"),
            ("thread", !options.threads.is_empty(), "tid"),
        ];
        if let Some((filter, _, needed)) =
            filters.iter().find(|(_, is_used, needed)| *is_used && column(table, needed).is_err())
        {
            let table = table.name;
            return Err(Error::usage(
                message!([filter] " does not apply to table {table}, which has no column {needed}"),
            ));
        }
        let mut levels: Vec<Level> = Vec::new();
        for name in options.by.iter().filter(|name| !name.starts_with("tag:")) {
            let level = Level::new(table, name)?;
            if levels.iter().any(|earlier| !earlier.is_stack && earlier.shown_as == level.shown_as) {
                return Err(Error::usage(message!(["by"] " names {name} twice")));
            }
            levels.push(level);
        }
        let mut measures = Vec::new();
        for function in functions {
            let listed = options.parameters.get(function).map_or("", String::as_str);
            for name in listed.split(',').map(str::trim).filter(|name| !name.is_empty()) {
                let source = column(table, name)?;
                if !matches!(source.column_type, ColumnType::Int32 | ColumnType::Int64) {
                    return Err(Error::usage(message!([function] " takes columns of numbers, and {name} is not one")));
                }
                measures.push(Measure { function, source: source.name });
            }
        }
        let shown = levels.iter().filter(|level| !level.is_stack).map(|level| level.shown_as.clone());
        let columns = shown.chain(["count".to_owned()]).chain(measures.iter().map(Measure::name)).collect();
        let weight =
            measures.iter().find(|measure| measure.function == "sum").map_or_else(|| "count".to_owned(), Measure::name);
        Ok(Self { table, levels, measures, columns, weight })
    }

    /// Returns the SQL for one of the summary's own variables, or `None` for any other variable. `keys` are the columns
    /// that name a row's trace or group.
    pub fn variable(&self, name: &str, argument: &str, keys: &[String]) -> Option<String> {
        let levels = || (1..).zip(&self.levels);
        let mut items: Vec<String> = Vec::new();
        match name {
            "table" => items.push(self.table.name.to_owned()),
            "time_column" => items.push(column(self.table, "ts_ns").map_or("NULL", |column| column.name).to_owned()),
            "level_ids" => {
                items.push("trace_id".to_owned());
                items
                    .extend(levels().map(|(number, level)| format!("{} AS source_{number}", quote_name(level.source))));
            }
            "measures" => {
                items.push("count(*) AS count".to_owned());
                items.extend(self.measures.iter().map(|measure| {
                    format!("{}({}) AS {}", measure.function, quote_name(measure.source), measure.name())
                }));
            }
            "levels" => items.push(self.paths_of(argument, keys)),
            "subtotals" => {
                let shown = levels().filter(|(_, level)| !level.is_stack);
                items.extend(shown.map(|(number, level)| {
                    format!("min(CASE WHEN depth >= depth_{number} THEN level_{number} END) AS {}", level.shown_as)
                }));
                items.extend(
                    self.measures.iter().map(|measure| format!("{}({1}) AS {1}", measure.function, measure.name())),
                );
                items.push("sum(count) AS count".to_owned());
            }
            _ => return None,
        }
        Some(items.join(", "))
    }

    /// A query that gives each row of `facts` its path as `steps`, and each level's value and first depth.
    fn paths_of(&self, facts: &str, keys: &[String]) -> String {
        let mut values: Vec<String> = keys.iter().map(|key| format!("scope.{key}")).collect();
        values.extend(["count".to_owned()].into_iter().chain(self.measures.iter().map(Measure::name)));
        let mut joins = String::new();
        let mut steps = vec!["make_array('[Total]')".to_owned()];
        let mut depths = String::new();
        let mut depth = "1".to_owned();
        for (number, level) in (1..).zip(&self.levels) {
            let value = match level.looked_up {
                None => format!("source_{number}"),
                Some(LookedUpLevel { table, key, column, unknown, .. }) => {
                    joins += &format!(
                        "\n  LEFT JOIN {table} at_{number} ON at_{number}.trace_id = facts.trace_id AND at_{number}.{key} = source_{number}"
                    );
                    let found = format!("at_{number}.{column}");
                    unknown.map_or(found.clone(), |unknown| format!("coalesce({found}, {unknown})"))
                }
            };
            values.push(format!("{value} AS level_{number}"));
            let step = format!("{}(level_{number})", if level.is_stack { "frames_as_steps" } else { "as_step" });
            depths += &format!(", {depth} AS depth_{number}");
            depth += &if level.is_stack { format!(" + cardinality({step})") } else { " + 1".to_owned() };
            steps.push(step);
        }
        format!(
            "\n  SELECT *, array_concat({}) AS steps{depths} FROM (\n  SELECT {}\n  FROM (SELECT * FROM {facts}) facts\n  JOIN scope ON scope.trace_id = facts.trace_id{joins}\n  )\n",
            steps.join(", "),
            values.join(", ")
        )
    }
}
