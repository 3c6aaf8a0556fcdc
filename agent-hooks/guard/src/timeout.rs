//! Work that the guard can give up on, so that it still answers its client in time.

use std::sync::mpsc;
use std::time::Duration;

/// Runs `work` on a thread of its own, and gives up on it after `timeout` or a panic.
pub fn run_within<T: Send + 'static>(
    timeout: Duration,
    stack_bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().stack_size(stack_bytes).spawn(move || sender.send(work())).ok()?;
    receiver.recv_timeout(timeout).ok()
}
