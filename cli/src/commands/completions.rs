use clap::{Args, Command};
use clap_complete::Shell;
use xparq_engine::{Report, table_names};

use crate::output::write_to;

/// Print a shell's completions for xparq
#[derive(Args)]
#[command(after_help = "Example:\n  xparq completions bash > xparq.bash")]
pub struct CompletionsArguments {
    shell: Shell,
}

pub fn run(arguments: &CompletionsArguments, command: Command) -> anyhow::Result<()> {
    let offer = |argument: &'static str, names: Vec<&'static str>| {
        move |command: Command| command.mut_arg(argument, |argument| argument.value_parser(names))
    };

    let mut command = command
        .mut_subcommand("report", offer("name", Report::all().map(|report| report.name()).collect()))
        .mut_subcommand("schema", offer("table", table_names()));
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "xparq", &mut script);
    write_to(None, |out| Ok(out.write_all(&script)?))
}
