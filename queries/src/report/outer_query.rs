//! The SQL around every report. It orders and limits the report's rows, and only then joins the texts of their stacks.

use super::description::{ColumnCondition, Layout};
use super::dimensions::distinct;
use super::request::Request;
use super::variables::{Variables, tag_column};
use crate::error::Result;

/// Returns the column that ranks a tree's nodes, or `None` if the report is not a tree.
pub fn tree_weight(request: &Request) -> Option<String> {
    match (&request.summary, &request.report.layout) {
        (Some(summary), _) => Some(summary.weight.clone()),
        (None, Layout::Tree { weight }) => Some(weight.clone()),
        _ => None,
    }
}

/// Returns the declared columns that apply with these options: those after the stacks if `are_last`, and otherwise
/// those before them.
fn columns(variables: &Variables, are_last: bool) -> Vec<String> {
    let request = variables.request;
    if let Some(summary) = &request.summary {
        return if are_last { Vec::new() } else { summary.columns.clone() };
    }
    let mut names = Vec::new();
    for column in request.report.columns.iter().filter(|column| column.is_last == are_last) {
        match column.condition {
            ColumnCondition::EachTag => names.extend(variables.tag_keys.iter().map(|key| tag_column(key))),
            ColumnCondition::Grouped if request.options.by.is_empty() => {}
            ColumnCondition::Ungrouped if !request.options.by.is_empty() => {}
            ColumnCondition::By(dimension) if !request.is_by(dimension.name) => {}
            _ => names.push(column.name.to_owned()),
        }
    }
    names
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}

/// Returns the `ORDER BY` list for the rows of one trace or group. It breaks all ties, so that the same lake always
/// gives the same output.
fn ranking(variables: &Variables) -> String {
    let request = variables.request;
    // A tree is ranked by weight, so that a limit never keeps a node without its ancestors.
    let declared = tree_weight(request)
        .map_or_else(|| owned(&request.report.order), |weight| owned(&[&format!("{weight} DESC"), "depth", "path"]));
    let ties = if request.dimensions.is_empty() { columns(variables, false) } else { variables.keys() };
    let mut keys = distinct([declared, owned(&variables.shown_keys()), ties].concat().into_iter());
    let labels = variables.scope.labels();
    keys.retain(|key| key != "group_number" && !labels.contains(key));
    let stacks = request.stacks().into_iter().map(|stack| format!("{stack}_ref"));
    keys.into_iter().map(|key| key + " NULLS LAST").chain(stacks).collect::<Vec<_>>().join(", ")
}

/// Returns the report's complete, self-contained query.
pub fn build(variables: &Variables) -> Result<String> {
    let request = variables.request;
    let scope = variables.scope;
    let stacks = request.stacks();
    let ranking = ranking(variables);
    let mut report = variables.fill_in(request.report.body)?;
    if !request.report.is_grouped() {
        let references: String =
            stacks.iter().map(|stack| format!(", stack_ref(trace_number, {stack}_id) AS {stack}_ref")).collect();
        report = format!(
            "SELECT found.*, trace_name, group_number{references} FROM (\n{report}\n) found JOIN scope ON scope.trace_id = found.trace_id"
        );
    }
    let kept = match request.options.limit {
        None => "SELECT * FROM report".to_owned(),
        Some(limit) if scope.group_count == 1 => format!("SELECT * FROM report ORDER BY {ranking} LIMIT {limit}"),
        Some(limit) => format!(
            "SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY group_number ORDER BY {ranking}) AS place FROM report) WHERE place <= {limit}"
        ),
    };
    let (tree_columns, order) = match tree_weight(request) {
        Some(_) => {
            let groups = variables.keys().into_iter().filter(|key| key != "group_number");
            (owned(&["depth", "node", "path"]), groups.chain(["path".to_owned()]).collect::<Vec<_>>().join(", "))
        }
        None => (Vec::new(), ranking),
    };
    let gives_ids = request.options.gives_stack_ids;
    // This undoes the function stack_ref.
    let id_of = |stack: &&str| format!("{stack}_ref % 4294967296 AS {stack}");
    let shown = [
        scope.labels(),
        owned(&variables.shown_keys()),
        columns(variables, false),
        tree_columns,
        if gives_ids { stacks.iter().map(id_of).collect() } else { owned(&stacks) },
        columns(variables, true),
    ];
    let join_text = |stack: &&str| {
        let texts = format!(
            "SELECT stack_ref(trace_number, stack_id) AS {stack}_at, frames AS {stack} FROM marked_stacks JOIN scope USING (trace_id)"
        );
        format!("LEFT JOIN ({texts}) {stack}_texts ON {stack}_at = {stack}_ref\n")
    };
    Ok(format!(
        "-- xparq report {}\nWITH {},\nreport AS (\n{report}\n),\nkept AS ({kept})\nSELECT {}\nFROM kept\n{}ORDER BY group_number, {order}",
        request.report.name,
        scope.table(),
        shown.concat().join(", "),
        stacks.iter().filter(|_| !gives_ids).map(join_text).collect::<String>(),
    ))
}
