//! Finds the time range in which the kernel was logging, and which kernel flags were on.

use crate::findings::Findings;
use crate::findings::definitions::{Definitions, RecordTime};

pub struct Logging {
    pub begin_ns: i64,
    pub end_ns: i64,
    /// The names of the flags, joined by `+`, or `None` if the trace does not state them.
    pub kernel_flags: Option<String>,
}

impl Logging {
    /// The range runs from when the group masks are enabled until they are disabled, and is widened to include
    /// every sample, switch and similar kernel event. Those continue during the final rundown, after the masks are
    /// disabled.
    pub fn new(findings: &Findings) -> Self {
        let mut union = [0; 8];
        let mut is_on = false;
        let (mut on_ns, mut off_ns) = (None, None);
        for (when, record) in &findings.definitions.masks {
            let has_masks = record.masks != [0; 8];
            union = std::array::from_fn(|group| union[group] | record.masks[group]);
            if has_masks && !record.is_end {
                on_ns = on_ns.or((!record.is_in_header).then_some(when.ts_ns));
                (is_on, off_ns) = (true, None);
            } else if has_masks || (is_on && !record.is_end) {
                (is_on, off_ns) = (false, Some(when.ts_ns));
            }
        }
        let Definitions { processes, threads, images, .. } = &findings.definitions;
        let described: Vec<i64> =
            [span(processes), span(threads), span(images)].into_iter().flatten().flatten().collect();
        let (first_active_ns, last_active_ns) = findings.observations.active_ns.unzip();
        let begin_ns = on_ns.into_iter().chain(first_active_ns).chain(described.iter().copied()).min().unwrap_or(0);
        let end_ns =
            off_ns.max(last_active_ns).or(described.iter().copied().max()).or(findings.observations.last_record_ns);
        let on = xparq_schema::kernel_flags().into_iter().filter(|flag| union[flag.group] & flag.bits != 0);
        let flags: Vec<&str> = on.map(|flag| flag.name).collect();
        Self {
            begin_ns,
            end_ns: end_ns.unwrap_or(0).max(begin_ns),
            kernel_flags: (!flags.is_empty()).then(|| flags.join("+")),
        }
    }
}

fn span<T>(records: &[(RecordTime, T)]) -> Option<[i64; 2]> {
    Some([records.first()?.0.ts_ns, records.last()?.0.ts_ns])
}
