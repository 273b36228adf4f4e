//! The events that reports need, and how to record them.

use super::Report;
use crate::Trace;
use crate::error::{Error, Result};

pub(super) struct Need {
    name: &'static str,
    pub description: &'static str,
    provider: &'static str,
    hooks: &'static [i64],
    /// With one of these on, having no such events means that none happened.
    enabling: &'static [&'static str],
    pub flags: &'static str,
    wpr_profile: &'static str,
}

const NEEDS: &[Need] = &[
    Need {
        name: "samples",
        description: "CPU samples",
        provider: "PerfInfo",
        hooks: &[0x0F2E],
        enabling: &[],
        flags: "PROC_THREAD+LOADER+PROFILE -stackwalk Profile",
        wpr_profile: "CPU",
    },
    Need {
        name: "switches",
        description: "context switches",
        provider: "Thread",
        hooks: &[0x0524, 0x0525],
        enabling: &[],
        flags: "PROC_THREAD+LOADER+CSWITCH+DISPATCHER -stackwalk CSwitch+ReadyThread",
        wpr_profile: "CPU",
    },
    Need {
        name: "wake-ups",
        description: "wake-ups (ReadyThread events)",
        provider: "Thread",
        hooks: &[0x0532],
        enabling: &[],
        flags: "PROC_THREAD+LOADER+CSWITCH+DISPATCHER -stackwalk CSwitch+ReadyThread",
        wpr_profile: "CPU",
    },
    Need {
        name: "interrupts",
        description: "DPCs or ISRs",
        provider: "PerfInfo",
        hooks: &[0x0F32, 0x0F42, 0x0F43, 0x0F44, 0x0F45],
        enabling: &["DPC", "INTERRUPT"],
        flags: "PROC_THREAD+LOADER+DPC+INTERRUPT",
        wpr_profile: "GeneralProfile",
    },
    Need {
        name: "disk",
        description: "disk I/Os",
        provider: "DiskIo",
        hooks: &[0x010A, 0x010B, 0x010E],
        enabling: &["DISK_IO"],
        flags: "PROC_THREAD+LOADER+DISK_IO+DISK_IO_INIT+FILENAME",
        wpr_profile: "DiskIO",
    },
    Need {
        name: "faults",
        description: "hard faults",
        provider: "PageFault",
        hooks: &[0x0220],
        enabling: &["HARD_FAULTS"],
        flags: "PROC_THREAD+LOADER+HARD_FAULTS+FILENAME",
        wpr_profile: "GeneralProfile",
    },
    Need {
        name: "processes",
        description: "process records",
        provider: "Process",
        hooks: &[0x0301, 0x0302, 0x0303, 0x0304, 0x0327],
        enabling: &[],
        flags: "PROC_THREAD",
        wpr_profile: "GeneralProfile",
    },
    Need {
        name: "threads",
        description: "thread records",
        provider: "Thread",
        hooks: &[0x0501, 0x0502, 0x0503, 0x0504, 0x0548],
        enabling: &[],
        flags: "PROC_THREAD",
        wpr_profile: "GeneralProfile",
    },
    Need {
        name: "images",
        description: "image records",
        provider: "Image",
        hooks: &[0x030A, 0x1402, 0x1403, 0x1404, 0x140A],
        enabling: &[],
        flags: "PROC_THREAD+LOADER",
        wpr_profile: "GeneralProfile",
    },
    Need {
        name: "marks",
        description: "marks",
        provider: "PerfInfo",
        hooks: &[0x0F22],
        enabling: &[],
        flags: "PROC_THREAD`, then `xperf -m LABEL",
        wpr_profile: "GeneralProfile`, then `wpr -marker LABEL",
    },
    Need {
        name: "configuration",
        description: "configuration records",
        provider: "SystemConfig",
        hooks: &[0x0B0A, 0x0B0B, 0x0B0C, 0x0B0F, 0x0B23],
        enabling: &[],
        flags: "PROC_THREAD`, then `xperf -d FILE",
        wpr_profile: "GeneralProfile",
    },
];

impl Report {
    pub(super) fn need(&self) -> Option<&'static Need> {
        Need::named(self.directives("needs").next()?)
    }
}

impl Need {
    /// What fills a table.
    pub fn of_table(table: &str) -> Option<&'static Self> {
        let names = [
            ("cswitch", "switches"),
            ("readythread", "wake-ups"),
            ("dpcisr", "interrupts"),
            ("diskio", "disk"),
            ("hardfaults", "faults"),
        ];
        Self::named(names.iter().find(|pair| pair.0 == table).map_or(table, |pair| pair.1))
    }

    fn named(name: &str) -> Option<&'static Self> {
        NEEDS.iter().find(|need| need.name == name)
    }

    /// The traces that can answer. It is an error if none can.
    pub fn filter<'a>(&self, traces: &'a [Trace], warnings: &mut Vec<String>) -> Result<Vec<&'a Trace>> {
        let (mut able, mut unable, mut quiet) = (Vec::new(), Vec::new(), Vec::new());
        for trace in traces {
            if trace.has_events(self.provider, self.hooks)? {
                able.push(trace);
            } else if trace.kernel_flags.iter().any(|flag| self.enabling.contains(&flag.as_str())) {
                able.push(trace);
                quiet.push(trace);
            } else {
                unable.push(trace);
            }
        }
        let Self { description, flags, wpr_profile, .. } = self;
        if !quiet.is_empty() {
            warnings.push(format!("no {description} happened in {}, though they were being recorded", names(&quiet)));
        }
        let lack = format!(
            "no {description} in {}; record them with `xperf -on {flags}` or `wpr -start {wpr_profile}`",
            names(&unable)
        );
        if able.is_empty() {
            return Err(Error::new(lack));
        }
        warnings.extend((!unable.is_empty()).then(|| format!("left out: {lack}")));
        Ok(able)
    }
}

pub(super) fn names(traces: &[&Trace]) -> String {
    let first: Vec<&str> = traces.iter().take(3).map(|trace| trace.name.as_str()).collect();
    match traces.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
