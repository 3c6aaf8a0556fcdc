//! Waits for the disk in several threads, so that it can serve many syncs with one flush.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

const MAX_HELPERS: usize = 32;
/// Fewer items than this do not pay for a thread.
const ITEMS_PER_HELPER: usize = 8;

/// The result of `act` for each item, in their order.
pub(crate) fn overlapped<T: Sync, R: Send + Sync>(items: &[T], act: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let (next, results) = (AtomicUsize::new(0), Vec::from_iter(items.iter().map(|_| OnceLock::new())));
    let work = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            results[index].get_or_init(|| act(item));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..(items.len() / ITEMS_PER_HELPER).min(MAX_HELPERS) {
            // The others do the work of a thread that cannot start.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
