//! The run that this process is carrying out: the journal and the repository that its threads share.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use saf_engine::verify::Failure;
use saf_engine::{CommandResult, Context, Result};
use saf_repo::Id;
use saf_rules::run::RunSettings;
use saf_rules::violation::RunViolation;
use saf_store::Local;
use serde_json::json;

use crate::item::Item;
use crate::journal::{Journal, LOCK};
use crate::repository::SharedRepo;
use crate::step::{StepResult, fail_on};

/// A line for the user.
pub enum Message<'a> {
    /// How the run goes on, for someone who is watching.
    Step(&'a str),
    /// What they must know in any case.
    Note(&'a str),
}

pub type Progress<'a> = &'a (dyn Fn(Message) + Sync);

/// For each verification command, how it has failed, if it has.
pub type Failures = Vec<Option<Failure>>;

/// `Counters` keeps apart what each clone has spent. A run has one set, under this name.
const SPENDER: &str = "run";

pub struct Run<'p> {
    repo: SharedRepo,
    directory: PathBuf,
    journal: Mutex<Journal>,
    /// A copy of the journal's settings, which never change, so that reading them needs no lock.
    settings: RunSettings,
    local: Local,
    progress: Progress<'p>,
    /// They are not in the journal, since the user may repair their machine before they resume.
    base_failures: Mutex<HashMap<Id, Failures>>,
    is_interrupted: AtomicBool,
    /// Keeps other processes from carrying out the same run.
    _lock: File,
}

impl<'p> Run<'p> {
    /// Locks the run in `directory`, and then calls `load` for its journal. `None` if another process has the lock.
    pub fn lock(
        cx: &Context,
        directory: PathBuf,
        progress: Progress<'p>,
        load: impl FnOnce(&Path) -> CommandResult<Journal>,
    ) -> CommandResult<Option<Self>> {
        let Some(lock) = saf_store::hold(&directory.join(LOCK), Duration::ZERO)? else { return Ok(None) };
        let journal = load(&directory)?;
        let (repo, settings, local) = (SharedRepo::new(cx.work_dir()?), journal.settings.clone(), cx.local().clone());
        Ok(Some(Self {
            repo,
            directory,
            journal: journal.into(),
            settings,
            local,
            progress,
            base_failures: Mutex::default(),
            is_interrupted: AtomicBool::new(false),
            _lock: lock,
        }))
    }

    pub fn repo(&self) -> &SharedRepo {
        &self.repo
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn settings(&self) -> &RunSettings {
        &self.settings
    }

    /// Every other use of the journal waits until the guard is dropped.
    pub fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How the verification commands have done on each base. Take this lock before the repository's and the journal's.
    pub fn base_failures(&self) -> MutexGuard<'_, HashMap<Id, Failures>> {
        self.base_failures.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells the run's threads to start no further attempt.
    pub fn interrupt(&self) {
        self.is_interrupted.store(true, Ordering::Relaxed);
    }

    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }

    pub fn item(&self, index: usize) -> Item {
        self.journal().items[index].clone()
    }

    /// Changes the journal, and waits until it is on disk. Each item whose state has changed is logged and shown.
    pub fn update<T>(&self, edit: impl FnOnce(&mut Journal) -> T) -> Result<T> {
        let mut journal = self.journal();
        let states_before = Vec::from_iter(journal.items.iter().map(|item| item.state));
        let outcome = edit(&mut journal);
        for (index, item) in journal.items.iter_mut().enumerate() {
            if states_before.get(index) != Some(&item.state) {
                item.since = saf_store::now().unix();
                item.waiting_for.clear();
            }
        }
        journal.save(&self.directory)?;
        for (item, state_before) in journal.items.iter().zip(states_before) {
            if item.state != state_before {
                self.announce_item(&journal, item)?;
            }
        }
        Ok(outcome)
    }

    pub fn update_item<T>(&self, index: usize, edit: impl FnOnce(&mut Item) -> T) -> Result<T> {
        self.update(|journal| edit(&mut journal.items[index]))
    }

    fn announce_item(&self, journal: &Journal, item: &Item) -> Result<()> {
        // During an attempt, the item still has the failure of the one before.
        let code = item.failure_class().filter(|_| !item.state.is_in_attempt());
        let (state, class) = (json!(item.state), json!(item.class));
        let [state, class] = [&state, &class].map(|name| name.as_str().unwrap_or_default());
        let after = code.map(|code| format!(", after {code}")).unwrap_or_default();
        (self.progress)(Message::Step(&format!("{:20} {state:9} {class}{after}", item.work.id)));
        let entry = json!({
            "action": state, "id": journal.run_id, "item": item.work.id, "task_id": item.task_id, "reason_code": code,
        });
        Ok(self.local.audit_log().append("gaffer", &entry)?)
    }

    pub fn tell(&self, note: &str) {
        (self.progress)(Message::Note(note));
    }

    /// Logs and shows a step of the whole run.
    pub fn announce(&self, step: &str) -> Result<()> {
        let run_id = self.journal().run_id.clone();
        (self.progress)(Message::Step(&format!("{run_id}: {step}")));
        Ok(self.local.audit_log().append("gaffer", &json!({"action": step, "id": run_id}))?)
    }

    /// Takes `amounts` from the run's budgets. If they do not fit, it takes nothing and stops the run.
    pub fn spend(&self, amounts: &[(&str, u64)]) -> StepResult<()> {
        self.count(|journal| journal.counters.spend(SPENDER, amounts, &journal.contract))
    }

    /// Counts what a provider has spent already, and stops the run if that is over a budget.
    pub fn charge(&self, amounts: &[(&str, u64)]) -> StepResult<()> {
        self.count(|journal| journal.counters.charge(SPENDER, amounts, &journal.contract))
    }

    fn count(&self, add: impl FnOnce(&mut Journal)) -> StepResult<()> {
        let stopped = self.update(|journal| {
            add(journal);
            journal.counters.stopped.clone()
        })?;
        fail_on(stopped.map(|why| RunViolation::RunOverBudget { why }))
    }
}
