//! What a report's template can name, and its rendering as SQL.

use std::collections::BTreeMap;

use minijinja::{Environment, UndefinedBehavior, Value};

use super::dimensions::{Dimension, WHO};
use super::ranges::is_named;
use super::scope::Scope;
use super::{Report, ReportOptions};
use crate::error::{Error, Result};
use crate::sql_files::SHARED;
use crate::sql_text::quote;

pub type Context = BTreeMap<String, Value>;

impl Report {
    pub(super) fn render(&self, context: Context) -> Result<String> {
        let render = || {
            let mut templates = Environment::new();
            templates.set_undefined_behavior(UndefinedBehavior::Strict);
            for (name, text) in SHARED {
                templates.add_template(name, text)?;
            }
            templates.add_function("is_named", is_named);
            templates.add_template("body", self.body)?;
            templates.get_template("report")?.render(Value::from(context))
        };
        let sql = render().map_err(|cause: minijinja::Error| Error::new(format!("{}.sql: {cause:#}", self.name())))?;
        // Tags leave blank lines behind. Those inside a literal must stay.
        let mut in_literal = false;
        let lines = sql.lines().filter(|line| {
            let is_kept = in_literal || !line.trim().is_empty();
            in_literal ^= (in_literal || !line.trim_start().starts_with("--")) && line.matches('\'').count() % 2 == 1;
            is_kept
        });
        Ok(lines.collect::<Vec<_>>().join("\n"))
    }
}

pub fn scope_values(scope: &Scope) -> [(&'static str, Value); 6] {
    [
        ("first_trace_id", scope.members.first().map(|member| quote(&member.trace.id)).unwrap_or_default().into()),
        ("scope", scope.table().into()),
        ("labels", scope.labels().into()),
        ("group_count", scope.group_count.into()),
        ("from_ns", scope.per_trace(|member| member.from_ns).into()),
        ("until_ns", scope.per_trace(|member| member.until_ns).into()),
    ]
}

pub fn grouping_values(
    scope: &Scope,
    dimensions: &[&'static Dimension],
    filter: Option<String>,
) -> [(&'static str, Value); 8] {
    let lookups = distinct(dimensions.iter().filter_map(|used| used.lookup).chain(filter.as_ref().map(|_| &WHO)));
    let ids =
        distinct(lookups.iter().map(|lookup| lookup.id).chain(dimensions.iter().flat_map(|used| used.own).copied()));
    let keys = distinct(dimensions.iter().flat_map(|used| used.columns.iter().chain(used.own)).copied());
    let labels = scope.labels();
    let hidden = dimensions.iter().flat_map(|used| used.hidden).copied();
    let others = ["group_number"].into_iter().chain(keys.iter().copied()).chain(hidden);
    let groups = distinct(labels.into_iter().chain(others.map(str::to_owned)));
    [
        ("by", distinct(dimensions.iter().map(|used| used.name)).into()),
        ("ids", ids.into()),
        ("keys", keys.into()),
        ("groups", groups.into()),
        ("lookup_ids", lookups.iter().map(|lookup| lookup.id).collect::<Vec<_>>().into()),
        ("lookup_joins", lookups.iter().map(|lookup| lookup.join).collect::<Vec<_>>().into()),
        ("lookup_columns", lookups.iter().map(|lookup| lookup.columns).collect::<Vec<_>>().into()),
        ("who_filter", filter.unwrap_or_else(|| "true".to_owned()).into()),
    ]
}

pub fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}

/// `--process` and `--thread` as a condition on `process_name`, `pid` and `tid`.
pub fn who_filter(options: &ReportOptions) -> Option<String> {
    let process = |wanted: &String| match wanted.parse::<u32>() {
        Ok(pid) => format!("pid = {pid}"),
        Err(_) => {
            let pattern = wanted.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_").replace('*', "%");
            format!("process_name ILIKE {} OR process_name ILIKE {}", quote(&pattern), quote(&format!("{pattern}.exe")))
        }
    };
    let processes: Vec<String> = options.processes.iter().map(process).collect();
    let threads: Vec<String> = options.threads.iter().map(|tid| format!("tid = {tid}")).collect();
    let conditions: Vec<String> = [processes, threads]
        .iter()
        .filter(|any| !any.is_empty())
        .map(|any| format!("({})", any.join(" OR ")))
        .collect();
    (!conditions.is_empty()).then(|| conditions.join(" AND "))
}
