//! Waits for something that cannot be waited on with a time limit, such as a child process.

use std::io;
use std::time::{Duration, Instant};

/// Repeats `attempt` until it gives something or `timeout` has passed, less often as time goes by.
pub fn poll<T>(timeout: Duration, mut attempt: impl FnMut() -> io::Result<Option<T>>) -> io::Result<Option<T>> {
    let started = Instant::now();
    loop {
        match attempt()? {
            None if started.elapsed() < timeout => {
                std::thread::sleep(
                    (started.elapsed() / 20).clamp(Duration::from_micros(200), Duration::from_millis(20)),
                );
            }
            outcome => return Ok(outcome),
        }
    }
}
