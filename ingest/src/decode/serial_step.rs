//! The serial step, in which the chunks use a shared state one at a time and in order.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::workers::{into_inner, lock};

struct Queue<State> {
    state: State,
    next: usize,
    is_abandoned: bool,
    busy: Duration,
}

pub struct SerialStep<State> {
    queue: Mutex<Queue<State>>,
    changed: Condvar,
}

/// A chunk's place in the queue for the serial step. If an error or a panic drops it unused, all waiting chunks are
/// released, so that they do not wait forever.
pub struct Ticket<'a, State> {
    step: &'a SerialStep<State>,
    number: usize,
    is_used: bool,
}

impl<State> SerialStep<State> {
    pub fn new(state: State) -> Self {
        Self {
            queue: Mutex::new(Queue { state, next: 0, is_abandoned: false, busy: Duration::ZERO }),
            changed: Condvar::new(),
        }
    }

    pub fn ticket(&self, number: usize) -> Ticket<'_, State> {
        Ticket { step: self, number, is_used: false }
    }

    /// Returns the state, and the total time for which it was in use.
    pub fn finish(self) -> (State, Duration) {
        let queue = into_inner(self.queue);
        (queue.state, queue.busy)
    }
}

impl<State> Ticket<'_, State> {
    /// Waits until all earlier chunks have run, and then runs `work`. Returns `None`, without running it, if
    /// another ticket was dropped unused.
    pub fn run(mut self, work: impl FnOnce(&mut State)) -> Option<()> {
        let must_wait = |queue: &mut Queue<State>| queue.next != self.number && !queue.is_abandoned;
        let waited = self.step.changed.wait_while(lock(&self.step.queue), must_wait);
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
        if queue.is_abandoned {
            return None;
        }
        let start = Instant::now();
        work(&mut queue.state);
        queue.busy += start.elapsed();
        queue.next += 1;
        self.is_used = true;
        Some(())
    }
}

impl<State> Drop for Ticket<'_, State> {
    fn drop(&mut self) {
        if !self.is_used {
            lock(&self.step.queue).is_abandoned = true;
        }
        self.step.changed.notify_all();
    }
}
