//! Joins each event with the two halves of its stack. Windows logs the kernel frames and the user frames as
//! separate stack records.
//!
//! A stack record identifies its event by time and thread. The user half is walked only when the thread next leaves
//! the kernel, so it can come much later and on another CPU. One user half applies to every event since the thread
//! entered the kernel, though it names only the first:
//!
//! ```text
//! event 1, kernel 1 · · · event 2, kernel 2 · · · · · · user (names event 1)
//! └────────── the events that share the user half ───────┘
//! ```

use foldhash::{HashMap, HashSet};
use xparq_etl::NO_ID;

use super::event::{Body, ChunkEvent, LoadedChunk, LoadedHalf, UserHalf};
use super::surveyed::SurveyedTrace;
use crate::ids::{HalfId, Id};

/// Bounds the search on a coarse clock, where one tick holds thousands of events.
const MAX_CANDIDATES: usize = 4096;

/// TraceEvent joins a kernel half with the thread's next user half even if the thread left the kernel in between.
/// We make the same guess for traces from before Windows 10, because their stacks must equal those of a reference
/// decode that makes it. A diagnostic counts the guesses.
const FIRST_BUILD_WITHOUT_GUESS: u32 = 10240;

impl ChunkEvent {
    #[inline(always)]
    fn has_room_for(&self, half: &LoadedHalf) -> bool {
        let slot = if half.stack.is_kernel { self.kernel_half } else { self.user_half };
        slot.is_none() && !matches!(self.body, Body::Interrupt(_) | Body::DiskIo(_))
    }

    #[inline(always)]
    fn claim(&mut self, half: &LoadedHalf, id: HalfId) {
        *(if half.stack.is_kernel { &mut self.kernel_half } else { &mut self.user_half }) = Some(id);
        self.tid = half.stack.tid;
    }

    #[inline(always)]
    pub fn lacks_user_half(&self) -> bool {
        self.kernel_half.is_some() && self.user_half.is_none() && self.tid != 0
    }
}

/// Joins the half that was just loaded with the event that was logged just before it, or queues it for
/// [`join_on_own_cpu`]. It joins only where that search would give the same result.
#[inline(always)]
pub fn join_or_queue(loaded: &mut LoadedChunk, half: &LoadedHalf, id: HalfId) {
    let tick = (half.cpu, half.stack.event_ns);
    let pending = &mut loaded.pending_halves;
    let events_before = loaded.events.len() as u32;
    let event = match &mut loaded.events[loaded.merged.len()..] {
        [.., last] if last.ts_ns == tick.1 => Some(last),
        // The record of the sampling interrupt can come between a sample and its stack.
        [.., second_last, _] => Some(second_last),
        _ => None,
    };
    let is_its_event = |event: &&mut ChunkEvent| {
        event.ts_ns == tick.1 && event.tid == half.stack.tid && event.cpu == tick.0 && event.has_room_for(half)
    };
    // A queued half of the same tick has the first choice.
    match event.filter(is_its_event).filter(|_| half.stack.tid != NO_ID && pending.latest_tick < Some(tick)) {
        Some(event) => event.claim(half, id),
        None => {
            pending.queue.push_back((id, events_before));
            pending.latest_tick = pending.latest_tick.max(Some(tick));
        }
    }
}

/// Joins a half with an event on the same CPU. This finds nearly all, and it is the only way to tell the idle
/// threads apart, which all have tid 0.
#[inline(always)]
pub fn join_on_own_cpu(loaded: &mut LoadedChunk, id: HalfId, events_before: u32) {
    let events = &mut loaded.events[..];
    let half = &loaded.halves[id.index()];
    let tick = (half.cpu, half.stack.event_ns);
    let is_before = |event: &ChunkEvent| (event.cpu, event.ts_ns, event.order) < (tick.0, tick.1, half.order);
    let hint = events_before as usize;
    let hint = hint - usize::from(events[..hint].last().is_some_and(|last| !is_before(last)));
    let hint_holds = events[..hint].last().is_some_and(is_before) && !events.get(hint).is_some_and(is_before);
    let place = if hint_holds { hint } else { events.partition_point(is_before) };

    let in_tick = |&candidate: &usize| (events[candidate].cpu, events[candidate].ts_ns) == tick;
    let fits = |candidate: usize, tid| events[candidate].has_room_for(half) && events[candidate].tid == tid;
    let of_thread = |tid| {
        let nearest_first = (0..place).rev().take_while(in_tick).chain((place..events.len()).take_while(in_tick));
        nearest_first.take(MAX_CANDIDATES).find(|&candidate| fits(candidate, tid))
    };
    // The search would find the nearest event first, but starting it costs more than this test.
    let nearest = place.checked_sub(1).filter(|nearest| in_tick(nearest) && fits(*nearest, half.stack.tid));
    match nearest.or_else(|| of_thread(half.stack.tid)).or_else(|| of_thread(NO_ID)) {
        Some(found) => events[found].claim(half, id),
        None => loaded.unclaimed_halves.push(id),
    }
}

/// Joins each remaining half with an event of its thread on any CPU.
pub fn join_across_cpus(loaded: &mut LoadedChunk) {
    let unclaimed = loaded.unclaimed_halves.iter().map(|&id| (id, &loaded.halves[id.index()]));
    for (id, half) in unclaimed.filter(|(_, half)| half.stack.tid != 0) {
        let first = loaded.merged.partition_point(|entry| entry.ts_ns < half.stack.event_ns);
        let tick =
            loaded.merged[first..].iter().take_while(|entry| entry.ts_ns == half.stack.event_ns).take(MAX_CANDIDATES);
        let is_its_event = |event: &ChunkEvent| event.tid == half.stack.tid && event.has_room_for(half);
        if let Some(found) = tick.map(|entry| entry.index).find(|&index| is_its_event(&loaded.events[index as usize])) {
            loaded.events[found as usize].claim(half, id);
            loaded.lone_kernel_halves.extend(half.stack.is_kernel.then_some(found));
        }
    }
    loaded.lone_kernel_halves.retain(|&index| loaded.events[index as usize].lacks_user_half());
}

/// The user halves and user-mode samples, in time order, of each thread with an event that has only a kernel half.
pub struct SharedHalves(HashMap<u32, UserMode>);

#[derive(Default)]
struct UserMode {
    halves: Vec<UserHalf>,
    samples_ns: Vec<i64>,
}

impl SharedHalves {
    pub fn new(loaded: &LoadedChunk) -> Self {
        let waiting = loaded.lone_kernel_halves.iter().map(|&index| &loaded.events[index as usize]);
        let mut by_thread: HashMap<u32, UserMode> = HashMap::default();
        waiting.for_each(|event| _ = by_thread.entry(event.tid).or_default());
        for half in &loaded.user_halves {
            if let Some(thread) = by_thread.get_mut(&half.tid) {
                thread.halves.push(*half);
            }
        }
        for (tid, ts_ns) in &loaded.user_samples {
            if let Some(thread) = by_thread.get_mut(tid) {
                thread.samples_ns.push(*ts_ns);
            }
        }
        for UserMode { halves, samples_ns } in by_thread.values_mut() {
            samples_ns.sort_unstable();
            halves.sort_by_key(|half| half.logged_ns);
        }
        Self(by_thread)
    }

    /// Gives each event that has only a kernel half its thread's next user half. It does not if that half names a
    /// later event and a sample shows that the thread left the kernel in between. `later` returns a thread's first
    /// user half after this chunk.
    pub fn share(&self, loaded: &mut LoadedChunk, trace: SurveyedTrace, later: impl Fn(u32) -> Option<HalfId>) {
        let always_shares = trace.recording.header().os_build < FIRST_BUILD_WITHOUT_GUESS;
        for &index in &loaded.lone_kernel_halves {
            let event = &mut loaded.events[index as usize];
            let UserMode { halves, samples_ns } = &self.0[&event.tid];
            let half = |id: &HalfId| &loaded.halves[id.index()];
            let is_earlier = |UserHalf { logged_ns, id, .. }: &UserHalf| {
                *logged_ns == event.ts_ns && half(id).cpu == event.cpu && half(id).order < event.order
            };
            let next = halves[halves.partition_point(|half| half.logged_ns < event.ts_ns)..]
                .iter()
                .find(|half| !is_earlier(half));
            let next = next.filter(|half| half.logged_ns < loaded.window.end).map(|half| half.id);
            let next = next.or_else(|| later(event.tid));
            let owner_at = |ts_ns| trace.catalog.threads.owner(event.tid, ts_ns, event.cpu);
            let has_left_kernel_by = |ts_ns: i64| {
                let here = samples_ns.get(samples_ns.partition_point(|&sample_ns| sample_ns <= event.ts_ns)).copied();
                let later = || Some(trace.findings.first_user_samples.since(event.tid, loaded.window.end)?.0);
                here.or_else(later).is_some_and(|sample_ns| sample_ns <= ts_ns)
            };
            event.user_half = next.filter(|id| {
                let named_ns = half(id).stack.event_ns;
                owner_at(named_ns) == owner_at(event.ts_ns)
                    && (named_ns <= event.ts_ns || always_shares || !has_left_kernel_by(named_ns))
            });
            event.shares_user_half = true;
        }
    }

    /// Returns the threads that may still be waiting for a user half when the chunk ends.
    pub fn waiting_at_end(&self, loaded: &LoadedChunk) -> HashSet<u32> {
        let is_served = |event: &ChunkEvent| {
            let mut logged_ns = self.0[&event.tid].halves.iter().rev().map(|half| half.logged_ns);
            logged_ns.find(|&logged_ns| logged_ns < loaded.window.end).is_some_and(|last_ns| last_ns > event.ts_ns)
        };
        let waiting = loaded.lone_kernel_halves.iter().map(|&index| &loaded.events[index as usize]);
        waiting.filter(|event| !is_served(event)).map(|event| event.tid).collect()
    }
}
