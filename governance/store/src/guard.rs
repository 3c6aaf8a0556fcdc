//! The state of the agent guard: a worktree's controls, and each task's counters.

use std::fs::File;
use std::path::PathBuf;

use saf_rules::document::Version1;
use saf_rules::ids::TaskId;
use saf_rules::spending::Counters;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::permissions::Access;
use crate::{Local, Result, files};

const BUDGETS: &str = "budgets";
const CONTROLS: &str = "guard.json";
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

/// The guard's state, which no other process in the clone changes while this lives.
pub struct GuardState<'l> {
    local: &'l Local,
    _lock: Option<File>,
    is_for_reading: bool,
}

impl Local {
    pub fn lock_guard(&self) -> Result<GuardState<'_>> {
        Ok(GuardState { local: self, _lock: Some(files::lock(&self.shared.join(MUTEX))?), is_for_reading: false })
    }

    /// The same for a caller that will save nothing. It needs no write access.
    pub fn read_guard(&self) -> Result<GuardState<'_>> {
        Ok(GuardState { local: self, _lock: files::lock_to_read(&self.shared.join(MUTEX))?, is_for_reading: true })
    }
}

impl GuardState<'_> {
    pub fn controls<T: DeserializeOwned + Default>(&self) -> Result<T> {
        Ok(files::read_with_backup(&self.local.own.join(CONTROLS))?.unwrap_or_default())
    }

    pub fn save_controls(&self, controls: &impl Serialize) -> Result<()> {
        files::write_with_backup(&self.local.own.join(CONTROLS), controls, Access::Private)
    }

    /// What is remembered of the last few calls. Losing it costs a second count at most.
    pub fn calls<T: DeserializeOwned + Default>(&self) -> T {
        self.local.note(CALLS).unwrap_or_default()
    }

    pub fn save_calls(&self, calls: &impl Serialize) -> Result<()> {
        files::overwrite_json(&self.local.own.join(CALLS), calls)
    }

    pub fn meter(&self, task: &TaskId) -> Result<Meter> {
        match files::read_json(&self.meter_file(task)) {
            // Another user sees the counters that the ledger has.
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

    /// Sets damaged counters aside, and returns where. Their task is stopped, since it may have been before.
    /// `known` gives what the ledger has of a task's counters.
    pub fn repair_meters(&self, known: impl Fn(&TaskId) -> Option<Counters>) -> Result<Vec<PathBuf>> {
        let mut moved = Vec::new();
        for path in Vec::from_iter(self.meter_files()) {
            if let Err(damage) = files::read_json::<Meter>(&path) {
                moved.push(self.local.set_aside(damage)?);
                let task = path.file_stem().and_then(|name| name.to_str()?.parse().ok());
                let mut meter =
                    Meter { counters: task.and_then(|task| known(&task)).unwrap_or_default(), ..Meter::default() };
                meter.counters.stopped = Some("its counters were damaged".to_owned());
                files::write_json(&path, &meter, Access::Private)?;
            }
        }
        Ok(moved)
    }

    fn meter_files(&self) -> impl Iterator<Item = PathBuf> {
        let paths =
            self.local.shared.join(BUDGETS).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"))
    }

    fn meter_file(&self, task: &TaskId) -> PathBuf {
        self.local.shared.join(BUDGETS).join(format!("{task}.json"))
    }
}
