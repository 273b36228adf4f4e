use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::Args;
use xparq_engine::{IngestOptions, Report, ReportOptions};

use super::report;
use crate::exit::{AlreadyReported, note};
use crate::output::OutputOptions;
use crate::progress::Progress;
use crate::source::SourceOptions;

/// Write the built-in simulated traces and their lake, and show a first report
#[derive(Args)]
#[command(after_help = "Example:\n  xparq demo xparq-demo")]
pub struct DemoArguments {
    /// The folder for the traces, their PDBs and the lake; it is created if it does not exist
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

macro_rules! built_in {
    ($($path:literal),* $(,)?) => {
        [$(($path, include_bytes!(concat!("../../demo/", $path)) as &[u8])),*]
    };
}

const FILES: [(&str, &[u8]); 8] = built_in![
    "stuck-ui.etl",
    "primes-slow.etl",
    "primes-fast.etl",
    "symbols/ntoskrnl.pdb",
    "symbols/ntdll.pdb",
    "symbols/ucrtbase.pdb",
    "symbols/stuckui.pdb",
    "symbols/primes.pdb",
];

const TRACES: [(&str, &[(&str, &str)]); 3] = [
    ("stuck-ui.etl", &[("demo", "stuck-ui")]),
    ("primes-slow.etl", &[("demo", "primes"), ("build", "slow")]),
    ("primes-fast.etl", &[("demo", "primes"), ("build", "fast")]),
];

pub fn run(DemoArguments { folder }: &DemoArguments) -> anyhow::Result<()> {
    write_files(folder)?;
    let lake = folder.join("lake");
    for (file, tags) in TRACES {
        let mut options = IngestOptions::default();
        options.symbols = Some(folder.join("symbols").to_string_lossy().into_owned());
        options.tags = tags
            .iter()
            .chain(&[("simulated", "true")])
            .map(|&(key, value)| (key.to_owned(), value.to_owned()))
            .collect();
        if xparq_engine::ingest(&[folder.join(file)], &lake, &options, &Progress::announcing())
            .iter()
            .any(Result::is_err)
        {
            bail!(AlreadyReported::FAILURE);
        }
    }

    note("these traces are simulated. In stuck-ui.etl a window freezes for 5 s; here is why:");
    let command = format!("xparq report waits {} --trace stuck-ui --process stuckui.exe --limit 2", lake.display());
    note(&command);
    let mut source = SourceOptions::default();
    source.traces.traces = vec!["stuck-ui".to_owned()];
    let mut options = ReportOptions::default();
    options.processes = vec!["stuckui.exe".to_owned()];
    options.limit = Some(2);
    report::show(&source.open(&lake)?, &Report::named("waits")?, options, &OutputOptions::default())?;
    note(format_args!(
        "next, try: xparq report weight {} --tag demo=primes --process primes.exe --by function",
        lake.display()
    ));
    Ok(())
}

/// Writes the demo's files. It fails first if a different file has one of their names, so that it never overwrites a
/// user's file.
fn write_files(folder: &Path) -> anyhow::Result<()> {
    if let Some((name, _)) =
        FILES.iter().find(|(name, bytes)| fs::read(folder.join(name)).is_ok_and(|found| found != *bytes))
    {
        bail!("{}: exists and is not this demo's; choose another folder", folder.join(name).display());
    }
    fs::create_dir_all(folder.join("symbols")).with_context(|| folder.display().to_string())?;
    FILES.iter().try_for_each(|(name, bytes)| {
        fs::write(folder.join(name), bytes).with_context(|| folder.join(name).display().to_string())
    })
}
