//! Who and what existed when: the survey's definitions, arranged for look-ups by id and time.

pub mod files;
pub mod images;
mod lifetimes;
pub mod logging;
pub mod paths;
pub mod processes;
pub mod sampling;
pub mod threads;

use self::files::FileNames;
use self::images::Images;
use self::paths::DriveLetters;
use self::processes::Processes;
use self::sampling::Sampling;
use self::threads::Threads;
use crate::survey::Findings;

pub struct Catalog {
    pub cpu_count: usize,
    pub processes: Processes,
    pub threads: Threads,
    pub images: Images,
    pub files: FileNames,
    pub sampling: Sampling,
}

impl Catalog {
    pub fn new(findings: &mut Findings, cpu_count: usize) -> Self {
        findings.definitions.sort();
        let first_sample_ns = findings.edges.first_sample_ns();
        let Findings { definitions, sightings, troubles, .. } = findings;
        let drives = DriveLetters::new(&definitions.system_info);
        let files = FileNames::new(&definitions.file_names, &drives);
        let mut processes = Processes::new(&definitions.processes);
        let threads = Threads::new(&definitions.threads, sightings, cpu_count, &mut processes, troubles);
        let images = Images::new(definitions, &drives, &files.paths, &mut processes);
        let sampling = Sampling::new(&definitions.intervals, sightings, first_sample_ns, troubles);
        Self { cpu_count, processes, threads, images, files, sampling }
    }
}
