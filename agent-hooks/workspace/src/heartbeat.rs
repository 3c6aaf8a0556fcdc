//! Notes until when a command ran, so that a recovery can tell its changes from later ones.

use std::fs::File;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use crate::journal::{LATEST, Store};

const BEAT: Duration = Duration::from_millis(100);
/// A command may write between the last beat and its own end.
const GRACE: Duration = Duration::from_millis(500);

impl Store {
    pub fn with_heartbeat<T>(&self, act: impl FnOnce() -> T) -> T {
        let file = File::options().write(true).open(self.directory.join(LATEST));
        let (running, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let beat = || file.as_ref().is_ok_and(|file| file.set_modified(SystemTime::now()).is_ok());
                while beat() && ended.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {}
            });
            let _running = running;
            act()
        })
    }

    /// When the latest transaction's command had ended, at the latest.
    pub fn end_of_command(&self) -> Option<SystemTime> {
        self.directory.join(LATEST).metadata().and_then(|found| found.modified()).ok()?.checked_add(GRACE)
    }
}
