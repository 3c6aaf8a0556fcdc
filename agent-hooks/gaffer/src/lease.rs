//! An item's task: its contract, and its lease from the claim to the release. An item is named by its `index` in the
//! journal.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use saf_engine::tasks::{Amendment, Expiry, TaskManager, read_tasks};
use saf_engine::{CommandError, CommandResult, Context, Kind, WorktreeStatus};
use saf_repo::Id;
use saf_rules::code::Code;
use saf_rules::contract::{Claim, Contract};
use saf_rules::ids::TaskId;
use saf_rules::policy::Policy;
use saf_rules::risk::Risk;
use saf_rules::run::budgets_left;
use saf_rules::scope::Scope;
use saf_rules::secrets::redact;
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use saf_rules::violation::RunViolation;
use serde_json::json;

use crate::run::Run;
use crate::step::{StepError, StepResult};

/// Short, so that a run that is killed and forgotten does not hold its paths for long.
const LEASE_DURATION: Duration = Duration::from_secs(15 * 60);
const MAX_TITLE_LENGTH: usize = 200;

/// The first line of an objective, cut to `length`, without secrets or control characters.
pub fn title_of(objective: &str, length: usize) -> String {
    let cut = String::from_iter(redact(objective.trim().lines().next().unwrap_or_default()).chars().take(length));
    redact(&cut.replace(char::is_control, " "))
}

fn next_expiry() -> Timestamp {
    saf_store::now().plus(LEASE_DURATION.as_secs().cast_signed())
}

/// Compiles contracts as `saf task claim` does, with the budgets lowered to `limits`.
pub struct ContractCompiler<'a> {
    pub cx: &'a Context,
    pub policy: &'a Policy,
    pub base: Id,
    pub min_risk: Risk,
    pub limits: &'a BTreeMap<String, u64>,
}

impl ContractCompiler<'_> {
    pub fn compile(&self, task_id: &TaskId, objective: &str, scopes: &[Scope]) -> CommandResult<Contract> {
        let claim = Claim {
            task_id,
            title: &title_of(objective, MAX_TITLE_LENGTH),
            actor: &self.cx.actor().unwrap_or_else(|| "gaffer".to_owned()),
            scopes,
            risk: Some(self.min_risk),
            created_at: &saf_store::now(),
            expires_at: &next_expiry(),
            base_ref: "HEAD",
            base_sha: &self.base.to_string(),
        };
        Ok(claim.compile(self.policy)?.limited(self.limits, self.policy)?)
    }
}

/// A refused request blocks the item. A ledger that cannot be used interrupts the run.
fn block_if_refused(error: CommandError) -> StepError {
    if error.kind == Kind::Refused && !error.has(Code::LedgerRewritten) {
        StepError::refused(Code::BlockedRequirement, error.problems)
    } else {
        StepError::Interrupted(error)
    }
}

/// The task as the remote has it now.
pub fn fresh_task(cx: &Context, id: &TaskId) -> CommandResult<Option<Rc<Task>>> {
    let snapshot = read_tasks(cx, false)?;
    snapshot.offline.clone().map_or(Ok(()), Err)?;
    snapshot.task(Some(id)).map(Some).or_else(|error| if error.has(Code::NoTask) { Ok(None) } else { Err(error) })
}

/// Takes the item's lease for the worktree `cx`. Its budgets are what the run has left. `None` if others hold some of
/// its paths.
pub fn claim(run: &Run, cx: &Context, index: usize, base: Id) -> StepResult<Option<Rc<Task>>> {
    let item = run.item(index);
    let (limits, min_risk) = run.update(|journal| {
        (journal.items[index].may_hold_lease, journal.items[index].was_claimed) = (true, true);
        (budgets_left(&journal.contract, &journal.counters), journal.contract.declared_risk)
    })?;
    let _lock = run.repo().lock();
    let earlier = if item.was_claimed { fresh_task(cx, &item.task_id)? } else { None };
    let claimed = match earlier {
        Some(task) if task.was_aborted() => {
            return Err(StepError::violated(RunViolation::TaskAborted(item.task_id)));
        }
        Some(_) => TaskManager::open_to_give(cx)?.reclaim(Some(&item.task_id), &Expiry::At(next_expiry()), None, None),
        None => {
            let policy = WorktreeStatus::of(cx)?.policy().clone();
            ContractCompiler { cx, policy: &policy, base, min_risk, limits: &limits }
                .compile(&item.task_id, &item.work.objective, &item.work.scopes)
                .and_then(|contract| TaskManager::open_to_give(cx)?.claim_contract(&json!(contract), None))
        }
    };
    match claimed {
        Err(error) if error.problems.iter().all(|problem| problem.code == Code::ScopeHeld) => Ok(None),
        claimed => claimed.map(Some).map_err(block_if_refused),
    }
}

/// Renews the lease of the worktree at `path` for as long as `work` takes.
pub fn renew_during<T>(run: &Run, path: &Path, work: impl FnOnce() -> T) -> T {
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while done.recv_timeout(LEASE_DURATION / 5) == Err(RecvTimeoutError::Timeout) {
                // If the lease is lost, `check_lease` reports that when the worker is done.
                let _ = renew(run, path);
            }
        });
        // Dropping the sender ends the thread, also if `work` panics.
        let _working = working;
        work()
    })
}

fn renew(run: &Run, path: &Path) -> CommandResult<()> {
    let _lock = run.repo().lock();
    TaskManager::open_to_give(&Context::open(path)?)?.renew(&Expiry::At(next_expiry())).map(drop)
}

pub fn raise_risk(run: &Run, cx: &Context, risk: Risk) -> StepResult<Rc<Task>> {
    let _lock = run.repo().lock();
    TaskManager::open_to_give(cx)?.amend(&Amendment { add: &[], drop: &[], risk: Some(risk) }).map_err(block_if_refused)
}

/// Ends the lease from its own worktree, which also sends the guard's counters to the ledger.
pub fn release(run: &Run, cx: &Context, index: usize) -> CommandResult<()> {
    let id = run.item(index).task_id;
    let _lock = run.repo().lock();
    TaskManager::open_to_give(cx)?.close(Some(&id), None)?;
    Ok(run.update_item(index, |item| item.may_hold_lease = false)?)
}

/// Ends the item's lease if it still has one and its worktree is gone. One that someone took over stays theirs.
pub fn release_leftover(run: &Run, cx: &Context, index: usize) -> CommandResult<()> {
    let item = run.item(index);
    if !item.may_hold_lease {
        return Ok(());
    }
    let _lock = run.repo().lock();
    let task = fresh_task(cx, &item.task_id)?.filter(|task| !task.lease().terminal);
    if let Some(task) = task
        && cx.local().worktree_is_gone(cx.repo(), task.lease().worktree_id.as_str())?
    {
        TaskManager::open_to_give(cx)?.close(Some(&item.task_id), None)?;
    }
    Ok(run.update_item(index, |item| item.may_hold_lease = false)?)
}
