mod own_options;

use std::path::PathBuf;

use anyhow::bail;
use clap::Args;
use xparq_engine::{Lake, Report, ReportOptions, printable};

use self::own_options::OwnOptions;
use crate::arguments::Filters;
use crate::exit::{UsageError, note, print_warnings};
use crate::output::{OutputOptions, TableStyle, table_text};
use crate::source::SourceOptions;

/// Without a limit, a table shows this many rows of each trace.
const MAX_TABLE_ROWS: usize = 40;
const MAX_TABLE_ROWS_WITH_STACKS: usize = 10;
const MAX_TABLE_ROWS_OF_TREE: usize = 150;
const MAX_LEADING_ROWS: usize = 5;

/// Run a report. Without SOURCE, describe the report; without NAME, list all reports
#[derive(Args)]
#[command(after_help = "Example:\n  xparq report weight lake --by process,module --range 1.5s 4s")]
pub struct ReportArguments {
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
    /// Print the report's SQL instead of running it; `xparq sql` can run it unchanged
    #[arg(long)]
    show_sql: bool,
    /// Show the rows as a tree, if the report has such a form
    #[arg(long)]
    tree: bool,
    #[command(flatten)]
    own: OwnOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    options: SourceOptions,
}

impl ReportArguments {
    fn report_options(&self) -> Result<ReportOptions, UsageError> {
        let mut options = self.filters.options()?;
        options.by = self.by.iter().map(|name| name.trim().to_owned()).collect();
        options.limit = self.limit.map(|limit| limit as usize);
        options.parameters = self.own.0.clone();
        Ok(options)
    }
}

pub fn run(arguments: &ReportArguments) -> anyhow::Result<()> {
    let ReportArguments { output, .. } = arguments;
    let Some(name) = &arguments.name else {
        return output.write(xparq_engine::list_reports()?, &TableStyle::default());
    };
    let mut report = Report::named(name)?;
    if arguments.tree {
        let Some(tree_form) = report.tree_form() else {
            bail!(UsageError(format!("report {name} does not take --tree")))
        };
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
        print_warnings(&warnings);
        return output.write_text(|out| Ok(writeln!(out, "{sql}")?));
    }
    show(&lake, &report, options, output)
}

pub fn show(lake: &Lake, report: &Report, mut options: ReportOptions, output: &OutputOptions) -> anyhow::Result<()> {
    let lake = lake.memoizing();
    let mut style = TableStyle::default();
    if output.is_table() {
        if options.by.is_empty() {
            style.lead = leading_groups(&lake, report, &options)?;
        }
        if options.limit.is_none() {
            style.max_rows = Some(table_rows(report, &options));
            // Asking for one extra row reveals whether the table leaves any out.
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
        None if report.is_tree() => MAX_TABLE_ROWS_OF_TREE,
        None if report.has_stacks(options) => MAX_TABLE_ROWS_WITH_STACKS,
        None => MAX_TABLE_ROWS,
    }
}

/// Returns the table of the heaviest groups, which some reports show before their individual rows. For other reports it
/// returns an empty string.
fn leading_groups(lake: &Lake, report: &Report, options: &ReportOptions) -> anyhow::Result<String> {
    let mut options = options.clone();
    options.by = report.leading_groups();
    options.limit = Some(MAX_LEADING_ROWS);
    if options.by.is_empty() {
        return Ok(String::new());
    }
    let table = table_text(lake.report(report, &options)?)?;
    Ok(format!(
        "The {MAX_LEADING_ROWS} heaviest groups, as with --by {}:\n\n{table}\nIn time order:\n\n",
        options.by.join(",")
    ))
}
