//! What really happened, in the order of the script. Stacks are frames joined by semicolons.

use crate::handles::Thread;

#[derive(Clone, Debug, Default)]
pub struct Truth {
    pub records: u64,
    pub switches: Vec<TrueSwitch>,
    pub samples: Vec<TrueSample>,
    pub interrupts: Vec<TrueInterrupt>,
    pub ios: Vec<TrueIo>,
    pub changes: Vec<StateChange>,
    /// The time from which the file is complete. A circular file has overwritten some of the earlier records.
    pub complete_from_ns: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Running,
    Ready,
    Waiting,
}

/// A thread's entry into a state.
#[derive(Clone, Copy, Debug)]
pub struct StateChange {
    pub ts_ns: i64,
    pub thread: Thread,
    pub tid: u32,
    pub state: State,
    /// The thread that made it ready. It is `None` after a DPC's wake-up, a preemption or any other change.
    pub waker: Option<Thread>,
}

#[derive(Clone, Debug, Default)]
pub struct TrueSwitch {
    pub ts_ns: i64,
    pub cpu: u16,
    pub pid: u32,
    pub tid: u32,
    pub process_name: String,
    pub last_switch_out_ns: Option<i64>,
    /// When it was woken or preempted.
    pub ready_ns: Option<i64>,
    pub wait_reason: Option<&'static str>,
    /// The tid on the waking CPU and whether a DPC did the waking, or `None` if no wake-up was logged.
    pub waker: Option<(u32, bool)>,
    pub run_ns: Option<i64>,
    pub stack: Option<String>,
    pub ready_stack: Option<String>,
}

#[derive(Clone, Debug)]
pub struct TrueSample {
    pub ts_ns: i64,
    pub cpu: u16,
    pub tid: u32,
    pub process_name: String,
    pub stack: Option<String>,
}

#[derive(Clone, Debug)]
pub struct TrueInterrupt {
    pub start_ns: i64,
    pub ts_ns: i64,
    pub cpu: u16,
    /// The intervals in which it ran itself, without the interrupts nested in it.
    pub fragments: Vec<(i64, i64)>,
}

#[derive(Clone, Debug)]
pub struct TrueIo {
    pub start_ns: i64,
    pub ts_ns: i64,
    pub disk: u32,
    pub tid: u32,
    pub path: Option<String>,
    pub stack: Option<String>,
}
