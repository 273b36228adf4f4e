//! Walks a critical path backwards. A thread's time is a row of switches, each with the wait before it:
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
    pub left_ns: Option<i64>,
    pub ready_ns: Option<i64>,
    pub is_open: bool,
    /// Never the bystander of a DPC.
    pub waker: Option<i32>,
    /// The waker's own time explains the wait. It does not if the waker only completed an I/O.
    pub follows_waker: bool,
    pub by_dpc: Option<bool>,
    pub stack: Option<i32>,
    pub ready_stack: Option<i32>,
    pub reason: Option<Rc<str>>,
    /// The index of the file whose I/O ended the wait.
    pub file: Option<usize>,
}

/// By thread key, in time order.
pub type Switches = HashMap<i32, Vec<SwitchIn>>;

/// A stretch of a thread's time.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub thread: i32,
    pub from_ns: i64,
    pub until_ns: i64,
    pub level: usize,
    /// Where the thread was at `until_ns`.
    pub stack: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Running,
    Ready,
    Waiting,
    OffCpu,
    Unknown,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "Running",
            Self::Ready => "Ready",
            Self::Waiting => "Waiting",
            Self::OffCpu => "OffCpu",
            Self::Unknown => "Unknown",
        }
    }

    /// A thread that has no switch yet may have been running since the trace began.
    pub fn may_run(self) -> bool {
        matches!(self, Self::Running | Self::Unknown)
    }
}

pub struct Segment<'a> {
    pub stretch: Stretch,
    pub state: State,
    /// The switch whose wait it is part of.
    pub switch: Option<&'a SwitchIn>,
}

/// From when the switch at `index` describes its thread. Without its switch-out, that is the last that is
/// known of the run before.
fn since_ns(switches: &[SwitchIn], index: usize) -> i64 {
    let previous_end_ns = || switches[..index].last().map(|previous| previous.ts_ns + previous.run_ns.unwrap_or(0));
    switches[index].left_ns.or_else(previous_end_ns).unwrap_or(i64::MIN)
}

/// The last switch that describes any time before `ns`.
fn last_before(switches: &[SwitchIn], ns: i64) -> Option<usize> {
    let next = switches.partition_point(|switch| switch.ts_ns < ns);
    if next < switches.len() && since_ns(switches, next) < ns { Some(next) } else { next.checked_sub(1) }
}

/// Segments in time order that cover `whole`.
pub fn walk(by_thread: &Switches, whole: Stretch) -> Vec<Segment<'_>> {
    let (mut chain, mut pending, mut followed) = (Vec::new(), vec![whole], HashSet::default());
    while let Some(stretch) = pending.pop() {
        if stretch.from_ns >= stretch.until_ns {
            continue;
        }
        let part = |from_ns: i64, until_ns: i64, stack| Stretch {
            from_ns: from_ns.max(stretch.from_ns),
            until_ns: until_ns.min(stretch.until_ns),
            stack,
            ..stretch
        };
        let mut add = |stretch: Stretch, state, switch| {
            if stretch.from_ns < stretch.until_ns {
                chain.push(Segment { stretch, state, switch });
            }
        };
        let switches = by_thread.get(&stretch.thread).map_or(&[][..], Vec::as_slice);
        let Some(index) = last_before(switches, stretch.until_ns) else {
            add(Stretch { stack: None, ..stretch }, State::Unknown, None);
            continue;
        };
        let (switch, since_ns) = (&switches[index], since_ns(switches, index));
        // A run whose end is not in the trace lasts until the thread is next seen, as it is at `until_ns`.
        let run_end_ns = switch.run_ns.map_or(i64::MAX, |run_ns| switch.ts_ns + run_ns);
        let woken_ns = switch.ready_ns.unwrap_or(switch.ts_ns);
        add(part(run_end_ns, i64::MAX, None), State::Unknown, None);
        add(part(switch.ts_ns, run_end_ns, stretch.stack), State::Running, None);
        add(part(woken_ns, switch.ts_ns, switch.stack), State::Ready, Some(switch));
        pending.push(part(i64::MIN, since_ns, switch.stack));

        let waited = part(since_ns, woken_ns, switch.stack);
        let is_known_wait = switch.left_ns.is_some() || index == 0;
        // Within one tick two threads can seem to have woken each other, so no wait is followed twice.
        let can_follow = switch.follows_waker && is_known_wait && waited.from_ns < waited.until_ns;
        let waker = switch.waker.filter(|_| can_follow && followed.insert((stretch.thread, waited.until_ns)));
        match (waker, switch.left_ns, switch.ready_ns) {
            (Some(thread), ..) => {
                pending.push(Stretch { thread, level: stretch.level + 1, stack: switch.ready_stack, ..waited })
            }
            (None, None, _) => add(waited, State::Unknown, Some(switch)),
            (None, Some(_), None) if !switch.is_open => add(waited, State::OffCpu, Some(switch)),
            (None, Some(_), _) => add(waited, State::Waiting, Some(switch)),
        }
    }
    chain.sort_by_key(|segment| segment.stretch.from_ns);
    chain
}
