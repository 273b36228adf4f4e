use clap::Args;
use xparq_engine::{describe_schema, list_functions, view_columns};

use crate::exit::print_message;
use crate::output::{OutputOptions, TableStyle};

/// List the tables and views, or describe one table, view or SQL function
#[derive(Args)]
#[command(after_help = "Example:\n  xparq schema cswitch")]
pub struct SchemaArguments {
    table: Option<String>,
    /// List the functions that xparq adds to SQL
    #[arg(long, conflicts_with = "table")]
    functions: bool,
    #[command(flatten)]
    output: OutputOptions,
}

pub fn describe(name: Option<&str>, output: &OutputOptions) -> anyhow::Result<()> {
    output.write(describe_schema(name)?, &TableStyle::default())?;
    if let Some(columns) = name.map(view_columns).transpose()?.flatten() {
        print_message("columns", columns.join(", "));
    }
    Ok(())
}

pub fn run(SchemaArguments { table, functions, output }: &SchemaArguments) -> anyhow::Result<()> {
    if *functions {
        output.write(list_functions()?, &TableStyle::default())
    } else {
        describe(table.as_deref(), output)
    }
}
