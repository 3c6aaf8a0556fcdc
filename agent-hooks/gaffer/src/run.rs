//! A run that this process is carrying out, and what its threads share.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use saf_engine::{CommandError, CommandResult, Context};
use saf_guard::controls::{Controls, Mode};
use saf_repo::{Checkout, Id, parse_id};
use saf_report::Problem;
use saf_rules::budget::DIMENSIONS;
use saf_rules::code::Code;
use saf_rules::contract::Contract;
use saf_rules::spending::{Counters, RUNTIME_SECONDS};
use saf_store::Local;
use serde_json::{Value, json};

use crate::item::{Failure, Item};
use crate::journal::{Journal, LOCK};
use crate::provider::{Provider, Role};
use crate::settings::Settings;

/// Is told of each step, in a line for a person.
pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// The budgets that are limited for each item, or that are a level and not a sum.
pub const NOT_SUMMED: [&str; 3] = ["attempts", "retries", "concurrent_children"];

/// Why a step has not ended well.
pub enum Setback {
    Failed(Failure),
    /// It could not be carried out, and may be once the run is resumed.
    Interrupted(CommandError),
}

pub type Step<T> = std::result::Result<T, Setback>;

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl<E: Into<CommandError>> From<E> for Setback {
    fn from(error: E) -> Self {
        Self::Interrupted(error.into())
    }
}

pub struct Run<'p> {
    /// The caller's work tree.
    pub root: PathBuf,
    pub directory: PathBuf,
    pub settings: Settings,
    pub progress: Progress<'p>,
    local: Local,
    journal: Mutex<Journal>,
    /// Git stumbles over a worktree that is half made, so these and the ledger's fetches take turns.
    turn: Mutex<()>,
    _lock: File,
}

/// A checkout that is removed in its turn.
pub struct Worktree<'r> {
    checkout: Option<Checkout>,
    turn: &'r Mutex<()>,
}

impl Worktree<'_> {
    pub fn path(&self) -> &Path {
        self.checkout.as_ref().map_or(Path::new(""), Checkout::path)
    }
}

impl Drop for Worktree<'_> {
    fn drop(&mut self) {
        let _turn = locked(self.turn);
        self.checkout = None;
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn id_of(sha: &str) -> CommandResult<Id> {
    parse_id(sha).ok_or_else(|| CommandError::cannot_check(format!("`{sha}` is not a Git id")))
}

/// A person can stop a run between two calls of a provider, by a pause or a mode that lacks what is `needed`.
pub fn heed_controls(caller: &Context, needed: Mode) -> CommandResult<()> {
    let controls = Controls::of(caller)?;
    if controls.paused {
        return Err(Problem::new(Code::Paused, "this worktree is paused").fix("saf resume").into());
    }
    controls.mode.require(needed)
}

impl<'p> Run<'p> {
    /// Takes the run in `directory`, unless another process has it. `journal` is read once it is ours.
    pub fn take(
        cx: &Context,
        directory: PathBuf,
        progress: Progress<'p>,
        journal: impl FnOnce(&Path) -> CommandResult<Journal>,
    ) -> CommandResult<Option<Self>> {
        let Some(lock) = saf_store::hold(&directory.join(LOCK), Duration::ZERO)? else { return Ok(None) };
        let (journal, root, local) = (journal(&directory)?, cx.work_dir()?.to_owned(), cx.local().clone());
        let settings = journal.settings.clone();
        Ok(Some(Self {
            root,
            directory,
            settings,
            progress,
            local,
            journal: journal.into(),
            turn: Mutex::default(),
            _lock: lock,
        }))
    }

    pub fn journal(&self) -> MutexGuard<'_, Journal> {
        locked(&self.journal)
    }

    pub fn take_turn(&self) -> MutexGuard<'_, ()> {
        locked(&self.turn)
    }

    /// Changes the journal, and waits until the disk has it. Each item whose state has changed is logged and shown.
    pub fn update<T>(&self, edit: impl FnOnce(&mut Journal) -> T) -> CommandResult<T> {
        let mut journal = self.journal();
        let before = Vec::from_iter(journal.items.iter().map(|item| item.state));
        let outcome = edit(&mut journal);
        journal.save(&self.directory)?;
        for (item, _) in journal.items.iter().zip(before).filter(|(item, before)| item.state != *before) {
            let failure = item
                .failure
                .as_ref()
                .filter(|_| !matches!(item.state, crate::item::State::Running | crate::item::State::Verifying));
            let (state, class, code) =
                (json!(item.state), json!(item.class), failure.map(|failure| failure.failure_class));
            let [state_name, class_name] = [&state, &class].map(|name| name.as_str().unwrap_or_default());
            let after = code.map(|code| format!(", after {code}")).unwrap_or_default();
            (self.progress)(&format!("{:20} {state_name:9} {class_name}{after}", item.work.id));
            let entry = json!({"action": state, "id": journal.run_id, "item": item.work.id, "task_id": item.task_id, "reason_code": code});
            self.local.audit_log().append("gaffer", &entry)?;
        }
        Ok(outcome)
    }

    pub fn update_item<T>(&self, index: usize, edit: impl FnOnce(&mut Item) -> T) -> CommandResult<T> {
        self.update(|journal| edit(&mut journal.items[index]))
    }

    /// Logs and shows a step of the whole run.
    pub fn announce(&self, step: &str) -> CommandResult<()> {
        let run_id = self.journal().run_id.clone();
        (self.progress)(&format!("{run_id}: {step}"));
        Ok(self.local.audit_log().append("gaffer", &json!({"action": step, "id": run_id}))?)
    }

    /// A new worktree at the result branch's tip, and that commit.
    pub fn worktree(&self) -> CommandResult<(Worktree<'_>, Id)> {
        let _turn = self.take_turn();
        let (tip, scratch) = {
            let journal = self.journal();
            (id_of(&journal.head_sha)?, journal.scratch.clone().unwrap_or_else(std::env::temp_dir))
        };
        let checkout = Context::open(&self.root)?.repo().worktrees().check_out(tip, &scratch)?;
        Ok((Worktree { checkout: Some(checkout), turn: &self.turn }, tip))
    }

    /// Spends from the run's one set of counters.
    pub fn spend(&self, amounts: &[(&str, u64)]) -> Step<()> {
        self.count(Counters::spend, amounts)
    }

    /// Counts what a provider has spent already.
    pub fn charge(&self, amounts: &[(&str, u64)]) -> Step<()> {
        self.count(Counters::charge, amounts)
    }

    fn count(
        &self,
        add: impl FnOnce(&mut Counters, &str, &[(&str, u64)], &Contract),
        amounts: &[(&str, u64)],
    ) -> Step<()> {
        let stopped = self.update(|journal| {
            add(&mut journal.counters, "run", amounts, &journal.contract);
            journal.counters.stopped.clone()
        })?;
        stopped
            .map_or(Ok(()), |why| Err(Failure::new(Code::BudgetExhausted, format!("the run is stopped: {why}")).into()))
    }

    /// Calls a provider with the fields that every request has, and those of the object `more`.
    pub fn call(&self, provider: &Provider, role: Role, more: Value, directory: &Path) -> Step<Value> {
        crate::judging::check_provider(provider)?;
        self.spend(&[("model_calls", 1)])?;
        let mut request = {
            let journal = self.journal();
            let capsule = journal.capsule.as_ref().map(|capsule| json!({"id": capsule.id, "path": capsule.path}));
            json!({"version": 1, "role": role, "run_id": journal.run_id, "intent": journal.intent, "capsule": capsule, "base_sha": journal.base_sha})
        };
        for (name, field) in more.as_object().into_iter().flatten() {
            request[name] = field.clone();
        }
        let started = Instant::now();
        let answer = provider.call(role, &request, directory, Duration::from_secs(self.settings.timeout_seconds));
        let used = answer.iter().flat_map(|answer| &answer.usage).map(|(name, used)| (name.as_str(), *used));
        let used = used.filter(|(name, _)| DIMENSIONS.contains(name) && !NOT_SUMMED.contains(name));
        let beyond_the_first = used.map(|(name, used)| (name, used.saturating_sub(u64::from(name == "model_calls"))));
        self.charge(&Vec::from_iter(beyond_the_first.chain([(RUNTIME_SECONDS, started.elapsed().as_secs())])))?;
        Ok(answer.map_err(|how| Failure::new(Code::EnvironmentFailure, how))?.fields)
    }
}
