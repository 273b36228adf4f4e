use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::bail;
use clap::Args;
use xparq_queries::arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use xparq_queries::arrow::datatypes::Int64Type;
use xparq_queries::{Lake, Report, ReportOptions};

use crate::arguments::Filters;
use crate::exit::{Usage, note, warn};
use crate::output::{Layout, Output, Tree, printable, table_text};
use crate::source::SourceOptions;

/// The rows of each trace that a table shows unasked.
const TABLE_ROWS: usize = 40;
const TABLE_ROWS_WITH_STACKS: usize = 10;
const TABLE_ROWS_OF_TREE: usize = 150;
const LEADING_ROWS: usize = 5;

/// Run a report; without SOURCE describe it, and without NAME list the reports
#[derive(Args)]
#[command(after_help = "Example:\n  xparq report weight lake --by process,module --range 1.5s 4s")]
pub struct Arguments {
    name: Option<String>,
    /// A lake, or a trace file
    source: Option<PathBuf>,
    /// What to group by, such as process,module; tag:KEY groups traces
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    by: Vec<String>,
    #[command(flatten)]
    filters: Filters,
    /// At most N rows for each trace or group
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Print the query, which `xparq sql` runs as it is
    #[arg(long)]
    show_sql: bool,
    #[command(flatten)]
    own: OwnOptions,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    options: SourceOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Options of single reports")]
struct OwnOptions {
    /// waits: as a tree
    #[arg(long)]
    tree: bool,
    /// calltree: from the sampled functions to their callers
    #[arg(long)]
    inverted: bool,
    /// calltree: show inlined functions too
    #[arg(long)]
    inlined: bool,
    /// butterfly: the function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Timelines: the length of an interval [default: 1s]
    #[arg(long, value_name = "TIME")]
    interval: Option<String>,
    /// wait-chain, longest-waits: start from the wait at this time
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// sysconfig: only this section
    #[arg(long)]
    section: Option<String>,
    /// events: only this provider
    #[arg(long, value_name = "NAME|GUID")]
    provider: Option<String>,
    /// events: only the events of this name
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    /// regions: only those of this name
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
    /// regions, metrics: regions run from each event or mark of this name
    #[arg(long, value_name = "NAME")]
    start: Option<String>,
    /// regions, metrics: to its stop, which has this name
    #[arg(long, value_name = "NAME")]
    stop: Option<String>,
    /// metrics: which ones
    #[arg(long, value_name = "M,N")]
    metric: Vec<String>,
    /// summary: the table
    #[arg(long)]
    table: Option<String>,
    /// summary: columns to add up
    #[arg(long, value_name = "X,Y")]
    sum: Vec<String>,
    /// summary: columns to give the largest of
    #[arg(long, value_name = "X,Y")]
    max: Vec<String>,
    /// summary: columns to give the smallest of
    #[arg(long, value_name = "X,Y")]
    min: Vec<String>,
}

impl OwnOptions {
    fn parameters(&self) -> BTreeMap<String, String> {
        let joined = |columns: &[String]| (!columns.is_empty()).then(|| columns.join(","));
        let given = [
            ("inverted", self.inverted.then(String::new)),
            ("inlined", self.inlined.then(String::new)),
            ("function", self.function.clone()),
            ("provider", self.provider.clone()),
            ("event", self.event.clone()),
            ("region", self.region.clone()),
            ("start", self.start.clone()),
            ("stop", self.stop.clone()),
            ("metric", joined(&self.metric)),
            ("interval", self.interval.clone()),
            ("at", self.at.clone()),
            ("section", self.section.clone()),
            ("table", self.table.clone()),
            ("sum", joined(&self.sum)),
            ("max", joined(&self.max)),
            ("min", joined(&self.min)),
        ];
        given.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }
}

impl Arguments {
    fn report_options(&self) -> Result<ReportOptions, Usage> {
        let mut options = self.filters.options()?;
        options.by = self.by.iter().map(|name| name.trim().to_owned()).collect();
        options.limit = self.limit.map(|limit| limit as usize);
        options.parameters = self.own.parameters();
        Ok(options)
    }
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Some(name) = &arguments.name else { return list(&arguments.output) };
    let report = Report::named(if arguments.own.tree && name == "waits" { "waits-tree" } else { name })?;
    if arguments.own.tree && !report.is_tree() && name != "processes" {
        bail!(Usage(format!("report {name} does not take --tree")));
    }
    let Some(path) = &arguments.source else {
        note(format_args!("to run it: xparq report {name} SOURCE"));
        return arguments.output.write_text(|out| Ok(out.write_all(report.manual().as_bytes())?));
    };
    let options = arguments.report_options()?;
    report.check(&options)?;
    let source = arguments.options.open(path)?;
    if arguments.show_sql {
        let bound = report.bind(&source.lake, &options)?;
        bound.warnings.iter().for_each(warn);
        return arguments.output.write_text(|out| Ok(writeln!(out, "{}", bound.sql)?));
    }
    show(&source.lake, &report, options, &arguments.output)
}

fn list(output: &Output) -> anyhow::Result<()> {
    let column = |text: fn(&Report) -> &'static str| -> ArrayRef {
        Arc::new(StringArray::from_iter_values(Report::all().map(|report| text(&report))))
    };
    let batch = RecordBatch::try_from_iter([("report", column(Report::name)), ("shows", column(Report::summary))])?;
    output.write(batch.schema(), std::iter::once(Ok(batch)), &Layout::default())
}

pub fn show(lake: &Lake, report: &Report, options: ReportOptions, output: &Output) -> anyhow::Result<()> {
    let mut leading = options.clone();
    (leading.by, leading.limit) = (report.leading_groups(), Some(LEADING_ROWS));
    if !output.is_table() || !options.by.is_empty() || leading.by.is_empty() {
        return write_report(lake, report, options, output, "");
    }
    let bound = report.bind(lake, &leading)?;
    let layout = Layout { label_columns: bound.label_columns, ..Layout::default() };
    let table = table_text(lake.query_report(&bound)?, &layout)?;
    let lead = format!(
        "The {LEADING_ROWS} heaviest groups, as with --by {}:\n\n{table}\nIn time order:\n\n",
        leading.by.join(",")
    );
    write_report(lake, report, options, output, &lead)
}

/// `lead` goes in front of a table for people.
fn write_report(
    lake: &Lake,
    report: &Report,
    mut options: ReportOptions,
    output: &Output,
    lead: &str,
) -> anyhow::Result<()> {
    let mut layout = Layout { one_row_a_page: report.name() == "info", ..Layout::default() };
    if output.is_table() && options.limit.is_none() {
        let most_rows = match report.table_rows() {
            Some(rows) => rows,
            _ if report.is_tree() => TABLE_ROWS_OF_TREE,
            _ if report.has_stacks(&options) => TABLE_ROWS_WITH_STACKS,
            _ => TABLE_ROWS,
        };
        // The one more shows whether any are left out.
        (layout.most_rows, options.limit) = (Some(most_rows), Some(most_rows + 1));
    }
    let bound = report.bind(lake, &options).inspect_err(|error| suggest_counterpart(lake, report, error))?;
    bound.warnings.iter().for_each(warn);
    let subjects: String = bound.subjects.iter().map(|subject| format!("{}\n\n", printable(subject))).collect();
    let lead = subjects + lead;
    layout.lead = &lead;
    layout.label_columns = bound.label_columns;
    layout.tree =
        bound.tree_weight.clone().map(Tree::ByDepth).or((report.name() == "processes").then_some(Tree::OfProcesses));

    let rows = lake.query_report(&bound)?;
    rows.warnings().iter().for_each(warn);
    let (schema, mut row_count, mut doubts) = (rows.schema(), 0, Vec::new());
    let batches = rows.map(|batch| {
        let batch = batch?;
        row_count += batch.num_rows();
        for (column, warning) in &bound.warnings_by_column {
            let counts = batch.column_by_name(column).and_then(|counts| counts.as_primitive_opt::<Int64Type>());
            if counts.is_some_and(|counts| counts.iter().any(|count| count > Some(0))) && !doubts.contains(&warning) {
                doubts.push(warning);
            }
        }
        Ok(batch)
    });
    output.write(schema, batches, &layout)?;
    doubts.iter().for_each(warn);
    if row_count == 0 {
        explain_emptiness(report, &options);
    }
    Ok(())
}

/// CPU time can come from switches or from samples, and many traces have only one of them.
fn suggest_counterpart(lake: &Lake, report: &Report, error: &xparq_queries::Error) {
    let swapped = |(from, to)| Some(format!("{to}{}", report.name().strip_prefix::<&str>(from)?));
    if let Some(name) = [("cpu", "weight"), ("weight", "cpu")].into_iter().find_map(swapped)
        && error.lacks_events()
        && Report::named(&name).and_then(|other| other.bind(lake, &ReportOptions::default())).is_ok()
    {
        note(format_args!("`xparq report {name}` gives CPU time from the events that were recorded"));
    }
}

fn explain_emptiness(report: &Report, options: &ReportOptions) {
    if report.name() == "boot" {
        warn(
            "no trace is of a boot or a shutdown: the first smss.exe does not start in it, nor does the last explorer.exe end",
        );
    } else if ["region", "start", "provider", "event"].iter().any(|name| options.parameters.contains_key(*name)) {
        warn("nothing has that name; `xparq report events SOURCE` lists the providers and events");
    } else if let Some(function) = options.parameters.get("function") {
        warn(format_args!(
            "no sampled stack has {function} as a function; write NAME, MODULE!NAME or MODULE!0xRVA. Names need symbols"
        ));
    } else if let Some(section) = options.parameters.get("section") {
        warn(format_args!("there is no section {section}; without --section all are listed"));
    }
    if !options.processes.is_empty() || !options.threads.is_empty() {
        warn("nothing matches the filters; `xparq report threads SOURCE` lists the processes and threads");
    } else if options.range.is_some() {
        warn("nothing lies in the range");
    }
}
