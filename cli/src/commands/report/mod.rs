mod own_options;

use std::path::PathBuf;

use anyhow::bail;
use clap::Args;
use xparq_engine::{Lake, Report, ReportOptions, printable};

use self::own_options::OwnOptions;
use crate::arguments::Filters;
use crate::exit::{Usage, note, tell};
use crate::output::{Output, TableStyle, table_text};
use crate::source::SourceOptions;

/// Without a limit, a table shows this many rows of each trace.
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
    /// Show the rows as a tree, if the report has such a form
    #[arg(long)]
    tree: bool,
    #[command(flatten)]
    own: OwnOptions,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    options: SourceOptions,
}

impl Arguments {
    fn report_options(&self) -> Result<ReportOptions, Usage> {
        let mut options = self.filters.options()?;
        options.by = self.by.iter().map(|name| name.trim().to_owned()).collect();
        options.limit = self.limit.map(|limit| limit as usize);
        options.parameters = self.own.0.clone();
        Ok(options)
    }
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { output, .. } = arguments;
    let Some(name) = &arguments.name else {
        return output.write(xparq_engine::list_reports()?, &TableStyle::default());
    };
    let mut report = Report::named(name)?;
    if arguments.tree {
        let Some(tree_form) = report.tree_form() else { bail!(Usage(format!("report {name} does not take --tree"))) };
        report = tree_form;
    }
    let Some(path) = &arguments.source else {
        note(format_args!("to run it: xparq report {name} SOURCE"));
        return output.write_text(|out| Ok(out.write_all(report.manual().as_bytes())?));
    };
    let options = arguments.report_options()?;
    report.check(&options)?;
    let lake = arguments.options.open(path)?;
    if arguments.show_sql {
        let (sql, warnings) = lake.report_sql(&report, &options)?;
        tell(&warnings);
        return output.write_text(|out| Ok(writeln!(out, "{sql}")?));
    }
    show(&lake, &report, options, output)
}

pub fn show(lake: &Lake, report: &Report, mut options: ReportOptions, output: &Output) -> anyhow::Result<()> {
    let lake = lake.memoizing();
    let mut style = TableStyle::default();
    if output.is_table() {
        if options.by.is_empty() {
            style.lead = leading_groups(&lake, report, &options)?;
        }
        if options.limit.is_none() {
            style.max_rows = Some(table_rows(report, &options));
            // One more row shows whether any are left out.
            options.limit = style.max_rows.map(|max_rows| max_rows + 1);
        }
    }
    let rows = lake.report(report, &options)?;
    let subjects: String = rows.presentation().subjects.iter().map(|subject| printable(subject) + "\n\n").collect();
    style.lead.insert_str(0, &subjects);
    output.write(rows, &style)
}

fn table_rows(report: &Report, options: &ReportOptions) -> usize {
    match report.table_rows() {
        Some(rows) => rows,
        None if report.is_tree() => TABLE_ROWS_OF_TREE,
        None if report.has_stacks(options) => TABLE_ROWS_WITH_STACKS,
        None => TABLE_ROWS,
    }
}

/// The table of the heaviest groups that some reports show before their single rows. For the others it is empty.
fn leading_groups(lake: &Lake, report: &Report, options: &ReportOptions) -> anyhow::Result<String> {
    let mut options = options.clone();
    options.by = report.leading_groups();
    options.limit = Some(LEADING_ROWS);
    if options.by.is_empty() {
        return Ok(String::new());
    }
    let table = table_text(lake.report(report, &options)?)?;
    Ok(format!(
        "The {LEADING_ROWS} heaviest groups, as with --by {}:\n\n{table}\nIn time order:\n\n",
        options.by.join(",")
    ))
}
