//! Compares the time to symbolize 100,000 frames with llvm-symbolizer's, and times a batch of traces of one build.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xparq_simulator::{Format, Image, Machine, Stack, us};

use crate::inputs::create_once;
use crate::measure::{Job, compare};
use crate::{Benchmark, print_header, sibling_program};

const FILES: u64 = 100;
const FUNCTIONS_PER_FILE: u64 = 500;
const FRAMES: u64 = 100_000;
const BATCH: u64 = 50;

/// Builds a DLL and its PDB, in which each function has several lines and an inlined call, and returns their folder.
fn program(work: &Path) -> Result<PathBuf> {
    create_once(work.join("large-program"), |folder| {
        fs::create_dir_all(folder)?;
        let mut link = Job::new(&[&"lld-link", &format!("/out:{}/large.dll", folder.display())]);
        for file in 0..FILES {
            let mut source = format!("namespace part{file} {{\nvolatile int sink;\n");
            source += "__attribute__((always_inline)) inline int mix(int x) {\n sink = x;\n return x * 3 + sink;\n}\n";
            for function in 0..FUNCTIONS_PER_FILE {
                writeln!(
                    source,
                    "int step{function}(int x) {{\n x += {function};\n x = mix(x);\n return x ^ sink;\n}}"
                )?;
            }
            let path = folder.join(format!("{file}.cpp"));
            let object = folder.join(format!("{file}.obj"));
            fs::write(&path, source + "}\n")?;
            let flags = "--target=x86_64-pc-windows-msvc -g -gcodeview -c";
            Job::new(&[&"clang", &path, &"-o", &object]).with_words(flags).run(false)?;
            link = link.with(&object);
        }
        link.with_words("/dll /noentry /nodefaultlib /debug /pdbaltpath:large.pdb").run(false).map(drop)
    })
}

fn image_of(pdb: &Path) -> Result<Image> {
    let summary = String::from_utf8(Job::new(&[&"llvm-pdbutil", &"dump", &"--summary", &pdb]).run(true)?.output)?;
    let guid = summary.lines().find_map(|line| line.trim().strip_prefix("GUID:")).context("the PDB has no GUID")?;
    let guid = u128::from_str_radix(&guid.replace(['{', '}', '-', ' '], ""), 16)?;
    Ok(Image { size: 1 << 26, pdb: Some((guid, 1)), ..Image::user("large.dll", 0x1000_0000) })
}

fn trace_of(image: &Image, rvas: impl Iterator<Item = u64>) -> Vec<u8> {
    let mut machine = Machine::new(Format { buffer_size: 1 << 16, keeps_truth: false, ..Format::default() });
    let app = machine.process(100, "app.exe");
    machine.image(app, image);
    let thread = machine.thread(app, 104);
    machine.run(0, thread);
    rvas.for_each(|rva| machine.call(thread, &Stack::of(&[image.at(rva)])).after(us(100)).sample(0));
    machine.finish().0
}

impl Benchmark {
    pub fn symbols(&self) -> Result<()> {
        let program = program(&self.work)?;
        let pdb = program.join("large.pdb");
        let scratch = self.work.join("symbols");
        let image = image_of(&pdb)?;
        let batch = scratch.join("batch");
        let home = scratch.join("home");
        // Each function has at least 64 bytes, so these addresses all lie inside the DLL's code.
        let rvas = || (0..FRAMES).map(|number| 0x1000 + number * 7919 % FRAMES * 31);
        fs::create_dir_all(&batch)?;
        fs::write(scratch.join("all.etl"), trace_of(&image, rvas()))?;
        fs::write(scratch.join("rvas"), rvas().map(|rva| format!("{rva:#x}\n")).collect::<String>())?;
        for number in 0..BATCH {
            fs::write(batch.join(format!("{number}.etl")), trace_of(&image, rvas().skip(number as usize).step_by(20)))?;
        }
        let ours = |input: &Path| -> Result<Job> {
            let words = format!("ingest --threads {}", self.threads);
            let xparq = Job::new(&[&"env", &format!("XDG_CACHE_HOME={}", home.display()), &sibling_program("xparq")?]);
            let job = xparq.with_words(&words).with(input).with("--symbols").with(&program).with("--lake");
            Ok(job.with(home.join("lake")).starting_without(&home))
        };
        let script = r#"llvm-symbolizer --relative-address --obj="$0/large.dll" < "$1/rvas""#;
        let theirs = Job::new(&[&"sh", &"-c", &script, &program, &scratch]);
        let [theirs, all] = compare([&theirs, &ours(&scratch.join("all.etl"))?], self.runs.into())?;
        let named = self.count_in(&home.join("lake"), "count(function) FROM frames")?;
        let batch = ours(&batch)?.run(false)?;
        let parsed = batch.messages.lines().find_map(|line| line.strip_prefix("symbols: parsed ")?.split(' ').next());
        print_header(
            "PDB MB | Frames | With a name | Ingest s | / llvm-symbolizer | Peak MiB | 50 traces s | PDBs parsed for them",
        );
        println!(
            "| {:.0} | {FRAMES} | {named} | {:.2} | {:.2} | {:.0} | {:.2} | {} |",
            pdb.metadata()?.len() as f64 / 1e6,
            all.seconds,
            all.seconds / theirs.seconds,
            all.peak_mib,
            batch.seconds,
            parsed.context("no PDB was parsed")?
        );
        Ok(())
    }
}
