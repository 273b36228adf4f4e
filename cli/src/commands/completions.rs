use clap::{Args, Command};
use clap_complete::Shell;

use crate::output::write_to;

/// Print a shell's completions for xparq
#[derive(Args)]
#[command(after_help = "Example:\n  xparq completions bash > xparq.bash")]
pub struct Arguments {
    shell: Shell,
}

pub fn run(arguments: &Arguments, mut command: Command) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "xparq", &mut script);
    write_to(None, |out| Ok(out.write_all(&script)?))
}
