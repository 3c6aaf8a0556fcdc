//! Spreads work over several threads.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

const MAX_THREADS: usize = 32;
/// Starting a thread is not worth it for fewer items.
const ITEMS_PER_THREAD: usize = 8;

/// The result of `act` for each item, in their order. It is for disk syncs: the disk can serve many with one flush.
pub fn map_in_parallel<T: Sync, R: Send + Sync>(items: &[T], act: impl Fn(&T) -> R + Sync) -> Vec<R> {
    map_with_helpers(MAX_THREADS, items, act)
}

/// The same, with at most `helpers` threads beside this one.
pub(crate) fn map_with_helpers<T: Sync, R: Send + Sync>(
    helpers: usize,
    items: &[T],
    act: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let (next, results) = (AtomicUsize::new(0), Vec::from_iter(items.iter().map(|_| OnceLock::new())));
    let work = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            results[index].get_or_init(|| act(item));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..(items.len() / ITEMS_PER_THREAD).min(helpers) {
            // If a thread cannot start, the other threads take its items.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
