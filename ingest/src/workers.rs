//! Runs numbered jobs on every thread of the current pool.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use crate::error::Result;

/// Starts the jobs `0..count` in order. Each thread has its own state, and all the states are returned.
///
/// A job may wait for an earlier one without deadlock, because that one is already running or done. This holds only
/// if jobs start no parallel work themselves. After an error no more jobs start.
pub fn run_in_order<State: Send>(
    count: usize,
    new_state: impl Fn() -> State + Sync,
    job: impl Fn(&mut State, usize) -> Result<()> + Sync,
) -> Result<Vec<State>> {
    let next = AtomicUsize::new(0);
    let work = |_| {
        let mut state = new_state();
        loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            if number >= count {
                return Ok(state);
            }
            job(&mut state, number).inspect_err(|_| next.store(count, Ordering::Relaxed))?;
        }
    };
    (0..rayon::current_num_threads().min(count)).into_par_iter().with_max_len(1).map(work).collect()
}

pub fn thread_pool(threads: usize) -> Result<rayon::ThreadPool, rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()
}

/// Locks `mutex` and ignores poisoning, because the panic that poisoned it is already propagating.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn into_inner<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Returns the first `size` bytes of a reused buffer. They can hold old data, since only growth is zeroed.
pub fn scratch(buffer: &mut Vec<u8>, size: usize) -> &mut [u8] {
    if buffer.len() < size {
        buffer.resize(size, 0);
    }
    &mut buffer[..size]
}
