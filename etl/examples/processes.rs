//! Prints a trace's processes: `cargo run -p xparq-etl --example processes -- trace.etl`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use xparq_etl::kernel::process::ProcessRecord;
use xparq_etl::{Error, EtlFile, hooks};

fn print_processes(path: &str) -> Result<(), Error> {
    // A process appears in several records, and Windows reuses pids. The address of the kernel object tells apart two
    // processes with the same pid.
    let mut processes = BTreeMap::new();
    let damage = EtlFile::open(path)?.for_each_record(|_, record| {
        if matches!(record.hook, hooks::PROCESS_START..=hooks::PROCESS_DC_END | hooks::PROCESS_DEFUNCT)
            && let Some(process) = ProcessRecord::parse(record)
        {
            processes.entry((process.pid, process.object)).or_insert(process);
        }
    })?;
    println!("{:>7} {:>7}  name", "pid", "parent");
    for process in processes.values() {
        println!("{:>7} {:>7}  {}", process.pid, process.parent_pid, process.name.as_deref().unwrap_or("?"));
    }
    damage.iter().for_each(|damage| eprintln!("{path}: {damage:?}"));
    Ok(())
}

fn main() -> ExitCode {
    let Some(path) = std::env::args().nth(1) else {
        eprintln!("usage: processes TRACE.etl");
        return ExitCode::from(2);
    };
    if let Err(error) = print_processes(&path) {
        eprintln!("{path}: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
