//! The clone's open actions, and the counter that numbers its changes. The field names are a stored format.
//!
//! It is one file for all worktrees, because an action may end in another one than it began in.

use std::fs::File;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use saf_engine::{Error, Result};
use saf_rules::document::Version1;
use saf_rules::ids::AgentName;
use saf_rules::undo::{ChangeId, KEEP_SECONDS, MAX_RUNNING_MS};
use saf_snapshot::fail_point;
use saf_store::Local;
use serde::{Deserialize, Serialize};

use super::list::ChangeList;

const LOCK_TIMEOUT: Duration = Duration::from_secs(4);
/// Every call of the hook reads the file, so it must stay small.
const MAX_SETTLED: usize = 16;
const MAX_OPEN: usize = 128;

#[derive(Default, Serialize, Deserialize)]
pub struct Actions {
    version: Version1,
    last_id: ChangeId,
    /// How much content has been saved since old changes were last removed.
    pub new_bytes: u64,
    /// Oldest first. An action that works in several worktrees is here once for each.
    pub open: Vec<OpenAction>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenAction {
    /// Every change with a higher id was recorded after the action began.
    pub id: ChangeId,
    pub agent: AgentName,
    /// The top of the work tree.
    pub worktree: PathBuf,
    /// A digest of what it does.
    pub mark: String,
    pub call_id: Option<String>,
    pub routes: Vec<String>,
    pub began_ms: i64,
    /// It was put to a person, who may have declined.
    pub was_asked: bool,
    pub overlapped_another_agent: bool,
    /// Once it has been settled, the changes that were recorded for it then.
    pub settled: Option<Vec<ChangeId>>,
}

impl OpenAction {
    pub fn is_recent(&self, now_ms: i64) -> bool {
        now_ms - self.began_ms < MAX_RUNNING_MS
    }
}

impl Actions {
    /// Without the lock, so it may be outdated, or empty while it is being written.
    pub fn peek(local: &Local) -> Self {
        local.undo_files().actions().unwrap_or_default()
    }

    /// Like `peek`, but its last id is never lower than that of a change.
    pub fn read(local: &Local) -> Self {
        local.undo_files().actions().unwrap_or_else(|| {
            let newest = |worktree: &Local| ChangeList::of(worktree).ids().pop();
            Self {
                last_id: local.all_worktrees().iter().filter_map(newest).max().unwrap_or_default(),
                ..Self::default()
            }
        })
    }

    pub fn last_id(&self) -> ChangeId {
        self.last_id
    }

    /// An id that `list` does not have. It may have a higher one than the counter after a loss of power.
    pub fn new_id(&mut self, list: &ChangeList) -> ChangeId {
        loop {
            self.last_id = self.last_id.next();
            if list.get(self.last_id).is_none() {
                return self.last_id;
            }
        }
    }

    pub fn get_mut(&mut self, id: ChangeId) -> Option<&mut OpenAction> {
        self.open.iter_mut().find(|open| open.id == id)
    }

    pub fn add(&mut self, mut action: OpenAction) {
        for other in &mut self.open {
            let is_running = other.settled.is_none() && !other.was_asked && other.is_recent(action.began_ms);
            if other.worktree == action.worktree && other.agent != action.agent {
                other.overlapped_another_agent = true;
                action.overlapped_another_agent |= is_running;
            }
        }
        let settled = self.open.iter().filter(|open| open.settled.is_some()).map(|open| open.id);
        let forgotten = Vec::from_iter(settled.rev().skip(MAX_SETTLED));
        self.open.retain(|open| action.began_ms - open.began_ms < KEEP_SECONDS * 1000 && !forgotten.contains(&open.id));
        self.open.push(action);
        self.open.drain(..self.open.len().saturating_sub(MAX_OPEN));
    }
}

/// While it exists, no other process in the clone begins an action or records a change.
pub struct LockedActions<'l> {
    local: &'l Local,
    actions: Actions,
    _lock: File,
}

impl<'l> LockedActions<'l> {
    pub fn of(local: &'l Local) -> Result<Self> {
        let lock = local.undo_files().lock(LOCK_TIMEOUT)?;
        let lock = lock.ok_or_else(|| Error::new("another process is recording or undoing a change; try again"))?;
        Ok(Self { local, actions: Actions::read(local), _lock: lock })
    }

    pub fn save(&self) -> Result<()> {
        fail_point::step().map_err(Error::new)?;
        Ok(self.local.undo_files().save_actions(&self.actions)?)
    }
}

impl Deref for LockedActions<'_> {
    type Target = Actions;

    fn deref(&self) -> &Actions {
        &self.actions
    }
}

impl DerefMut for LockedActions<'_> {
    fn deref_mut(&mut self) -> &mut Actions {
        &mut self.actions
    }
}

pub fn now_ms() -> i64 {
    let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    i64::try_from(since.as_millis()).unwrap_or_default()
}
