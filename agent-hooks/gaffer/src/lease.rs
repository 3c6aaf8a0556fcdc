//! An item's task: its contract, and its lease from the claim to the release.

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
use saf_rules::scope::Scope;
use saf_rules::secrets::redact;
use saf_rules::task::Task;
use serde_json::json;

use crate::item::{Failure, Item};
use crate::run::{NOT_SUMMED, Run, Setback, Step};

/// Short, so that a run that is killed and forgotten does not hold its paths for long.
const TERM: Duration = Duration::from_secs(15 * 60);
const LONGEST_TITLE: usize = 200;

#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub task_id: &'a TaskId,
    pub objective: &'a str,
    pub scopes: &'a [Scope],
    /// The least that it has.
    pub risk: Risk,
    pub base: Id,
    pub limits: &'a BTreeMap<String, u64>,
}

/// The first line of an objective, fit for a record.
pub fn title_of(objective: &str, length: usize) -> String {
    let cut = String::from_iter(redact(objective.trim().lines().next().unwrap_or_default()).chars().take(length));
    redact(&cut.replace(char::is_control, " "))
}

fn term_from_now() -> saf_rules::time::Timestamp {
    saf_store::now().plus(TERM.as_secs().cast_signed())
}

impl Terms<'_> {
    pub fn compile(&self, cx: &Context, policy: &Policy) -> CommandResult<Contract> {
        let claim = Claim {
            task_id: self.task_id,
            title: &title_of(self.objective, LONGEST_TITLE),
            actor: &cx.actor().unwrap_or_else(|| "gaffer".to_owned()),
            scopes: self.scopes,
            risk: Some(self.risk),
            created_at: &saf_store::now(),
            expires_at: &term_from_now(),
            base_ref: "HEAD",
            base_sha: &self.base.to_string(),
        };
        Ok(claim.compile(policy)?.limited(self.limits, policy)?)
    }
}

/// A refusal blocks the item. A ledger that cannot be used interrupts the run.
fn blocked(error: CommandError) -> Setback {
    match error.kind == Kind::Refused && !error.has(Code::LedgerRewritten) {
        true => Failure::caused_by(Code::BlockedRequirement, error.problems).into(),
        false => error.into(),
    }
}

/// The task as the remote has it now.
pub fn fresh_task(cx: &Context, id: &TaskId) -> CommandResult<Option<Rc<Task>>> {
    let snapshot = read_tasks(cx, false)?;
    snapshot.offline.clone().map_or(Ok(()), Err)?;
    snapshot.task(Some(id)).map(Some).or_else(|error| if error.has(Code::NoTask) { Ok(None) } else { Err(error) })
}

impl Run<'_> {
    /// Takes the item's lease for the worktree `cx`. Its budget is what the run has left.
    pub fn claim(&self, cx: &Context, index: usize, item: &Item, base: Id) -> Step<Rc<Task>> {
        let (limits, risk) = self.update(|journal| {
            (journal.items[index].may_hold_lease, journal.items[index].was_claimed) = (true, true);
            let left = journal.contract.budgets.keys().filter_map(|name| {
                let used = if NOT_SUMMED.contains(&name.as_str()) { 0 } else { journal.counters.used(name) };
                Some((
                    name.clone(),
                    journal.contract.limit(name)?.saturating_sub(used).max(1).min(journal.contract.limit(name)?),
                ))
            });
            (BTreeMap::from_iter(left), journal.contract.declared_risk)
        })?;
        let _turn = self.take_turn();
        let earlier = if item.was_claimed { fresh_task(cx, &item.task_id)? } else { None };
        let claimed = match earlier {
            Some(task) if task.was_aborted() => {
                return Err(Failure::new(Code::BlockedRequirement, format!("{} was aborted", task.id())).into());
            }
            Some(_) => TaskManager::open(cx)?.reclaim(Some(&item.task_id), &Expiry::At(term_from_now()), None, None),
            None => {
                let terms = Terms {
                    task_id: &item.task_id,
                    objective: &item.work.objective,
                    scopes: &item.work.scopes,
                    risk,
                    base,
                    limits: &limits,
                };
                terms
                    .compile(cx, WorktreeStatus::of(cx)?.policy())
                    .and_then(|contract| TaskManager::open(cx)?.claim_contract(&json!(contract), None))
            }
        };
        claimed.map_err(blocked)
    }

    /// Renews the lease of the worktree at `path` for as long as `work` takes.
    pub fn renewing<T>(&self, path: &Path, work: impl FnOnce() -> T) -> T {
        let (working, done) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while done.recv_timeout(TERM / 5) == Err(RecvTimeoutError::Timeout) {
                    let _turn = self.take_turn();
                    // If it is lost, the fence says so.
                    let _ = Context::open(path)
                        .map_err(CommandError::from)
                        .and_then(|cx| TaskManager::open(&cx)?.renew(&Expiry::At(term_from_now())).map(drop));
                }
            });
            let _working = working;
            work()
        })
    }

    pub fn raise_risk(&self, cx: &Context, risk: Risk) -> Step<Rc<Task>> {
        let _turn = self.take_turn();
        TaskManager::open(cx)?.amend(&Amendment { add: &[], drop: &[], risk: Some(risk) }).map_err(blocked)
    }

    /// Ends the lease from its own worktree, which also takes the guard's counters to the ledger.
    pub fn release(&self, cx: &Context, index: usize, id: &TaskId) -> CommandResult<()> {
        let _turn = self.take_turn();
        TaskManager::open(cx)?.close(Some(id), None)?;
        self.update_item(index, |item| item.may_hold_lease = false)
    }

    /// Ends the leases whose worktrees are gone. One that someone has taken over is theirs.
    pub fn release_leftovers(&self, cx: &Context) -> CommandResult<()> {
        let items = self.journal().items.clone();
        for (index, item) in items.iter().enumerate().filter(|(_, item)| item.may_hold_lease) {
            self.release_leftover(cx, index, &item.task_id)?;
        }
        Ok(())
    }

    pub fn release_leftover(&self, cx: &Context, index: usize, id: &TaskId) -> CommandResult<()> {
        let _turn = self.take_turn();
        let task = fresh_task(cx, id)?.filter(|task| !task.lease().terminal);
        if let Some(task) = task
            && cx.local().worktree_is_gone(cx.repo(), task.lease().worktree_id.as_str())?
        {
            TaskManager::open(cx)?.close(Some(id), None)?;
        }
        self.update_item(index, |item| item.may_hold_lease = false)
    }
}

/// Fails unless `held` is still the live lease of its task, with the token that it was given.
pub fn check_fence(held: &Task, now: Option<&Task>) -> Step<()> {
    match now.map(Task::lease) {
        Some(lease) if lease.fencing_token == held.lease().fencing_token && lease.is_live(&saf_store::now()) => Ok(()),
        _ => Err(Failure::new(
            Code::BlockedRequirement,
            format!("the lease on {} has ended, or been changed or taken over", held.id()),
        )
        .into()),
    }
}
