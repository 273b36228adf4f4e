//! Which kernel records fill a table, and how to record them.

use std::ops::RangeInclusive;

/// One of xperf's kernel flags, and its bits in a logger's group masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KernelFlag {
    pub group: usize,
    /// Zero for a flag that xparq recommends but cannot recognise in a trace.
    pub bits: u32,
    pub name: &'static str,
}

pub(crate) const fn flag(name: &'static str, group: usize, bits: u32) -> KernelFlag {
    KernelFlag { group, bits, name }
}

// These serve several tables. Any other flag is declared with its table.
pub(crate) const PROC_THREAD: KernelFlag = flag("PROC_THREAD", 0, 0x3);
pub(crate) const LOADER: KernelFlag = flag("LOADER", 0, 0x4);
pub(crate) const FILENAME: KernelFlag = flag("FILENAME", 0, 0x200);
pub(crate) const CSWITCH: KernelFlag = flag("CSWITCH", 1, 0x4);

/// A family of kernel records. Ingest finds a table's records by it, and reports tell by it whether a trace
/// has them, and what to advise if not.
#[derive(Debug)]
pub struct EventSource {
    /// The name that a report's `@needs` uses.
    pub name: &'static str,
    /// What the records are, in the plural.
    pub description: &'static str,
    /// The hook ids: group * 256 + opcode.
    pub hooks: &'static [RangeInclusive<u16>],
    /// Any one of these records them.
    pub enabled_by: &'static [KernelFlag],
    /// A running machine always has such events. If their flag was on and there are none, they went missing.
    pub always_occurs: bool,
    /// All the flags that make the table useful, and any other arguments of `xperf -on`.
    pub xperf_flags: &'static [KernelFlag],
    pub xperf_arguments: &'static str,
    /// The profile of `wpr -start` that records them, if a built-in one does.
    pub wpr_profile: Option<&'static str>,
    /// The commands of xperf and of wpr that must follow, for records that no flag turns on.
    pub later_commands: [Option<&'static str>; 2],
}

impl EventSource {
    /// The start of a declaration, with nothing to turn on.
    pub(crate) const BLANK: Self = Self {
        name: "",
        description: "",
        hooks: &[],
        enabled_by: &[],
        always_occurs: false,
        xperf_flags: &[],
        xperf_arguments: "",
        wpr_profile: None,
        later_commands: [None; 2],
    };

    #[inline]
    pub fn has_hook(&self, hook: u16) -> bool {
        self.hooks.iter().any(|range| range.contains(&hook))
    }
}
