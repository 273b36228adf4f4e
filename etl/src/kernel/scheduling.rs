//! Context switches, plain and compact, and wake-ups.

use std::ops::RangeInclusive;

use crate::clock::TraceClock;
use crate::record::{NO_ID, Record};

pub const THREAD_STATES: [&str; 10] = [
    "Initialized",
    "Ready",
    "Running",
    "Standby",
    "Terminated",
    "Waiting",
    "Transition",
    "DeferredReady",
    "GateWait",
    "WaitingForProcessInSwap",
];

pub const WAIT_REASONS: [&str; 43] = [
    "Executive",
    "FreePage",
    "PageIn",
    "PoolAllocation",
    "DelayExecution",
    "Suspended",
    "UserRequest",
    "WrExecutive",
    "WrFreePage",
    "WrPageIn",
    "WrPoolAllocation",
    "WrDelayExecution",
    "WrSuspended",
    "WrUserRequest",
    "WrEventPair",
    "WrQueue",
    "WrLpcReceive",
    "WrLpcReply",
    "WrVirtualMemory",
    "WrPageOut",
    "WrRendezvous",
    "WrKeyedEvent",
    "WrTerminated",
    "WrProcessInSwap",
    "WrCpuRateControl",
    "WrCalloutStack",
    "WrKernel",
    "WrResource",
    "WrPushLock",
    "WrMutex",
    "WrQuantumEnd",
    "WrDispatchInt",
    "WrPreempted",
    "WrYieldExecution",
    "WrFastMutex",
    "WrGuardedMutex",
    "WrRundown",
    "WrAlertByThreadId",
    "WrDeferredPreempt",
    "WrPhysicalFault",
    "WrIoRing",
    "WrMdlCache",
    "WrRcu",
];

pub const ADJUST_REASONS: [&str; 3] = ["None", "Unwait", "Boost"];

/// An index into [`THREAD_STATES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadState(pub u8);

impl ThreadState {
    const TERMINATED: Self = Self(4);
    const WAITING: Self = Self(5);

    /// Whether the thread was preempted or yielded, and so needs a CPU but no wake-up. Windows logs such a thread as
    /// Standby or Running if another CPU has already taken it.
    pub fn is_runnable(self) -> bool {
        matches!(self.0, 1 | 2 | 3 | 7)
    }

    /// Waiting, GateWait and WaitingForProcessInSwap all have a wait reason and end with a wake-up.
    pub fn is_waiting(self) -> bool {
        matches!(self.0, 5 | 8 | 9)
    }

    pub fn is_terminated(self) -> bool {
        self == Self::TERMINATED
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Switch {
    /// The thread that starts to run. In a compact switch this is [`NO_ID`], because only the next switch on the same
    /// CPU names the thread.
    pub new_tid: u32,
    pub old_tid: u32,
    pub new_priority: Option<i8>,
    pub old_priority: Option<i8>,
    pub old_state: Option<ThreadState>,
    pub old_wait_reason: Option<u8>,
}

impl Switch {
    #[inline(always)]
    pub fn parse(record: &Record) -> Option<Self> {
        let mut fields = record.payload();
        let (new_tid, old_tid) = (fields.u32()?, fields.u32()?);
        let [new_priority, old_priority, _, _, reason, _, state, _] = fields.array()?;
        Some(Self {
            new_tid,
            old_tid,
            new_priority: Some(new_priority as i8),
            old_priority: Some(old_priority as i8),
            old_state: Some(ThreadState(state)),
            old_wait_reason: Some(reason),
        })
    }
}

/// Calls `each` with the time and content of every switch in a compact batch.
///
/// Returns `None` if the batch ends inside a packet or a time is out of range. `each` has then been called for the
/// switches before that point.
#[inline(always)]
pub fn expand_batch(
    record: &Record,
    clock: &TraceClock,
    os_build: u32,
    mut each: impl FnMut(i64, Switch),
) -> Option<()> {
    let mut fields = record.payload();
    let mut ticks = fields.i64()?;
    let (tids, _) = fields.bytes(64)?.as_chunks::<4>();
    let base_priorities: [u8; 16] = fields.array()?;
    while let Some(first_byte) = fields.rest().first() {
        let form = first_byte & 3;
        let packet = match form {
            0 => fields.u16()?.into(),
            1 | 2 => fields.u32()?.into(),
            _ => fields.u64()?,
        };
        let bits = |first: u32, count: u32| (packet >> first & ((1 << count) - 1)) as usize;
        let (delta, thread) = match form {
            0 | 1 => (bits(2, 30), None),
            2 => {
                let priority = base_priorities[bits(2, 4)].wrapping_add(bits(6, 3) as u8);
                (bits(15, 17), Some((bits(2, 4), priority, bits(9, 6))))
            }
            _ => (bits(2, 30), Some((bits(32, 4), bits(42, 5) as u8, bits(36, 6)))),
        };
        ticks = ticks.checked_add(delta as i64)?;
        let (old_state, old_wait_reason) = thread.map_or((None, None), |(.., code)| unpack_code(code as u8, os_build));
        let switch = Switch {
            new_tid: NO_ID,
            old_tid: thread.map_or(0, |(index, ..)| u32::from_le_bytes(tids[index])),
            new_priority: None,
            old_priority: thread.map(|(_, priority, _)| priority as i8),
            old_state,
            old_wait_reason,
        };
        each(clock.ns(ticks)?, switch);
    }
    Some(())
}

/// Later builds may have more wait reasons.
const LATEST_KNOWN_BUILD: u32 = 26200;

/// Returns the possible numbers of wait reasons in a Windows build, according to Microsoft's public PDBs.
fn wait_reason_counts(os_build: u32) -> RangeInclusive<u8> {
    match os_build {
        ..=7601 => 37..=37,
        7602..9200 => 37..=39,
        9200..=15063 => 39..=39,
        15064..16299 => 39..=40,
        16299..=19045 => 40..=40,
        19046..22000 => 40..=41,
        22000 => 41..=41,
        22001..22621 => 41..=42,
        22621..=22631 => 42..=42,
        22632..26100 => 42..=43,
        26100.. => 43..=43,
    }
}

/// Splits a compact switch's code into a state and a wait reason. A code below the build's number of wait reasons is a
/// wait reason. Any other code is that number plus a state.
///
/// That number is known only for some builds. For the others this picks the likeliest meaning, and
/// [`knows_compact_states`] returns false so that the caller can warn.
fn unpack_code(code: u8, os_build: u32) -> (Option<ThreadState>, Option<u8>) {
    let reason_counts = wait_reason_counts(os_build);
    if code < *reason_counts.start() {
        return (Some(ThreadState::WAITING), Some(code));
    }
    if reason_counts.start() == reason_counts.end() {
        return (Some(ThreadState(code - reason_counts.start())), None);
    }
    let states = reason_counts.filter_map(|count| code.checked_sub(count)).map(ThreadState);
    // Ready and Standby are by far the commonest, and both mean that the thread was preempted.
    let likeliest = [1, 3, 4, 7].into_iter().map(ThreadState).find(|state| states.clone().any(|seen| seen == *state));
    match likeliest {
        None if usize::from(code) < WAIT_REASONS.len() => (Some(ThreadState::WAITING), Some(code)),
        state => (state, None),
    }
}

/// Whether [`expand_batch`] is sure of the states in this build's compact switches.
pub fn knows_compact_states(os_build: u32) -> bool {
    let counts = wait_reason_counts(os_build);
    counts.start() == counts.end() && os_build <= LATEST_KNOWN_BUILD
}

#[derive(Clone, Copy, Debug)]
pub struct Wake {
    pub woken_tid: u32,
    pub adjust_reason: u8,
    pub adjust_increment: i8,
    pub in_dpc: bool,
}

impl Wake {
    #[inline(always)]
    pub fn parse(record: &Record) -> Option<Self> {
        let mut fields = record.payload();
        Some(Self {
            woken_tid: fields.u32()?,
            adjust_reason: fields.u8()?,
            adjust_increment: fields.i8()?,
            in_dpc: fields.u8()? & 1 != 0,
        })
    }
}
