//! Turns a report and its options into one query that stands alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use minijinja::{Environment, UndefinedBehavior, Value};

use super::definition::OwnOption;
use super::dimensions::{Dimension, WHO, dimension};
use super::needs::{Need, recorded};
use super::options::parse_duration_ns;
use super::ranges::is_named;
use super::scope::Scope;
use super::summary::Summary;
use super::wait_chain::segments;
use super::{Report, ReportOptions, unresolved};
use crate::error::{Error, Result};
use crate::lake_table::OnlyFolders;
use crate::rows::Part;
use crate::sql_files::SHARED;
use crate::sql_text::{quote, quote_name};
use crate::{Lake, Trace, trace};

/// A report, ready to run with [`Lake::query_report`], or as its `sql` with [`Lake::query`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BoundReport {
    pub sql: String,
    /// What the reader must know: lost events, traces left out and the like.
    pub warnings: Vec<String>,
    /// Columns, each with a warning that applies if the column is above 0 in any row.
    pub warnings_by_column: Vec<(String, String)>,
    /// How many of the first columns name a row's trace or group.
    pub label_columns: usize,
    /// If the rows are a tree: the column by which its nodes are ranked.
    pub tree_weight: Option<String>,
    pub(crate) parts: Vec<Part>,
}

/// What a report sums on its way takes memory for each trace, so it takes so many at a time.
const TRACES_IN_PART: usize = 12;

const MOST_INTERVALS: i64 = 1_000_000;

/// The dimensions that show functions.
const FUNCTIONS: [&str; 4] = ["function", "inlined", "line", "stack"];

type Context = BTreeMap<String, Value>;

impl Report {
    pub fn bind(&self, lake: &Lake, options: &ReportOptions) -> Result<BoundReport> {
        self.check(options)?;
        if lake.traces().is_empty() {
            return Err(Error::new("the lake holds no trace; add one with `xparq ingest`"));
        }
        let mut warnings = Vec::new();
        let summary = self.summary_of(options)?;
        let mut traces: Vec<&Trace> = lake.traces().iter().collect();
        if let Some(need) = summary.as_ref().map_or(self.need(), |summary| Need::of_table(summary.table.name)) {
            traces = need.filter(&traces, &mut warnings)?;
        }
        warnings.extend(trace::for_each(&traces, Trace::warnings)?.into_iter().flatten());
        warnings.extend(self.list("reads").filter_map(|name| lake.gap_in(xparq_schema::table(name)?)));
        let scope = Scope::new(lake, traces, options, &mut warnings)?;
        let dimensions = self.dimensions(options)?;

        let mut context = self.own_options(options)?;
        let shows_functions =
            self.list("shows").next().is_some() || dimensions.iter().any(|used| FUNCTIONS.contains(&used.name));
        if shows_functions && self.list("needs").eq(["samples"]) {
            warnings.extend(unresolved::warning(lake, options)?);
        }
        let tag_keys: BTreeSet<&String> = scope.members.iter().flat_map(|member| member.trace.tags.keys()).collect();
        let tag_column = |key: &&String| quote_name(&format!("tag:{key}"));
        let columns = self.described("column").flat_map(|(words, _)| match words[..] {
            ["tag:KEY"] => tag_keys.iter().map(tag_column).collect(),
            [_, "if", dimension] if !dimensions.iter().any(|used| used.name == dimension) => Vec::new(),
            _ => vec![words[0].to_owned()],
        });
        let columns = summary.as_ref().map_or_else(|| columns.collect(), |summary| summary.columns.clone());
        let tag_columns: Vec<Vec<String>> = tag_keys.iter().map(|key| vec![quote(key), tag_column(key)]).collect();
        let members: Vec<&Trace> = scope.members.iter().map(|member| member.trace).collect();
        let recorded = self.body.contains("recorded.").then(|| recorded(&members, &mut warnings)).transpose()?;
        let tree_weight =
            summary.as_ref().map(|summary| summary.weight.clone()).or(self.tree_weight().map(str::to_owned));
        // A limit keeps a tree's heaviest nodes, and so their ancestors.
        let order = tree_weight.as_ref().map_or_else(
            || self.list("order").map(str::to_owned).collect(),
            |weight| vec![format!("{weight} DESC"), "depth".to_owned(), "path".to_owned()],
        );
        let time_ns = |name: &str| context.get(name).and_then(Value::as_i64);
        if let Some(interval_ns) = time_ns("interval")
            && scope.members.iter().any(|member| (member.until_ns - member.from_ns) / interval_ns > MOST_INTERVALS)
        {
            return Err(Error::new(format!(
                "that makes more than {MOST_INTERVALS} intervals; choose a longer --interval or a shorter --range"
            )));
        }
        let filter = who_filter(options);
        let segments = (self.name() == "wait-chain")
            .then(|| segments(lake, &scope, filter.as_deref().unwrap_or("true"), time_ns("at"), &mut warnings));
        let values = [
            ("name", Value::from(self.name())),
            ("tag_columns", Value::from(tag_columns)),
            ("recorded", Value::from(recorded.unwrap_or_default())),
            ("asked", Value::from(options.by.clone())),
            ("columns", Value::from(columns)),
            ("order", Value::from(order)),
            ("limit", options.limit.map_or(Value::from(()), Value::from)),
            ("has_range", Value::from(options.range.is_some())),
            ("is_tree", Value::from(tree_weight.is_some())),
            ("stack_keys", Value::from(self.stacks(&dimensions))),
            ("segments", Value::from(segments.transpose()?.unwrap_or_default())),
        ];
        let values = values.into_iter().chain(summary.into_iter().flat_map(|summary| summary.values));
        context.extend(values.map(|(name, value)| (name.to_owned(), value)));
        let render = |scope: &Scope| {
            let values = scope_values(scope).into_iter().chain(grouping_values(scope, &dimensions, filter.clone()));
            self.render(values.map(|(name, value)| (name.to_owned(), value)).chain(context.clone()).collect())
        };
        let part = |scope: &Scope| {
            let folders = scope.members.iter().map(|member| member.trace.storage.path.clone()).collect();
            Ok(Part { sql: render(scope)?, folders: Arc::new(OnlyFolders(folders)) })
        };
        // The segments of a chain are in the query already, for all traces.
        let has_parts = scope.members.len() > TRACES_IN_PART && self.name() != "wait-chain";
        let parts =
            if has_parts { scope.parts(TRACES_IN_PART).iter().map(part).collect::<Result<_>>()? } else { Vec::new() };

        let warnings_by_column =
            self.described("warn").map(|(words, text)| (words[0].to_owned(), text.to_owned())).collect();
        Ok(BoundReport {
            sql: render(&scope)?,
            parts,
            warnings,
            warnings_by_column,
            label_columns: scope.labels().len(),
            tree_weight,
        })
    }

    fn summary_of(&self, options: &ReportOptions) -> Result<Option<Summary>> {
        (self.name() == "summary").then(|| Summary::new(options)).transpose()
    }

    fn stacks(&self, dimensions: &[&'static Dimension]) -> Vec<&'static str> {
        distinct(dimensions.iter().filter_map(|used| used.stack).chain(self.list("stacks")))
    }

    /// Whether its rows are the nodes of a tree.
    pub fn is_tree(&self) -> bool {
        self.tree_weight().is_some()
    }

    /// Whether its rows come with stacks, which take many lines each to show.
    pub fn has_stacks(&self, options: &ReportOptions) -> bool {
        self.dimensions(options).is_ok_and(|dimensions| !self.stacks(&dimensions).is_empty())
    }

    /// Refuses options that this report would otherwise have to ignore.
    pub fn check(&self, options: &ReportOptions) -> Result<()> {
        let used = [
            ("range", options.range.is_some()),
            ("process", !options.processes.is_empty()),
            ("thread", !options.threads.is_empty()),
        ];
        let unfiltered = used
            .into_iter()
            .filter(|(filter, is_used)| *is_used && !self.list("filters").any(|known| known == *filter));
        let unknown =
            options.parameters.keys().map(String::as_str).filter(|name| !self.options().any(|own| own.name == *name));
        if let Some(flag) = unfiltered.map(|(filter, _)| filter).chain(unknown).next() {
            return Err(Error::usage(format!("report {} does not take --{flag}", self.name())));
        }
        if options.parameters.contains_key("start") != options.parameters.contains_key("stop") {
            return Err(Error::usage("--start and --stop go together"));
        }
        self.summary_of(options)?;
        self.dimensions(options)?;
        self.own_options(options).map(drop)
    }

    fn dimensions(&self, options: &ReportOptions) -> Result<Vec<&'static Dimension>> {
        if self.name() == "summary" {
            return Ok(Vec::new());
        }
        let groups = self.list("by").next().is_some();
        let takes_tags = groups && !self.is_timeline();
        let asked: Vec<&str> =
            options.by.iter().map(String::as_str).filter(|name| !(takes_tags && name.starts_with("tag:"))).collect();
        if let Some(unknown) = asked.iter().find(|name| !self.list("by").any(|known| known == **name)) {
            let known: Vec<&str> = self.list("by").chain(takes_tags.then_some("tag:KEY")).collect();
            let takes = if groups { format!("it takes {}", known.join(", ")) } else { "it takes no --by".to_owned() };
            return Err(Error::usage(format!("report {} cannot group by '{unknown}'; {takes}", self.name())));
        }
        let implied = self.list("always").chain(self.list("default").filter(|_| options.by.is_empty()));
        Ok(implied.filter_map(dimension).chain(asked.into_iter().filter_map(dimension)).collect())
    }

    fn own_options(&self, options: &ReportOptions) -> Result<Context> {
        let bind = |OwnOption { name, kind, default, .. }| {
            let refuse =
                |expected: &str| Error::usage(format!("report {} needs --{name} with {expected}", self.name()));
            let given = options.parameters.get(name).map(String::as_str);
            let value = match (kind, given.or(default)) {
                ("flag", _) => Value::from(given.is_some()),
                (_, Some("")) if given.is_none() => Value::from(()),
                ("metrics", Some(names)) => {
                    let known: Vec<&str> = self.described("metric").map(|(words, _)| words[0]).collect();
                    let check = |name: &str| known.contains(&name.trim()).then(|| name.trim().to_owned());
                    let names: Option<Vec<String>> = names.split(',').map(check).collect();
                    names.ok_or_else(|| refuse(&format!("some of {}", known.join(", "))))?.into()
                }
                ("time", text) => text
                    .and_then(parse_duration_ns)
                    .filter(|&ns| ns > 0 || name != "interval")
                    .ok_or_else(|| refuse("a time such as 200ms"))?
                    .into(),
                (_, text) => quote(text.ok_or_else(|| refuse("a value"))?).into(),
            };
            Ok((name.replace('-', "_"), value))
        };
        self.options().map(bind).collect()
    }

    fn render(&self, context: Context) -> Result<String> {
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

fn scope_values(scope: &Scope) -> [(&'static str, Value); 6] {
    [
        ("first_trace_id", scope.members.first().map(|member| quote(&member.trace.id)).unwrap_or_default().into()),
        ("scope", scope.table().into()),
        ("labels", scope.labels().into()),
        ("group_count", scope.group_count.into()),
        ("from_ns", scope.per_trace(|member| member.from_ns).into()),
        ("until_ns", scope.per_trace(|member| member.until_ns).into()),
    ]
}

fn grouping_values(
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

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}

/// `--process` and `--thread` as a condition on `process_name`, `pid` and `tid`.
fn who_filter(options: &ReportOptions) -> Option<String> {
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
