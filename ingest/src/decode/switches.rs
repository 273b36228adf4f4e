//! The `cswitch` and `readythread` tables. A `cswitch` row describes a switch-in together with the wait that it
//! ends.

use foldhash::HashMap;
use xparq_etl::NO_ID;
use xparq_etl::kernel::scheduling::{Switch, ThreadState, Wake};

use super::event::ChunkEvent;
use crate::catalog::Catalog;
use crate::catalog::threads::Threads;
use crate::dictionaries::Dictionaries;
use crate::findings::edges::Neighbours;
use crate::ids::{StackId, StackRef, ThreadKey};
use crate::stacks::numbering::KnownStacks;
use crate::store::{Columns, to_i32};

/// A thread can be woken after it began to wait, but before its switch-out is logged. A wake-up that precedes the
/// switch-out by more than this is not treated as the end of that wait.
const MAX_EARLY_WAKE_NS: i64 = 1_000_000;

#[derive(Clone, Copy)]
struct SwitchOut {
    ts_ns: i64,
    state: Option<ThreadState>,
    reason: Option<u8>,
}

/// The stack of a waker. One from this chunk gets its id only in the serial step, while one from an earlier chunk
/// already has it.
#[derive(Clone, Copy)]
enum WakerStack {
    Here(Option<StackRef>),
    Earlier(Option<StackId>),
}

impl WakerStack {
    #[inline(always)]
    fn id(self, stacks: &KnownStacks) -> Option<StackId> {
        match self {
            Self::Here(stack) => stacks.get(stack),
            Self::Earlier(id) => id,
        }
    }
}

#[derive(Clone, Copy)]
struct WakeUp {
    ts_ns: i64,
    waker: Option<ThreadKey>,
    stack: WakerStack,
    in_dpc: bool,
    /// Whether it was logged just before the switch-out. Such a wake-up is used only if no other follows.
    is_early: bool,
}

/// What has happened to a thread since it last ran.
#[derive(Clone, Copy, Default)]
struct OffCpu {
    left: Option<SwitchOut>,
    /// The first wake-up. If the thread's stack was paged out, the swapper logs a second one, which is ignored.
    woken: Option<WakeUp>,
}

impl OffCpu {
    /// Adds a later wake-up. The thread must not have been switched in or out in between.
    #[inline(always)]
    fn followed_by(self, later: Option<WakeUp>) -> Self {
        Self { left: self.left, woken: self.woken.filter(|woken| !woken.is_early).or(later).or(self.woken) }
    }

    /// Returns whether `later` shows that the thread ran and waited again in the overwritten part of a circular
    /// log.
    #[inline(always)]
    fn is_outdated_by(&self, later: Option<WakeUp>, complete_from_ns: i64) -> bool {
        later.is_some_and(|later| later.ts_ns >= complete_from_ns)
            && self.ready_ns().is_some_and(|ready_ns| ready_ns < complete_from_ns)
    }

    /// Adds the last wake-up from before the switch-out. It is moved to the time of the switch-out, so the wait has
    /// zero length.
    #[inline(always)]
    fn preceded_by(self, earlier: Option<WakeUp>) -> Self {
        let early = earlier.zip(self.left).filter(|(woken, left)| left.ts_ns - woken.ts_ns <= MAX_EARLY_WAKE_NS);
        let early = early.map(|(woken, left)| WakeUp { ts_ns: left.ts_ns, is_early: true, ..woken });
        Self { left: self.left, woken: self.woken.or(early) }
    }

    #[inline(always)]
    fn preempted_ns(&self) -> Option<i64> {
        self.left.filter(|left| left.state.is_some_and(ThreadState::is_runnable)).map(|left| left.ts_ns)
    }

    /// Returns the wake-up that made the thread ready. Returns `None` if there was none, or if the thread was
    /// preempted and so was ready already.
    #[inline(always)]
    fn wake_up(&self) -> Option<&WakeUp> {
        self.woken.as_ref().filter(|_| self.preempted_ns().is_none())
    }

    #[inline(always)]
    fn ready_ns(&self) -> Option<i64> {
        self.preempted_ns().or(self.woken.map(|woken| woken.ts_ns))
    }
}

/// The part of a thread's time off the CPU that must come from earlier chunks.
#[derive(Clone, Copy, Default, PartialEq)]
enum MissingHistory {
    /// The thread has not been switched in or out in this chunk.
    #[default]
    Everything,
    /// The thread's first event in this chunk is its switch-out, so an early wake-up may be in an earlier chunk.
    EarlyWakeUp,
    Nothing,
}

#[derive(Clone, Copy, Default)]
struct ThreadHistory {
    off_cpu: OffCpu,
    /// The last wake-up since the thread was switched in or out.
    last_woken: Option<WakeUp>,
    missing: MissingHistory,
}

impl ThreadHistory {
    /// Completes `off_cpu`, which is from a later chunk, with the missing part of this history.
    fn complete(&self, off_cpu: OffCpu, missing: MissingHistory, complete_from_ns: i64) -> OffCpu {
        match missing {
            MissingHistory::Everything if self.off_cpu.is_outdated_by(off_cpu.woken, complete_from_ns) => off_cpu,
            MissingHistory::Everything => self.off_cpu.followed_by(off_cpu.woken),
            MissingHistory::EarlyWakeUp => off_cpu.preceded_by(self.last_woken),
            MissingHistory::Nothing => off_cpu,
        }
    }
}

struct SwitchRow {
    ts_ns: i64,
    run_ns: Option<i64>,
    before: OffCpu,
    switch: Switch,
    thread: Option<ThreadKey>,
    old_thread: Option<ThreadKey>,
    stack: Option<StackRef>,
    cpu: u16,
}

struct WakeRow {
    ts_ns: i64,
    wake: Wake,
    woken: Option<ThreadKey>,
    waker: Option<ThreadKey>,
    stack: Option<StackRef>,
    cpu: u16,
}

#[derive(Default)]
pub struct CarriedThreads(HashMap<ThreadKey, ThreadHistory>);

#[derive(Default)]
pub struct SwitchRows {
    switches: Vec<SwitchRow>,
    wakes: Vec<WakeRow>,
    threads: HashMap<ThreadKey, ThreadHistory>,
    /// The rows that the serial step must complete from earlier chunks.
    incomplete: Vec<(usize, MissingHistory)>,
    /// The row of each CPU's latest switch.
    latest: Vec<Option<usize>>,
    chain_breaks: u64,
    /// The time from which no CPU's events have been overwritten.
    complete_from_ns: i64,
}

impl SwitchRows {
    pub fn begin(&mut self, catalog: &Catalog, complete_from_ns: Option<i64>) {
        self.complete_from_ns = complete_from_ns.unwrap_or(i64::MIN);
        self.switches.clear();
        self.wakes.clear();
        self.latest = vec![None; catalog.cpu_count];
    }

    #[inline(always)]
    pub fn add_switch(
        &mut self,
        event: &ChunkEvent,
        switch: &Switch,
        thread: Option<ThreadKey>,
        stack: Option<StackRef>,
        threads: &Threads,
    ) {
        let &ChunkEvent { ts_ns, cpu, .. } = event;
        if let Some(previous) = self.latest[usize::from(cpu)].replace(self.switches.len()) {
            self.end_run(previous, ts_ns, switch.old_tid);
        }
        let old_thread = threads.owner(switch.old_tid, ts_ns, cpu);
        if let Some(old_thread) = old_thread.filter(|&key| !threads.is_idle(key)) {
            // If a terminated thread's tid runs again, that is a new thread, so no wait begins here.
            let lives_on = !switch.old_state.is_some_and(ThreadState::is_terminated);
            let left = lives_on.then_some(SwitchOut { ts_ns, state: switch.old_state, reason: switch.old_wait_reason });
            let history = self.threads.entry(old_thread).or_default();
            let is_first = history.missing == MissingHistory::Everything && history.last_woken.is_none();
            history.missing = if is_first { MissingHistory::EarlyWakeUp } else { MissingHistory::Nothing };
            history.off_cpu = OffCpu { left, woken: None }.preceded_by(history.last_woken.take());
        }
        let mut before = OffCpu::default();
        if let Some(thread) = thread.filter(|&key| !threads.is_idle(key)) {
            let running = ThreadHistory { missing: MissingHistory::Nothing, ..ThreadHistory::default() };
            let known = self.threads.insert(thread, running).unwrap_or_default();
            before = known.off_cpu;
            if known.missing != MissingHistory::Nothing {
                self.incomplete.push((self.switches.len(), known.missing));
            }
        }
        let switch = Switch { new_tid: event.tid, ..*switch };
        self.switches.push(SwitchRow { ts_ns, run_ns: None, before, switch, thread, old_thread, stack, cpu });
    }

    /// Ends the run that `row` began. If the switch at `ts_ns` takes a different thread off the CPU, events are
    /// missing: the length of the run stays unknown, and a chain break is counted.
    #[inline(always)]
    fn end_run(&mut self, row: usize, ts_ns: i64, old_tid: u32) {
        let row = &mut self.switches[row];
        if row.switch.new_tid == old_tid {
            row.run_ns = Some(ts_ns - row.ts_ns);
        } else if row.switch.new_tid != NO_ID {
            self.chain_breaks += 1;
        }
    }

    #[inline(always)]
    pub fn add_wake(
        &mut self,
        event: &ChunkEvent,
        wake: &Wake,
        waker: Option<ThreadKey>,
        stack: Option<StackRef>,
        threads: &Threads,
    ) {
        let &ChunkEvent { ts_ns, cpu, .. } = event;
        let woken = threads.owner(wake.woken_tid, ts_ns, cpu);
        if let Some(woken) = woken {
            let wake_up = WakeUp { ts_ns, waker, stack: WakerStack::Here(stack), in_dpc: wake.in_dpc, is_early: false };
            let history = self.threads.entry(woken).or_default();
            if history.off_cpu.is_outdated_by(Some(wake_up), self.complete_from_ns) {
                (history.off_cpu, history.missing) = (OffCpu::default(), MissingHistory::Nothing);
            }
            history.off_cpu = history.off_cpu.followed_by(Some(wake_up));
            history.last_woken = Some(wake_up);
        }
        self.wakes.push(WakeRow { ts_ns, wake: *wake, woken, waker, stack, cpu });
    }

    /// Ends each CPU's last run, and returns the number of chain breaks in the chunk.
    pub fn end(&mut self, neighbours: &[Neighbours]) -> u64 {
        for (cpu, neighbours) in neighbours.iter().enumerate() {
            if let (Some(row), Some(next)) = (self.latest[cpu], neighbours.next_switch) {
                self.end_run(row, next.when.ts_ns, next.old_tid);
            }
        }
        std::mem::take(&mut self.chain_breaks)
    }

    pub fn link(&mut self, carried: &mut CarriedThreads, stacks: &KnownStacks) {
        for (index, missing) in self.incomplete.drain(..) {
            let row = &mut self.switches[index];
            if let Some(earlier) = row.thread.and_then(|thread| carried.0.get(&thread)) {
                row.before = earlier.complete(row.before, missing, self.complete_from_ns);
            }
        }
        for (thread, ThreadHistory { mut off_cpu, mut last_woken, missing }) in self.threads.drain() {
            for woken in off_cpu.woken.iter_mut().chain(&mut last_woken) {
                woken.stack = WakerStack::Earlier(woken.stack.id(stacks));
            }
            let earlier = carried.0.entry(thread).or_default();
            earlier.off_cpu = earlier.complete(off_cpu, missing, self.complete_from_ns);
            earlier.last_woken = last_woken;
        }
    }

    /// Returns the thread and length of each run whose length is known.
    pub fn runs(&self) -> impl Iterator<Item = (Option<ThreadKey>, i64)> {
        self.switches.iter().filter_map(|row| Some((row.thread, row.run_ns?)))
    }

    pub fn switch_columns(&self, texts: &Dictionaries, stacks: &KnownStacks) -> Columns {
        let waker = |row: &SwitchRow| row.before.wake_up()?.waker;
        let wait_reason =
            |row: &SwitchRow| row.before.left.filter(|left| left.state.is_some_and(ThreadState::is_waiting))?.reason;
        Columns::of(&self.switches)
            .int64("ts_ns", |row| Some(row.ts_ns))
            .int32("cpu", |row| Some(row.cpu.into()))
            .int32("priority", |row| row.switch.new_priority.map(i32::from))
            .int32("old_tid", |row| to_i32(row.switch.old_tid))
            .id("old_thread_key", |row| row.old_thread)
            .coded("old_state", &texts.thread_states, |row| Some(row.switch.old_state?.0.into()))
            .coded("old_wait_reason", &texts.wait_reasons, |row| row.switch.old_wait_reason.map(i32::from))
            .int64("last_switch_out_ns", |row| Some(row.before.left?.ts_ns))
            .int64("ready_ts_ns", |row| row.before.ready_ns())
            .int64("off_cpu_ns", |row| Some(row.ts_ns - row.before.left?.ts_ns))
            .int64("wait_ns", |row| Some(row.before.ready_ns()? - row.before.left?.ts_ns))
            .int64("ready_ns", |row| Some(row.ts_ns - row.before.ready_ns()?))
            .int64("run_ns", |row| row.run_ns)
            .coded("wait_reason", &texts.wait_reasons, |row| wait_reason(row).map(i32::from))
            .flag("readied_by_dpc", |row| Some(row.before.wake_up()?.in_dpc))
            .id("stack_id", |row| stacks.get(row.stack))
            .id("ready_stack_id", |row| row.before.wake_up()?.stack.id(stacks))
            .int32("old_priority", |row| row.switch.old_priority.map(i32::from))
            .coded("last_state", &texts.thread_states, |row| Some(row.before.left?.state?.0.into()))
            .finish()
            .and(texts.thread_columns(&self.switches, |row| row.thread))
            .and(texts.waker_columns(&self.switches, waker))
    }

    pub fn wake_columns(&self, texts: &Dictionaries, stacks: &KnownStacks) -> Columns {
        Columns::of(&self.wakes)
            .int64("ts_ns", |row| Some(row.ts_ns))
            .int32("cpu", |row| Some(row.cpu.into()))
            .flag("in_dpc", |row| Some(row.wake.in_dpc))
            .id("stack_id", |row| stacks.get(row.stack))
            .coded("adjust_reason", &texts.adjust_reasons, |row| Some(row.wake.adjust_reason.into()))
            .int32("adjust_increment", |row| Some(row.wake.adjust_increment.into()))
            .finish()
            .and(texts.thread_columns(&self.wakes, |row| row.woken))
            .and(texts.waker_columns(&self.wakes, |row| row.waker))
    }
}
