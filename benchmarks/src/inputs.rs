//! The traces to measure on. They are made once and kept in the work folder.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xparq_simulator::random::{RandomMachine, Workload};
use xparq_simulator::{Event, Fields, Format, Machine, Property, ms, us};

pub const GB: u64 = 1_000_000_000;

/// Creates `path` unless it exists. `make` writes to a temporary name, so that an interrupted run leaves no incomplete
/// input.
pub fn create_once(path: PathBuf, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    if !path.exists() {
        eprintln!("making {}", path.display());
        let partial = path.with_extension("partial");
        make(&partial)?;
        fs::rename(partial, &path)?;
    }
    Ok(path)
}

/// Returns a trace of 16 CPUs and 400 threads that switch and wake each other, with 250,000 stacks 20 to 40 deep. The
/// compressed trace holds the same events.
pub fn simulated(work: &Path, gigabytes: u64, compressed: bool) -> Result<PathBuf> {
    create_once(
        work.join(format!("simulated-{gigabytes}gb{}.etl", if compressed { "-compressed" } else { "" })),
        |path| {
            let format = Format {
                cpus: 16,
                buffer_size: 1 << 16,
                compressed,
                sample_interval_ns: Some(ms(1)),
                keeps_truth: false,
                ..Format::default()
            };
            let workload = Workload {
                seed: 1,
                processes: 25,
                threads_per_process: 16,
                stacks_per_process: 10_000,
                stack_depth: 20..=40,
                call_sites: 2000,
                other_steps_pct: 0,
                is_untidy: false,
            };
            let mut random =
                RandomMachine::new(Machine::writing_to(format, BufWriter::new(File::create(path)?)), &workload);
            while random.machine.bytes_logged() < gigabytes * GB {
                random.step();
            }
            random.settle().stop();
            Ok(())
        },
    )
}

/// Returns a trace of requests on 8 CPUs. Each is a TraceLogging start and stop, around three events with an embedded
/// schema.
pub fn provider_events(work: &Path) -> Result<PathBuf> {
    create_once(work.join("provider-events-1gb.etl"), |path| {
        let format = Format { cpus: 8, buffer_size: 1 << 16, keeps_truth: false, ..Format::default() };
        let mut machine = Machine::writing_to(format, BufWriter::new(File::create(path)?));
        let mut random = fastrand::Rng::with_seed(1);
        let fields = || Fields::new(true);
        let app = machine.process(100, "app.exe");
        let threads: Vec<_> = (0..8).map(|number| machine.thread(app, 104 + 4 * number)).collect();
        (0..).zip(&threads).for_each(|(cpu, &thread)| machine.run(cpu, thread));
        let schema = fields().narrow_text("Url").u8(1).narrow_text("Status").u8(8);
        let request = Event::tracelogging("Shop", "Request", schema);
        let read = Event::of(0x5407, 7);
        let properties = [("Table", 1), ("Rows", 8), ("Handle", 16), ("Offset", 10), ("Cached", 13)];
        machine.embed_schema(&read, ["Store", "Read", ""], &properties.map(|(name, kind)| Property::of(name, kind)), 5);
        while machine.bytes_logged() < GB {
            let thread = threads[random.usize(..8)];
            let activity = random.u128(..);
            let url = fields().wide_text(&format!("/shop/items/{}", random.u32(..50_000)));
            let end = |opcode| Event { activity, opcode, ..request.clone() };
            machine.after(us(random.i64(1..20))).event(thread, &end(1), url.clone().u32(0));
            for _ in 0..3 {
                let values = fields().wide_text(&format!("table{}", random.u8(..40))).u32(random.u32(..1000));
                let values = values.pointer(0x7FF0_0000 + 64 * random.u64(..500)).u64(random.u64(..1 << 20) << 12);
                machine.after(us(random.i64(1..20))).event(thread, &read, values.u32(random.u32(..2)));
            }
            machine.after(us(random.i64(1..20))).event(thread, &end(2), url.u32(200));
        }
        machine.stop();
        Ok(())
    })
}

/// Returns the real traces that have kernel events, unzipping them if necessary.
pub fn real(work: &Path, folder: &Path) -> Result<Vec<PathBuf>> {
    let unzip = |name: &str| {
        create_once(work.join(name), |path| {
            let archive = folder.join(format!("{name}.zip"));
            let mut archive =
                zip::ZipArchive::new(File::open(&archive).with_context(|| archive.display().to_string())?)?;
            std::io::copy(&mut archive.by_index(0)?, &mut File::create(path)?)?;
            Ok(())
        })
    };
    let zipped = ["slow-ppt.etl", "net.4.5.x86.etl", "net.4.5.2.x64.etl"].map(unzip);
    zipped.into_iter().chain(["etw.etl", "ShutdownPerfDiagLogger.etl"].map(|name| Ok(folder.join(name)))).collect()
}

/// Returns a trace with 48 copies of the events of `trace`, made by a tool that is run as `TOOL IN OUT COPIES`.
pub fn stretched(work: &Path, trace: &Path, tool: &Path) -> Result<PathBuf> {
    create_once(work.join("real-payloads-1gb.etl"), |path| {
        ensure!(Command::new(tool).arg(trace).arg(path).arg("48").status()?.success(), "{} failed", tool.display());
        Ok(())
    })
}
