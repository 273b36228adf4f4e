//! A recording: the .etl files that make up one trace, with their times aligned.

use xparq_etl::LogfileHeader;

use crate::diagnostics::{DiagnosticCounts, DiagnosticKind};
use crate::error::{IngestCause, Result};
use crate::input::TraceFile;

/// The reported boot time shifts when the wall clock is set, so files from one boot can disagree by this much.
const MAX_BOOT_TIME_DRIFT_100NS: u64 = 60 * 10_000_000;

pub struct Recording {
    /// The files, sorted by start time. The first one's start is time zero.
    pub files: Vec<TraceFile>,
}

impl Recording {
    /// Sorts the files and aligns their clocks. Fails if they cannot be from one recording. `files` must not be
    /// empty.
    pub fn new(mut files: Vec<TraceFile>) -> Result<Self> {
        // Sort by content, not by name or argument order, so that the same files always give the same rows.
        files.sort_by_key(|file| (file.etl.header.start_time, file.etl.header.start_ticks, file.etl.size()));
        if let Some((first, others)) = files.split_first_mut() {
            for file in others {
                align(file, first)?;
            }
        }
        Ok(Self { files })
    }

    pub fn header(&self) -> &LogfileHeader {
        &self.files[0].etl.header
    }

    /// Returns when the last logger stopped, by the files' headers, or `None` if none was stopped.
    pub fn end_ns(&self) -> Option<i64> {
        let closed = self.files.iter().map(|file| &file.etl.header).filter(|header| header.was_closed());
        let length_100ns = closed.map(|header| header.end_time.saturating_sub(self.header().start_time)).max()?;
        Some(length_100ns.clamp(0, 1 << 53) * 100)
    }

    pub fn size(&self) -> u64 {
        self.files.iter().map(|file| file.etl.size()).sum()
    }

    pub fn sum(&self, field: impl Fn(&LogfileHeader) -> u32) -> u64 {
        self.files.iter().map(|file| u64::from(field(&file.etl.header))).sum()
    }

    /// Returns the problems that are known before any buffer is read, such as the headers' counts of lost events.
    pub fn diagnostics(&self) -> DiagnosticCounts {
        let mut diagnostics = DiagnosticCounts::default();
        diagnostics.add(DiagnosticKind::EventsLost, self.sum(|header| header.events_lost));
        diagnostics.add(DiagnosticKind::BuffersLost, self.sum(|header| header.buffers_lost));
        diagnostics.add(DiagnosticKind::NeverClosed, self.sum(|header| u32::from(!header.was_closed())));
        diagnostics
            .add(DiagnosticKind::DamagedArchive, self.files.iter().filter(|file| file.is_salvaged).count() as u64);
        let boots = || self.files.iter().map(|file| file.etl.header.boot_time).filter(|&time| time != 0);
        let apart = boots().min().zip(boots().max()).map_or(0, |(first, last)| last.abs_diff(first));
        if let apart_s @ 1.. = (apart / 10_000_000) as i64 {
            diagnostics.add_measure(DiagnosticKind::BootsDiffer, apart_s);
        }
        diagnostics
    }
}

/// Adjusts `file`'s clock so that its times count from the start of `first`.
fn align(file: &mut TraceFile, first: &TraceFile) -> Result<()> {
    let (ours, theirs) = (&file.etl.header, &first.etl.header);
    let refuse = |reason| Err(file.error(IngestCause::Unmergeable { other: first.label.clone(), reason }));
    let both_know_their_boot = ours.boot_time != 0 && theirs.boot_time != 0;
    if ours.os_build != theirs.os_build {
        return refuse("they come from different Windows builds");
    } else if both_know_their_boot && ours.boot_time.abs_diff(theirs.boot_time) > MAX_BOOT_TIME_DRIFT_100NS {
        return refuse("they come from different machines or boots");
    }
    if ours.clock_type == theirs.clock_type && file.etl.clock.rate.hz() == first.etl.clock.rate.hz() {
        file.etl.clock.zero_ticks = first.etl.clock.zero_ticks;
        return Ok(());
    }
    match i64::try_from(ours.start_time.abs_diff(theirs.start_time)) {
        Ok(later_100ns @ ..0x10_0000_0000_0000) => file.etl.clock.zero_ns = later_100ns * 100,
        _ => return refuse("they started years apart"),
    }
    Ok(())
}
