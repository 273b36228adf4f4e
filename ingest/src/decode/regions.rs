//! The `regions` table: start and stop events, paired.

use std::borrow::Cow;

use foldhash::HashMap;
use xparq_etl::providers::header::EventHeader;
use xparq_etl::providers::known::KERNEL_POWER;
use xparq_etl::{Family, Guid};

use super::provider_events::{EventDescription, EventKinds};
use crate::event_tables::decoder::{ColumnLookups, RowContext};
use crate::store::Columns;

const START: u8 = 1;
const STOP: u8 = 2;
/// The most open starts that a stop is compared with. It bounds the search when many starts never stop.
const MAX_CANDIDATES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Name {
    /// A code for [`EventKinds::text`].
    Task(i32),
    TaskNumber(u16),
    Fixed(&'static str),
}

/// What a start and a stop must have in common to be paired, besides the provider.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum PairingScope {
    Activity(Guid),
    Process(Option<u32>, Name),
    Sleep,
    ModernStandby,
}

/// A start or stop event.
#[derive(Clone, Copy)]
struct Marker {
    context: RowContext,
    provider: i32,
    name: Name,
    scope: PairingScope,
    is_start: bool,
    /// Whether the start and the stop may have different names, as they may in a TraceLogging activity.
    is_loosely_named: bool,
}

struct RegionRow {
    /// The start event, or the stop event if no start was found.
    first: Marker,
    end_ns: Option<i64>,
}

/// The starts that have no stop yet, by provider and scope. Each list has the oldest first.
#[derive(Default)]
pub struct OpenRegions(HashMap<(i32, PairingScope), Vec<Marker>>);

impl OpenRegions {
    /// Removes and returns the start that `stop` ends. Within a process, that is the latest start on the same
    /// thread, or else the only open one. Returns `None` if there is no start, or if choosing one would be a guess.
    fn take(&mut self, stop: &Marker) -> Option<Marker> {
        let open = self.0.get_mut(&(stop.provider, stop.scope))?;
        let latest_first = (0..open.len()).rev().take(MAX_CANDIDATES);
        let mut same_name = latest_first.filter(|&index| open[index].name == stop.name);
        let index = match stop.scope {
            PairingScope::Sleep | PairingScope::ModernStandby => open.len().checked_sub(1),
            PairingScope::Activity(_) => same_name.next().or((stop.is_loosely_named && open.len() == 1).then_some(0)),
            PairingScope::Process(..) => same_name
                .find(|&index| open[index].context.attribution.tid == stop.context.attribution.tid)
                .or((open.len() == 1).then_some(0)),
        };
        let start = open.remove(index?);
        if open.is_empty() {
            self.0.remove(&(stop.provider, stop.scope));
        }
        Some(start)
    }
}

#[derive(Default)]
pub struct RegionRows {
    markers: Vec<Marker>,
    rows: Vec<RegionRow>,
}

/// Returns the name and scope of a sleep event and whether it is a start, or `None` for any other event.
/// Kernel-Power logs these without the start and stop opcodes. Target state 5 is hibernation, and 6 is the shutdown
/// that hibernates the kernel.
#[inline(always)]
fn sleep(header: &EventHeader) -> Option<(&'static str, PairingScope, bool)> {
    match (header.kind.guid?, header.kind.number, header.payload.at(0)?.u32()) {
        (KERNEL_POWER, id @ (42 | 107), Some(5 | 6)) => Some(("Hibernation", PairingScope::Sleep, id == 42)),
        (KERNEL_POWER, id @ (42 | 107), _) => Some(("Standby", PairingScope::Sleep, id == 42)),
        (KERNEL_POWER, id @ (506 | 507), _) => Some(("ModernStandby", PairingScope::ModernStandby, id == 506)),
        _ => None,
    }
}

impl RegionRows {
    pub fn clear(&mut self) {
        self.rows.clear();
    }

    #[inline(always)]
    pub fn add(&mut self, context: RowContext, header: &EventHeader, description: &EventDescription) {
        let (name, scope, is_start) = match sleep(header) {
            Some((name, scope, is_start)) => (Name::Fixed(name), scope, is_start),
            None if matches!(header.opcode, Some(START | STOP)) && header.kind.family != Family::Kernel => {
                let name = description.task.map_or(Name::TaskNumber(header.task.unwrap_or(0)), Name::Task);
                (
                    name,
                    header
                        .activity
                        .map_or(PairingScope::Process(context.attribution.pid, name), PairingScope::Activity),
                    header.opcode == Some(START),
                )
            }
            None => return,
        };
        let context = RowContext { stack: None, ..context };
        let is_loosely_named = !header.schema.is_empty();
        self.markers.push(Marker { context, provider: description.provider, name, scope, is_start, is_loosely_named });
    }

    pub fn link(&mut self, open: &mut OpenRegions, is_last: bool) {
        for marker in self.markers.drain(..) {
            if marker.is_start {
                open.0.entry((marker.provider, marker.scope)).or_default().push(marker);
            } else {
                self.rows.push(RegionRow {
                    first: open.take(&marker).unwrap_or(marker),
                    end_ns: Some(marker.context.ts_ns),
                });
            }
        }
        if is_last {
            let mut unfinished: Vec<Marker> = open.0.drain().flat_map(|(_, starts)| starts).collect();
            unfinished
                .sort_by_key(|start| (start.context.ts_ns, start.context.cpu, start.provider, start.name, start.scope));
            self.rows.extend(unfinished.into_iter().map(|first| RegionRow { first, end_ns: None }));
        }
    }

    pub fn columns(&self, lookups: &ColumnLookups, kinds: &EventKinds) -> Columns {
        let start_ns = |row: &RegionRow| row.first.is_start.then_some(row.first.context.ts_ns);
        let text = |name: Name| match name {
            Name::Task(code) => kinds.text(code).into(),
            Name::TaskNumber(task) => Cow::Owned(format!("Task {task}")),
            Name::Fixed(name) => name.into(),
        };
        let names = |distinct: &[&(i32, Name)]| {
            Columns::of(distinct)
                .text("provider", |key| Some(kinds.text(key.0)))
                .text("name", |key| Some(text(key.1)))
                .finish()
        };
        Columns::of(&self.rows)
            .int64("start_ns", start_ns)
            .int64("end_ns", |row| row.end_ns)
            .int64("duration_ns", |row| Some(row.end_ns? - start_ns(row)?))
            .shown("activity_id", |row| if let PairingScope::Activity(id) = row.first.scope { Some(id) } else { None })
            .finish()
            .and(Columns::by_key(&self.rows, |row| (row.first.provider, row.first.name), names))
            .and(lookups.context_columns(&self.rows, |row| &row.first.context))
    }
}
