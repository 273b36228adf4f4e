use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

pub fn cpu_count() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Runs `job` on each item, and returns the results in the items' order. It uses its own threads and no shared pool, so
/// a job may block or take locks.
pub fn map_in_parallel<'a, Item: Sync, Out: Send>(
    items: &'a [Item],
    threads: usize,
    job: impl Fn(&'a Item) -> Out + Sync,
) -> Vec<Out> {
    let next = AtomicUsize::new(0);
    let work = || {
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < items.len());
        std::iter::from_fn(take).map(|index| (index, job(&items[index]))).collect::<Vec<_>>()
    };
    let mut done = thread::scope(|scope| {
        // If a thread cannot be spawned, the remaining threads do its share.
        let helpers: Vec<_> =
            (1..threads.min(items.len())).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
        let mut done = work();
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        done
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, out)| out).collect()
}
