//! One land runs in a worktree at a time, and the lands of a clone take turns to verify and push.

use std::fs::File;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use saf_engine::tasks::landing_mutex;
use saf_engine::{CommandResult, Context, Result};
use saf_rules::document::Version1;
use saf_store::Local;
use serde::{Deserialize, Serialize};

use super::record::{Record, Running, Step};

const TURN_MUTEX: &str = "land-turn.mutex";
const TURN_NOTE: &str = "land-turn.json";
const HEARTBEAT: Duration = Duration::from_millis(200);

/// Also returns whether it had to wait.
fn lock(path: &Path, before_waiting: impl FnOnce()) -> Result<(File, bool)> {
    if let Some(lock) = saf_store::hold(path, Duration::ZERO)? {
        return Ok((lock, false));
    }
    before_waiting();
    Ok((saf_store::lock(path)?, true))
}

pub struct WorktreeLock(File);

/// A step that was killed.
pub struct Killed {
    pub step: Step,
    /// When it ran, in Unix seconds.
    time: RangeInclusive<i64>,
}

impl WorktreeLock {
    pub fn take(cx: &Context, tell: &dyn Fn(&str)) -> Result<Self> {
        Ok(Self(lock(&landing_mutex(cx), || tell("waiting for another `saf land` in this worktree"))?.0))
    }

    pub fn file(&self) -> &File {
        &self.0
    }

    /// Runs a step that changes files as it likes. The lock's time is kept current meanwhile, so that after a kill the
    /// next land can tell those changes from what a person has done since.
    pub fn during<T>(&self, cx: &Context, step: Step, work: impl FnOnce() -> CommandResult<T>) -> CommandResult<T> {
        let beat = || drop(self.0.set_modified(SystemTime::now()));
        beat();
        Record::update(cx, |record| record.running = Some(Running { step, since: saf_store::now().unix() }))?;
        let outcome = std::thread::scope(|scope| {
            let (_alive, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                    beat();
                }
            });
            work()
        });
        Record::update(cx, |record| record.running = None)?;
        outcome
    }

    pub fn killed_step(&self, cx: &Context) -> Option<Killed> {
        let Running { step, since } = Record::of(cx).running?;
        // Files get their times from a coarser clock, and a beat may come late.
        Some(Killed { step, time: since - 1..=modified(&landing_mutex(cx))? + 1 })
    }
}

impl Killed {
    /// Whether `path` last changed while it ran. `None` if there is no such file.
    pub fn has_written(&self, path: &Path) -> Option<bool> {
        modified(path).map(|time| self.ran_at(time))
    }

    pub fn ran_at(&self, time: i64) -> bool {
        self.time.contains(&time)
    }
}

/// In Unix seconds.
pub fn modified(path: &Path) -> Option<i64> {
    let time = path.symlink_metadata().and_then(|file| file.modified()).ok()?;
    Some(time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs().cast_signed())
}

pub struct Turn {
    _lock: File,
    pub has_waited: bool,
}

#[derive(Serialize, Deserialize)]
struct Holder {
    version: Version1,
    name: String,
}

impl Turn {
    /// `name` is what those who wait for us are told.
    pub fn take(cx: &Context, name: &str, tell: &dyn Fn(&str)) -> Result<Self> {
        let clone = Local::in_directory(cx.local().shared_directory().to_owned());
        let (_lock, has_waited) = lock(&clone.own_directory().join(TURN_MUTEX), || {
            let holder = clone.note(TURN_NOTE).map_or("another worktree".to_owned(), |holder: Holder| holder.name);
            tell(&format!("waiting for its turn: {holder} is landing"));
        })?;
        clone.set_note(TURN_NOTE, Some(&Holder { version: Version1, name: name.to_owned() }))?;
        Ok(Self { _lock, has_waited })
    }
}
