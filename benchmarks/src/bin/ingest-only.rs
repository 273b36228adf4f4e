//! Ingests one file and prints two times for each phase: its whole length, and the part that ran on only one thread. It
//! does not link DataFusion, so it builds in seconds; use it to profile ingest.

use anyhow::{Context, Result};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [trace, lake, threads] =
        <&[String; 3]>::try_from(&arguments[..]).context("usage: ingest-only TRACE LAKE THREADS")?;
    let mut options = xparq_ingest::Options::default();
    options.force = true;
    options.threads = Some(threads.parse()?);
    for result in xparq_ingest::ingest(&[trace.into()], lake.as_ref(), &options, &()) {
        for phase in result?.phases {
            println!("{:.4} {:.4} {}", phase.elapsed.as_secs_f64(), phase.serial.as_secs_f64(), phase.name);
        }
    }
    Ok(())
}
