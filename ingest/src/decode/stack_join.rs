//! Finds each event's kernel and user half.
//!
//! A stack record names its event by time and thread. The user half is walked only when the
//! thread next leaves the kernel, so it can come much later and on another CPU, and one walk
//! serves every event since the thread entered the kernel, though it names only the first:
//!
//! ```text
//! event 1, kernel 1 · · · event 2, kernel 2 · · · · · · user (names event 1)
//! └──────────────── the span that it serves ─────────────┘
//! ```

use foldhash::HashMap;

use super::event::{Body, Event, Half, Loaded};
use crate::etl::record::NO_ID;
use crate::ids::{HalfId, Id};

/// Bounds the search on a coarse clock, where one tick holds thousands of events.
const MAX_CANDIDATES: usize = 4096;

impl Event {
    #[inline(always)]
    fn has_room_for(&self, half: &Half) -> bool {
        let slot = if half.stack.is_kernel { self.kernel_half } else { self.user_half };
        slot.is_none() && !matches!(self.body, Body::Interrupt(_) | Body::DiskIo(_))
    }

    #[inline(always)]
    fn claim(&mut self, half: &mut Half, index: usize) {
        *(if half.stack.is_kernel { &mut self.kernel_half } else { &mut self.user_half }) =
            Some(HalfId::from_index(index));
        self.tid = half.stack.tid;
        half.is_claimed = true;
    }
}

/// Nearly every half follows its event on the same CPU, which also tells idle threads apart.
pub fn join_on_own_cpu(loaded: &mut Loaded) {
    let events = &mut loaded.events[..];
    for (index, half) in loaded.halves.iter_mut().enumerate() {
        let tick = (half.cpu, half.stack.event_ns);
        let is_before = |event: &Event| (event.cpu, event.ts_ns, event.order) < (tick.0, tick.1, half.order);
        let hint = half.events_before as usize;
        let hint_holds = events[..hint].last().is_some_and(is_before) && !events.get(hint).is_some_and(is_before);
        let place = if hint_holds { hint } else { events.partition_point(is_before) };

        let in_tick = |&candidate: &usize| (events[candidate].cpu, events[candidate].ts_ns) == tick;
        let nearest_first = (0..place).rev().take_while(in_tick).chain((place..events.len()).take_while(in_tick));
        let candidates = nearest_first.take(MAX_CANDIDATES).filter(|&candidate| events[candidate].has_room_for(half));
        let of_thread = |tid| candidates.clone().find(|&candidate| events[candidate].tid == tid);
        if let Some(found) = of_thread(half.stack.tid).or_else(|| of_thread(NO_ID)) {
            events[found].claim(half, index);
        }
    }
}

pub fn join_across_cpus(loaded: &mut Loaded) {
    for (index, half) in
        loaded.halves.iter_mut().enumerate().filter(|(_, half)| !half.is_claimed && half.stack.tid != 0)
    {
        let first = loaded.merged.partition_point(|entry| entry.0 < half.stack.event_ns);
        let tick =
            loaded.merged[first..].iter().take_while(|entry| entry.0 == half.stack.event_ns).take(MAX_CANDIDATES);
        let is_its_event = |event: &Event| event.tid == half.stack.tid && event.has_room_for(half);
        if let Some(found) =
            tick.map(|entry| entry.1 as usize).find(|&candidate| is_its_event(&loaded.events[candidate]))
        {
            loaded.events[found].claim(half, index);
        }
    }
}

struct UserHalf {
    logged_ns: i64,
    event_ns: i64,
    /// The earliest `event_ns` of this one and those logged later.
    reach_ns: i64,
    id: HalfId,
}

/// Gives each kernel half without a user half the one whose span holds its event. A user half
/// that names a later event is not taken: the thread may have been in user mode in between.
pub fn share_user_halves(loaded: &mut Loaded) {
    let lacks_user_half = |event: &Event| event.kernel_half.is_some() && event.user_half.is_none() && event.tid != 0;
    let mut by_thread: HashMap<u32, Vec<UserHalf>> = HashMap::default();
    for event in loaded.events.iter().filter(|event| lacks_user_half(event)) {
        by_thread.entry(event.tid).or_default();
    }
    if by_thread.is_empty() {
        return;
    }
    for (index, half) in loaded.halves.iter().enumerate().filter(|(_, half)| !half.stack.is_kernel) {
        if let Some(halves) = by_thread.get_mut(&half.stack.tid) {
            let (logged_ns, event_ns) = (half.logged_ns, half.stack.event_ns);
            halves.push(UserHalf { logged_ns, event_ns, reach_ns: event_ns, id: HalfId::from_index(index) });
        }
    }
    for halves in by_thread.values_mut() {
        halves.sort_by_key(|half| half.logged_ns);
        let mut reach_ns = i64::MAX;
        for half in halves.iter_mut().rev() {
            reach_ns = reach_ns.min(half.event_ns);
            half.reach_ns = reach_ns;
        }
    }
    for event in loaded.events.iter_mut().filter(|event| lacks_user_half(event)) {
        let halves = &by_thread[&event.tid];
        let later = &halves[halves.partition_point(|half| half.logged_ns < event.ts_ns)..];
        let shared =
            later.iter().take_while(|half| half.reach_ns <= event.ts_ns).find(|half| half.event_ns <= event.ts_ns);
        (event.user_half, event.shares_user_half) = (shared.map(|half| half.id), true);
    }
}
