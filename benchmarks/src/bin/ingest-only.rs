//! Ingests one file and prints each phase's seconds: in all, and on one thread only.
//! It does not link DataFusion, so it builds in seconds; profile ingest with it.

use anyhow::{Context, Result};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [trace, lake, threads] =
        <&[String; 3]>::try_from(&arguments[..]).context("usage: ingest-only TRACE LAKE THREADS")?;
    let mut options = xparq_ingest::Options::default();
    (options.force, options.threads) = (true, Some(threads.parse()?));
    for result in xparq_ingest::ingest(&[trace.into()], lake.as_ref(), &options, &()) {
        for phase in result?.phases {
            println!("{:.4} {:.4} {}", phase.elapsed.as_secs_f64(), phase.serial.as_secs_f64(), phase.name);
        }
    }
    Ok(())
}
