//! Walks a critical path backwards. A thread's time is a sequence of switches, each with the wait before it:
//!
//! ```text
//!  since_ns          woken_ns      ts_ns          ts_ns + run_ns
//!     |-- Waiting ------|-- Ready ---|-- Running ------|
//!      \_ replaced by the waker's time, one level down
//! ```

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

/// A switch-in, with the wait before it. For a wait that is still open, `ts_ns` is the trace's end.
pub struct SwitchIn {
    pub ts_ns: i64,
    pub run_ns: Option<i64>,
    pub switch_out_ns: Option<i64>,
    pub ready_ns: Option<i64>,
    pub is_open: bool,
    /// The thread that ended the wait. It is `None` if that is unknown or a DPC did, because the thread that a DPC
    /// interrupts wakes nobody.
    pub waker: Option<i32>,
    /// Whether the walk continues in the waker. It does not if the waker only completed an I/O.
    pub follows_waker: bool,
    pub by_dpc: Option<bool>,
    pub stack: Option<i32>,
    pub ready_stack: Option<i32>,
    pub reason: Option<Rc<String>>,
    /// The index of the file whose I/O ended the wait.
    pub file: Option<u32>,
}

/// Each thread's switch-ins in time order, keyed by thread key.
pub type Switches = HashMap<i32, Vec<SwitchIn>>;

/// An interval of one thread's time. `level` is 0 for the waiting thread, 1 for its waker, and so on.
#[derive(Clone, Copy)]
pub struct ThreadInterval {
    pub thread: i32,
    pub from_ns: i64,
    pub until_ns: i64,
    pub level: u32,
    /// The thread's stack at `until_ns`.
    pub stack: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SegmentState {
    Running,
    Ready,
    Waiting,
    OffCpu,
    Unknown,
}

impl SegmentState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "Running",
            Self::Ready => "Ready",
            Self::Waiting => "Waiting",
            Self::OffCpu => "OffCpu",
            Self::Unknown => "Unknown",
        }
    }

    /// Whether the thread may be on a CPU. That includes `Unknown`, because a thread that has no switch yet may have
    /// been running since the trace began.
    pub fn may_run(self) -> bool {
        matches!(self, Self::Running | Self::Unknown)
    }
}

#[derive(Clone, Copy)]
pub struct Segment<'a> {
    pub interval: ThreadInterval,
    pub state: SegmentState,
    /// The switch-in that ends the wait to which this segment belongs, or `None` if the segment is outside any wait.
    pub switch: Option<&'a SwitchIn>,
}

/// Returns the start of the wait before the switch at `index`. If its switch-out is not in the trace, that is the last
/// known time of the previous run.
fn since_ns(switches: &[SwitchIn], index: usize) -> i64 {
    let previous_end_ns = || switches[..index].last().map(|previous| previous.ts_ns + previous.run_ns.unwrap_or(0));
    switches[index].switch_out_ns.or_else(previous_end_ns).unwrap_or(i64::MIN)
}

/// Returns the index of the last switch whose wait or run starts before `ns`, or `None` if there is no such switch.
fn last_before(switches: &[SwitchIn], ns: i64) -> Option<usize> {
    let next = switches.partition_point(|switch| switch.ts_ns < ns);
    if next < switches.len() && since_ns(switches, next) < ns { Some(next) } else { next.checked_sub(1) }
}

/// Returns the critical path through `whole`, as segments in time order that cover it.
pub fn walk(by_thread: &Switches, whole: ThreadInterval) -> Vec<Segment<'_>> {
    let mut chain = Vec::new();
    let mut pending = vec![whole];
    let mut followed = HashSet::default();
    while let Some(interval) = pending.pop() {
        if interval.from_ns >= interval.until_ns {
            continue;
        }
        let part = |from_ns: i64, until_ns: i64, stack| ThreadInterval {
            from_ns: from_ns.max(interval.from_ns),
            until_ns: until_ns.min(interval.until_ns),
            stack,
            ..interval
        };
        let mut add = |interval: ThreadInterval, state, switch| {
            if interval.from_ns < interval.until_ns {
                chain.push(Segment { interval, state, switch });
            }
        };
        let switches = by_thread.get(&interval.thread).map_or(&[][..], Vec::as_slice);
        let Some(index) = last_before(switches, interval.until_ns) else {
            add(ThreadInterval { stack: None, ..interval }, SegmentState::Unknown, None);
            continue;
        };
        let switch = &switches[index];
        let since_ns = since_ns(switches, index);
        // A run whose end is not in the trace is taken to last until `until_ns`, when the thread is known to be
        // running.
        let run_end_ns = switch.run_ns.map_or(i64::MAX, |run_ns| switch.ts_ns + run_ns);
        let woken_ns = switch.ready_ns.unwrap_or(switch.ts_ns);
        add(part(run_end_ns, i64::MAX, None), SegmentState::Unknown, None);
        add(part(switch.ts_ns, run_end_ns, interval.stack), SegmentState::Running, None);
        add(part(woken_ns, switch.ts_ns, switch.stack), SegmentState::Ready, Some(switch));
        pending.push(part(i64::MIN, since_ns, switch.stack));

        let waited = part(since_ns, woken_ns, switch.stack);
        let is_known_wait = switch.switch_out_ns.is_some() || index == 0;
        // Within one tick two threads can seem to have woken each other, so no wait is followed twice.
        let can_follow = switch.follows_waker && is_known_wait && waited.from_ns < waited.until_ns;
        let waker = switch.waker.filter(|_| can_follow && followed.insert((interval.thread, waited.until_ns)));
        match (waker, switch.switch_out_ns, switch.ready_ns) {
            (Some(thread), ..) => {
                pending.push(ThreadInterval { thread, level: interval.level + 1, stack: switch.ready_stack, ..waited })
            }
            (None, None, _) => add(waited, SegmentState::Unknown, Some(switch)),
            (None, Some(_), None) if !switch.is_open => add(waited, SegmentState::OffCpu, Some(switch)),
            (None, Some(_), _) => add(waited, SegmentState::Waiting, Some(switch)),
        }
    }
    // Segments do not overlap, so no two start at the same time.
    chain.sort_unstable_by_key(|segment| segment.interval.from_ns);
    chain
}
