//! The state of the agent guard: a worktree's controls, and each task's counters.

use std::fs::File;
use std::path::PathBuf;

use saf_rules::action::requests::AllowRequests;
use saf_rules::document::Version1;
use saf_rules::ids::TaskId;
use saf_rules::spending::Counters;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::directories::Directories;
use crate::error::{Error, Result};
use crate::files;
use crate::permissions::Access;

const BUDGETS: &str = "budgets";
const CONTROLS: &str = "guard.json";
const REQUESTS: &str = "requests.json";
const MUTEX: &str = "guard.mutex";
const CALLS: &str = "guard-calls.json";

/// This clone's copy of a task's counters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meter {
    version: Version1,
    pub counters: Counters,
    /// When an agent last began or ended an action, in Unix seconds.
    pub last_active: Option<i64>,
}

/// The guard's state, locked: no other process in the clone changes it until this is dropped.
pub struct GuardState<'d> {
    directories: &'d Directories,
    _lock: Option<File>,
    is_for_reading: bool,
}

impl<'d> GuardState<'d> {
    pub(crate) fn lock(directories: &'d Directories) -> Result<Self> {
        Ok(Self { directories, _lock: Some(files::lock(&directories.shared().join(MUTEX))?), is_for_reading: false })
    }

    pub(crate) fn lock_to_read(directories: &'d Directories) -> Result<Self> {
        Ok(Self { directories, _lock: files::lock_to_read(&directories.shared().join(MUTEX))?, is_for_reading: true })
    }

    pub(crate) fn unlocked(directories: &'d Directories) -> Self {
        Self { directories, _lock: None, is_for_reading: true }
    }

    pub fn controls<T: DeserializeOwned + Default>(&self) -> Result<T> {
        Ok(files::read_with_backup(&self.directories.own().join(CONTROLS))?.unwrap_or_default())
    }

    pub fn save_controls(&self, controls: &impl Serialize) -> Result<()> {
        files::write_with_backup(&self.directories.own().join(CONTROLS), controls, Access::Private)
    }

    /// The last few tool calls, so that one which is reported twice counts once. Damage is ignored: it costs little.
    pub fn calls<T: DeserializeOwned + Default>(&self) -> T {
        files::read_json(&self.directories.own().join(CALLS)).ok().flatten().unwrap_or_default()
    }

    pub fn save_calls(&self, calls: &impl Serialize) -> Result<()> {
        files::overwrite_json(&self.directories.own().join(CALLS), calls)
    }

    /// What waits for `saf allow` in the clone, or has been allowed. After damage, the agents are asked again.
    pub fn requests(&self, now: i64) -> AllowRequests {
        let stored: Option<AllowRequests> = files::read_json(&self.directories.shared().join(REQUESTS)).ok().flatten();
        stored.unwrap_or_default().without_expired(now)
    }

    pub fn save_requests(&self, requests: &AllowRequests) -> Result<()> {
        let path = self.directories.shared().join(REQUESTS);
        if requests.is_empty() { files::remove(&path) } else { files::update_json(&path, requests) }
    }

    pub fn meter(&self, task: &TaskId) -> Result<Meter> {
        match files::read_json(&self.meter_file(task)) {
            // A user who may not read this clone's counters goes by the ledger's alone.
            Err(error) if self.is_for_reading && error.is_denied() => Ok(Meter::default()),
            read => Ok(read?.unwrap_or_default()),
        }
    }

    pub fn save_meter(&self, task: &TaskId, meter: &Meter) -> Result<()> {
        files::update_json(&self.meter_file(task), meter)
    }

    /// Fails if any task's counters are damaged.
    pub fn check_meters(&self) -> Result<()> {
        self.meter_files().try_for_each(|path| files::read_json::<Meter>(&path).map(drop))
    }

    /// Sets damaged counters aside, and returns their new paths. Their task is stopped, in case it was before the damage.
    /// `known` gives what the ledger has of a task's counters.
    pub fn repair_meters(&self, known: impl Fn(&TaskId) -> Option<Counters>) -> Result<Vec<PathBuf>> {
        let mut moved = Vec::new();
        for path in Vec::from_iter(self.meter_files()) {
            match files::read_json::<Meter>(&path) {
                Ok(_) => continue,
                Err(Error::Damaged { .. }) => moved.push(files::set_aside(&path)?),
                Err(other) => return Err(other),
            }
            let task = path.file_stem().and_then(|name| name.to_str()?.parse().ok());
            let mut counters = task.and_then(|task| known(&task)).unwrap_or_default();
            counters.stopped = Some("its counters were damaged".to_owned());
            files::write_json(&path, &Meter { counters, ..Meter::default() }, Access::Private)?;
        }
        Ok(moved)
    }

    fn meter_files(&self) -> impl Iterator<Item = PathBuf> {
        let entries = self.directories.shared().join(BUDGETS).read_dir().into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|extension| extension == "json"))
    }

    fn meter_file(&self, task: &TaskId) -> PathBuf {
        self.directories.shared().join(BUDGETS).join(format!("{task}.json"))
    }
}
