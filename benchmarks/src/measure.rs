//! Times whole commands.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

/// A command line, and a folder to remove before each run.
#[derive(Clone)]
pub struct Job {
    words: Vec<PathBuf>,
    fresh_folder: Option<PathBuf>,
}

#[derive(Clone, Default)]
pub struct Measured {
    pub seconds: f64,
    pub peak_mib: f64,
    pub cpu_seconds: f64,
    pub output: Vec<u8>,
    pub messages: String,
}

impl Job {
    pub fn new(words: &[&dyn AsRef<OsStr>]) -> Self {
        Self { words: words.iter().map(PathBuf::from).collect(), fresh_folder: None }
    }

    pub fn with(mut self, word: impl AsRef<OsStr>) -> Self {
        self.words.push(word.as_ref().into());
        self
    }

    pub fn with_words(mut self, words: &str) -> Self {
        self.words.extend(words.split_whitespace().map(PathBuf::from));
        self
    }

    pub fn starting_without(self, folder: &Path) -> Self {
        Self { fresh_folder: Some(folder.to_owned()), ..self }
    }

    /// Runs the command and returns the size of its output, which is not kept.
    pub fn output_size(&self) -> Result<u64> {
        let mut child = Command::new(&self.words[0]).args(&self.words[1..]).stdout(Stdio::piped()).spawn()?;
        let size = io::copy(child.stdout.as_mut().context("no output")?, &mut io::sink())?;
        ensure!(child.wait()?.success(), "{:?} failed", self.words);
        Ok(size)
    }

    pub fn run(&self, keeps_output: bool) -> Result<Measured> {
        if let Some(folder) = self.fresh_folder.as_ref().filter(|folder| folder.exists()) {
            fs::remove_dir_all(folder)?;
        }
        let mut command = Command::new("time");
        command.args(["-f", "%M %U %S"]).args(&self.words);
        for name in ["_NT_SYMBOL_PATH", "_NT_ALT_SYMBOL_PATH", "_NT_SYMCACHE_PATH"] {
            command.env_remove(name);
        }
        let start = Instant::now();
        let done =
            command.stdout(if keeps_output { Stdio::piped() } else { Stdio::null() }).output().context("GNU time")?;
        let seconds = start.elapsed().as_secs_f64();
        let errors = String::from_utf8_lossy(&done.stderr);
        ensure!(done.status.success(), "{:?} failed: {errors}", self.words);
        let used: Vec<f64> =
            errors.lines().last().unwrap_or_default().split(' ').map(str::parse).collect::<Result<_, _>>()?;
        let peak_mib = used[0] / 1024.0;
        let cpu_seconds = used[1] + used[2];
        Ok(Measured { seconds, peak_mib, cpu_seconds, output: done.stdout, messages: errors.into_owned() })
    }
}

/// Returns each job's median time and highest peak memory. The jobs take turns, so that other load on the machine
/// affects them all alike.
pub fn compare<const N: usize>(jobs: [&Job; N], runs: usize) -> Result<[Measured; N]> {
    let mut all: [Vec<Measured>; N] = std::array::from_fn(|_| Vec::new());
    for _ in 0..runs {
        for (job, measured) in jobs.iter().zip(&mut all) {
            measured.push(job.run(false)?);
        }
    }
    Ok(all.map(|mut measured| {
        measured.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        Measured { peak_mib: measured.iter().map(|run| run.peak_mib).fold(0.0, f64::max), ..measured[runs / 2].clone() }
    }))
}

/// Reads a file into the page cache and flushes dirty pages, so that neither disturbs a measurement.
pub fn warm(path: &Path) -> Result<()> {
    let mut file = fs::File::open(path)?;
    let mut block = vec![0; 1 << 20];
    while file.read(&mut block)? > 0 {}
    ensure!(Command::new("sync").status()?.success(), "sync failed");
    Ok(())
}

pub fn folder_size(folder: &Path) -> Result<u64> {
    let mut size = 0;
    for entry in WalkDir::new(folder) {
        let metadata = entry?.metadata()?;
        size += if metadata.is_file() { metadata.len() } else { 0 };
    }
    Ok(size)
}
