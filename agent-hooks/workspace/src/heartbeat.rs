//! Records until when a command was running, so that a recovery can tell its changes from later edits.
//! The record is the modification time of the store's `latest` file.

use std::fs::File;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use crate::store::Store;

const INTERVAL: Duration = Duration::from_millis(100);
/// A command may still write between the last heartbeat and its own end.
const MARGIN: Duration = Duration::from_millis(500);

pub(crate) fn with_heartbeat<T>(store: &Store, act: impl FnOnce() -> T) -> T {
    let file = File::options().write(true).open(store.latest_path());
    // Nothing is sent. Dropping the sender, also in a panic, stops the thread.
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let beat = || file.as_ref().is_ok_and(|file| file.set_modified(SystemTime::now()).is_ok());
            while beat() && ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {}
        });
        let _running = running;
        act()
    })
}

/// A time by which the latest transaction's command had ended.
pub(crate) fn end_of_command(store: &Store) -> Option<SystemTime> {
    store.latest_path().metadata().and_then(|found| found.modified()).ok()?.checked_add(MARGIN)
}
