//! Merges the CPUs' events into one order.

use std::collections::VecDeque;

use super::event::{Body, ChunkEvent, MergedEvent};

/// Lists the next CPU's events, which follow those that `merged` lists already.
pub fn append_cpu(events: &[ChunkEvent], merged: &mut Vec<MergedEvent>) {
    let entry = |(index, event): (u32, &ChunkEvent)| MergedEvent {
        ts_ns: event.ts_ns,
        index,
        scheduling_cpu: is_scheduling(event).then_some(event.cpu),
    };
    let indexes = merged.len() as u32..(merged.len() + events.len()) as u32;
    merged.extend(indexes.zip(events).map(entry));
}

/// Sorts `merged` by time. Each CPU's events keep their order.
pub fn merge_cpus(events: &[ChunkEvent], merged: &mut [MergedEvent]) {
    merged.sort_by_key(|entry| entry.ts_ns);
    for tick in merged.chunk_by_mut(|a, b| a.ts_ns == b.ts_ns).filter(|tick| tick.len() > 1) {
        let mut cpus = tick.iter().filter_map(|entry| entry.scheduling_cpu);
        if cpus.next().is_some_and(|first| cpus.any(|other| other != first)) {
            order_causally(events, tick);
        }
    }
}

fn is_scheduling(event: &ChunkEvent) -> bool {
    matches!(event.body, Body::Switch(_) | Body::Wake(_))
}

/// Orders events that have the same timestamp on several CPUs, so that a thread is switched out, then woken, then
/// switched in. Ordering them by CPU number could lose the start of the wait, or its waker.
fn order_causally(events: &[ChunkEvent], tick: &mut [MergedEvent]) {
    let event = |entry: &MergedEvent| &events[entry.index as usize];
    let by_cpu = tick.chunk_by(|a, b| event(a).cpu == event(b).cpu);
    let mut queues: Vec<VecDeque<MergedEvent>> = by_cpu.map(|entries| entries.iter().copied().collect()).collect();
    for place in tick {
        queues.retain(|queue| !queue.is_empty());
        let can_go = |this: &usize| {
            let pending = |queue: usize| {
                queues[queue].iter().map(event).filter(|event| is_scheduling(event)).take(MAX_LOOK_AHEAD)
            };
            let mut others = (0..queues.len()).filter(|other| other != this);
            !is_scheduling(event(&queues[*this][0])) || !others.any(|other| must_follow(pending(*this), pending(other)))
        };
        let chosen = (0..queues.len()).find(can_go).unwrap_or(0);
        if let Some(entry) = queues[chosen].pop_front() {
            *place = entry;
        }
    }
}

/// Bounds the work on a coarse clock, where one tick holds thousands of events.
const MAX_LOOK_AHEAD: usize = 64;

/// Returns whether the first event of `ours` must come after some event of `theirs`, which are on another CPU.
fn must_follow<'a>(
    mut ours: impl Iterator<Item = &'a ChunkEvent>,
    theirs: impl Iterator<Item = &'a ChunkEvent> + Clone,
) -> bool {
    let switched_out =
        |event: &ChunkEvent| if let Body::Switch(switch) = event.body { Some(switch.old_tid) } else { None };
    let runs_there = |tid| theirs.clone().find_map(switched_out) == Some(tid);
    match ours.next() {
        Some(ChunkEvent { body: Body::Wake(wake), .. }) => runs_there(wake.woken_tid),
        Some(&ChunkEvent { tid, .. }) if tid != 0 => {
            let concerns = |event: &ChunkEvent| {
                switched_out(event) == Some(tid) || matches!(event.body, Body::Wake(wake) if wake.woken_tid == tid)
            };
            // If the thread keeps this CPU beyond this tick, its events on the other CPU must have come first.
            runs_there(tid) || (theirs.clone().any(concerns) && ours.find_map(switched_out).is_none())
        }
        _ => false,
    }
}
