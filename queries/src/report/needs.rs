//! The events that reports need, and how to record them.

use std::collections::BTreeMap;

use super::Report;
use crate::error::{Error, Result};
use crate::sql_text::quote;
use crate::trace::RecordKind;
use crate::{Trace, trace};

#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Events,
    NoneHappened,
    NotRecorded,
    /// Their flag was on, and a running machine always has some.
    Missing,
    NotIngested(&'static str),
}

impl Presence {
    fn can_answer(self) -> bool {
        matches!(self, Self::Events | Self::NoneHappened)
    }
}

pub(super) struct Need {
    name: &'static str,
    pub description: &'static str,
    table: &'static str,
    providers: &'static [&'static str],
    /// Ranges of hook ids, with both ends.
    hooks: &'static [(i64, i64)],
    /// The kernel flags, of which any one records them.
    enabling: &'static [&'static str],
    /// With such a flag on, having no such events means that none happened. Otherwise they have gone missing.
    can_be_quiet: bool,
    pub flags: &'static str,
    wpr_profile: &'static str,
}

const NEEDS: &[Need] = &[
    Need {
        name: "samples",
        table: "samples",
        description: "CPU samples",
        providers: &["PerfInfo"],
        hooks: &[(0x0F2E, 0x0F2E)],
        enabling: &["PROFILE"],
        can_be_quiet: false,
        flags: "PROC_THREAD+LOADER+PROFILE -stackwalk Profile",
        wpr_profile: "CPU",
    },
    Need {
        name: "switches",
        table: "cswitch",
        description: "context switches",
        providers: &["Thread"],
        hooks: &[(0x0524, 0x0525)],
        enabling: &["CSWITCH", "COMPACT_CSWITCH"],
        can_be_quiet: false,
        flags: "PROC_THREAD+LOADER+CSWITCH+DISPATCHER -stackwalk CSwitch+ReadyThread",
        wpr_profile: "CPU",
    },
    Need {
        name: "wake-ups",
        table: "cswitch",
        description: "wake-ups (ReadyThread events)",
        providers: &["Thread"],
        hooks: &[(0x0532, 0x0532)],
        enabling: &["DISPATCHER"],
        can_be_quiet: false,
        flags: "PROC_THREAD+LOADER+CSWITCH+DISPATCHER -stackwalk CSwitch+ReadyThread",
        wpr_profile: "CPU",
    },
    Need {
        name: "interrupts",
        table: "dpcisr",
        description: "DPCs or ISRs",
        providers: &["PerfInfo"],
        hooks: &[(0x0F32, 0x0F32), (0x0F42, 0x0F45), (0x0F5F, 0x0F5F)],
        enabling: &["DPC", "INTERRUPT"],
        can_be_quiet: true,
        flags: "PROC_THREAD+LOADER+DPC+INTERRUPT",
        wpr_profile: "GeneralProfile",
    },
    Need {
        name: "disk",
        table: "diskio",
        description: "disk I/Os",
        providers: &["DiskIo"],
        hooks: &[(0x010A, 0x010B), (0x010E, 0x010E)],
        enabling: &["DISK_IO"],
        can_be_quiet: true,
        flags: "PROC_THREAD+LOADER+DISK_IO+DISK_IO_INIT+FILENAME",
        wpr_profile: "DiskIO",
    },
    Need {
        name: "faults",
        table: "hardfaults",
        description: "hard faults",
        providers: &["PageFault"],
        hooks: &[(0x0220, 0x0220)],
        enabling: &["HARD_FAULTS"],
        can_be_quiet: true,
        flags: "PROC_THREAD+LOADER+HARD_FAULTS+FILENAME",
        wpr_profile: "GeneralProfile",
    },
    Need {
        name: "processes",
        table: "processes",
        description: "process records",
        providers: &["Process"],
        hooks: &[(0x0301, 0x0304), (0x0327, 0x0327)],
        enabling: &["PROC_THREAD"],
        can_be_quiet: false,
        flags: "PROC_THREAD",
        wpr_profile: "GeneralProfile",
    },
    Need {
        name: "threads",
        table: "threads",
        description: "thread records",
        providers: &["Thread"],
        hooks: &[(0x0501, 0x0504), (0x0548, 0x0548)],
        enabling: &["PROC_THREAD"],
        can_be_quiet: false,
        flags: "PROC_THREAD",
        wpr_profile: "GeneralProfile",
    },
    Need {
        name: "images",
        table: "images",
        description: "image records",
        providers: &["Image"],
        hooks: &[(0x030A, 0x030A), (0x1402, 0x1404), (0x140A, 0x140A)],
        enabling: &["LOADER"],
        can_be_quiet: false,
        flags: "PROC_THREAD+LOADER",
        wpr_profile: "GeneralProfile",
    },
    Need {
        name: "marks",
        table: "marks",
        description: "marks",
        providers: &["PerfInfo"],
        hooks: &[(0x0F22, 0x0F22)],
        enabling: &[],
        can_be_quiet: false,
        flags: "PROC_THREAD`, then `xperf -m LABEL",
        wpr_profile: "GeneralProfile`, then `wpr -marker LABEL",
    },
    Need {
        name: "configuration",
        table: "sysconfig",
        description: "configuration records",
        providers: &["SystemConfig"],
        hooks: &[(0x0B0A, 0x0B0C), (0x0B0F, 0x0B0F), (0x0B23, 0x0B23)],
        enabling: &[],
        can_be_quiet: false,
        flags: "PROC_THREAD`, then `xperf -d FILE",
        wpr_profile: "GeneralProfile",
    },
    Need {
        name: "fileio",
        table: "fileio",
        description: "file operations",
        providers: &["FileIo"],
        hooks: &[(0x0440, 0x0451)],
        enabling: &["FILE_IO_INIT"],
        can_be_quiet: true,
        flags: "PROC_THREAD+LOADER+FILE_IO+FILE_IO_INIT+FILENAME",
        wpr_profile: "FileIO",
    },
    Need {
        name: "file-ends",
        table: "fileio",
        description: "ends of file operations",
        providers: &["FileIo"],
        hooks: &[(0x044C, 0x044C)],
        enabling: &["FILE_IO"],
        can_be_quiet: true,
        flags: "PROC_THREAD+LOADER+FILE_IO+FILE_IO_INIT+FILENAME",
        wpr_profile: "FileIO",
    },
    Need {
        name: "registry",
        table: "registry",
        description: "registry operations",
        providers: &["Registry"],
        hooks: &[(0x090A, 0x091D)],
        enabling: &["REGISTRY"],
        can_be_quiet: true,
        flags: "PROC_THREAD+LOADER+REGISTRY",
        wpr_profile: "Registry",
    },
    Need {
        name: "syscalls",
        table: "syscalls",
        description: "system calls",
        providers: &["PerfInfo"],
        hooks: &[(0x0F33, 0x0F34)],
        enabling: &["SYSCALL"],
        can_be_quiet: false,
        flags: "PROC_THREAD+LOADER+CSWITCH+SYSCALL",
        wpr_profile: "",
    },
    Need {
        name: "virtualalloc",
        table: "virtualalloc",
        description: "virtual allocations",
        providers: &["PageFault"],
        hooks: &[(0x0262, 0x0263)],
        enabling: &["VIRT_ALLOC"],
        can_be_quiet: true,
        flags: "PROC_THREAD+LOADER+VIRT_ALLOC -stackwalk VirtualAlloc",
        wpr_profile: "VirtualAllocation",
    },
    Need {
        name: "pagefaults",
        table: "pagefaults",
        description: "page faults",
        providers: &["PageFault"],
        hooks: &[(0x020A, 0x020F)],
        enabling: &["ALL_FAULTS"],
        can_be_quiet: false,
        flags: "PROC_THREAD+LOADER+ALL_FAULTS",
        wpr_profile: "",
    },
    Need {
        name: "network",
        table: "network",
        description: "TCP or UDP events",
        providers: &["TcpIp", "UdpIp"],
        hooks: &[(0x060A, 0x0622), (0x080A, 0x0822)],
        enabling: &["NETWORKTRACE"],
        can_be_quiet: true,
        flags: "PROC_THREAD+NETWORKTRACE",
        wpr_profile: "",
    },
    Need {
        name: "cpupower",
        table: "cpupower",
        description: "idle or frequency changes",
        providers: &["KernelGroup0x12"],
        hooks: &[(0x1233, 0x1233), (0x1235, 0x1235), (0x1239, 0x123A)],
        enabling: &["IDLE_STATES"],
        can_be_quiet: false,
        flags: "POWER+IDLE_STATES",
        wpr_profile: "Power",
    },
    Need {
        name: "pmcsamples",
        table: "pmcsamples",
        description: "counter samples",
        providers: &["PerfInfo"],
        hooks: &[(0x0F2F, 0x0F2F)],
        enabling: &["PMC_PROFILE"],
        can_be_quiet: false,
        flags: "PROC_THREAD+LOADER+PMC_PROFILE -pmcprofile CacheMisses",
        wpr_profile: "",
    },
    Need {
        name: "processmemory",
        table: "processmemory",
        description: "memory counters",
        providers: &["Process"],
        hooks: &[(0x0320, 0x0321)],
        enabling: &["PERF_COUNTER"],
        can_be_quiet: false,
        flags: "PROC_THREAD+PERF_COUNTER",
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
        let table = if table == "commits" { "virtualalloc" } else { table };
        if table == "readythread" { Self::named("wake-ups") } else { NEEDS.iter().find(|need| need.table == table) }
    }

    fn record_count(&self, record_kinds: &[RecordKind]) -> u64 {
        let is_wanted = |kind: &&RecordKind| {
            self.providers.contains(&kind.provider.as_str())
                && self.hooks.iter().any(|(first, last)| (first..=last).contains(&&kind.id))
        };
        record_kinds.iter().filter(is_wanted).map(|kind| kind.count).sum()
    }

    fn flag_on_in(&self, trace: &Trace) -> Option<&'static str> {
        self.enabling.iter().copied().find(|flag| trace.kernel_flags.iter().any(|on| on == flag))
    }

    fn presence(&self, trace: &Trace, record_kinds: &[RecordKind]) -> Presence {
        let has_events = self.record_count(record_kinds) > 0;
        match xparq_schema::table(self.table).and_then(|table| trace.recipe.lacks(table)) {
            Some(reason) if has_events => Presence::NotIngested(reason),
            None if has_events => Presence::Events,
            _ if self.flag_on_in(trace).is_none() => Presence::NotRecorded,
            _ if self.can_be_quiet => Presence::NoneHappened,
            _ => Presence::Missing,
        }
    }

    /// A sentence that names the flag to turn on, if it was off in any of these traces.
    pub fn advice(&self, traces: &[&Trace]) -> Result<String> {
        let presences = trace::for_each(traces, |trace| Ok(self.presence(trace, &trace.record_kinds()?)))?;
        let flag = self.enabling.first().filter(|_| presences.contains(&Presence::NotRecorded));
        Ok(flag.map(|flag| format!(". The xperf flag {flag} records {}", self.description)).unwrap_or_default())
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        NEEDS.iter().find(|need| need.name == name)
    }

    /// The traces that can answer. It is an error if none can.
    pub fn filter<'a>(&self, traces: &[&'a Trace], warnings: &mut Vec<String>) -> Result<Vec<&'a Trace>> {
        let presences = trace::for_each(traces, |trace| Ok(self.presence(trace, &trace.record_kinds()?)))?;
        let having = |wanted: &dyn Fn(Presence) -> bool| -> Vec<&Trace> {
            traces.iter().zip(&presences).filter(|(_, presence)| wanted(**presence)).map(|(trace, _)| *trace).collect()
        };
        let Self { description, flags, wpr_profile, table, .. } = self;
        let quiet = having(&|presence| presence == Presence::NoneHappened);
        if !quiet.is_empty() {
            warnings.push(format!("no {description} happened in {}, though they were being recorded", names(&quiet)));
        }
        let unable = having(&|presence| presence == Presence::NotRecorded);
        let with_wpr = if wpr_profile.is_empty() { String::new() } else { format!(" or `wpr -start {wpr_profile}`") };
        let not_recorded =
            format!("no {description} in {}; record them with `xperf -on {flags}`{with_wpr}", names(&unable));
        let not_ingested = presences.iter().find_map(|presence| {
            let Presence::NotIngested(reason) = presence else { return None };
            let lacking = names(&having(&|presence| matches!(presence, Presence::NotIngested(_))));
            Some(format!("{table} is empty for {lacking}: {reason}; ingest again to fill it"))
        });
        let robbed = having(&|presence| presence == Presence::Missing);
        let missing = robbed.first().and_then(|trace| self.flag_on_in(trace)).map(|flag| {
            format!("no {description} in {}, although {flag} was on: they were lost or filtered out, or the machine could not log them", names(&robbed))
        });
        let able = having(&Presence::can_answer);
        let mut lacks = not_ingested.into_iter().chain((!unable.is_empty()).then_some(not_recorded)).chain(missing);
        if able.is_empty() {
            // Then the events may well have been recorded.
            let loss = unable.first().or(robbed.first()).and_then(|trace| trace.losses().ok()?.into_iter().next());
            let loss = loss.map(|loss| format!(". But some of the trace is missing: {loss}")).unwrap_or_default();
            return Err(Error::no_events(lacks.next().unwrap_or_default() + &loss));
        }
        warnings.extend(lacks.map(|lack| format!("left out: {lack}")));
        Ok(able)
    }
}

/// See [`Trace::has_precise_cpu_time`].
pub(crate) fn has_precise_cpu_time(trace: &Trace, record_kinds: &[RecordKind]) -> Result<bool> {
    let answering = |name| Need::named(name).filter(|need| need.presence(trace, record_kinds).can_answer());
    let Some(switches) = answering("switches") else { return Ok(false) };
    if answering("samples").is_none() {
        return Ok(true);
    }
    let chain_breaks =
        trace.diagnostics()?.iter().filter(|found| found.kind == "switch_chain_break").map(|found| found.count).sum();
    Ok(!xparq_storage::is_filtered(chain_breaks, switches.record_count(record_kinds)))
}

/// For each kind of event, a condition on `trace_id`: whether that trace has them. The condition
/// `precise_cpu` says whether its CPU time is by context switches.
pub(super) fn recorded(traces: &[&Trace], warnings: &mut Vec<String>) -> Result<BTreeMap<&'static str, String>> {
    let facts = trace::for_each(traces, |trace| {
        let kinds = trace.record_kinds()?;
        Ok((has_precise_cpu_time(trace, &kinds)?, kinds))
    })?;
    let condition = |able: &[&Trace]| match able.len() {
        0 => "false".to_owned(),
        count if count == traces.len() => "true".to_owned(),
        _ => format!("trace_id IN ({})", able.iter().map(|trace| quote(&trace.id)).collect::<Vec<_>>().join(", ")),
    };
    let with_facts = || traces.iter().copied().zip(&facts);
    let precise: Vec<&Trace> =
        with_facts().filter(|(_, (is_precise, _))| *is_precise).map(|(trace, _)| trace).collect();
    if (1..traces.len()).contains(&precise.len()) {
        warnings.push(format!(
            "mixed recordings: CPU time is by context switches in {}, and by samples in the rest",
            names(&precise)
        ));
    }
    let of_need = |need: &'static Need| {
        let able = with_facts().filter(|(trace, (_, kinds))| need.presence(trace, kinds).can_answer());
        (need.name, condition(&able.map(|(trace, _)| trace).collect::<Vec<_>>()))
    };
    Ok(NEEDS.iter().map(of_need).chain([("precise_cpu", condition(&precise))]).collect())
}

pub(crate) fn names(traces: &[&Trace]) -> String {
    let first: Vec<&str> = traces.iter().take(3).map(|trace| trace.label.as_str()).collect();
    match traces.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
