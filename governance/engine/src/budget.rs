//! Spends from the budgets of this worktree's task, stops the task, and resets its counters.

use std::collections::BTreeMap;

use saf_repo::Id;
use saf_report::Problem;
use saf_rules::budget::DIMENSIONS;
use saf_rules::contract::Limit;
use saf_rules::ids::TaskId;
use saf_rules::secrets::redact;
use saf_rules::spending::{Counters, RUNTIME_SECONDS, seconds_worked};
use saf_rules::task::Task;
use saf_rules::violation::TaskViolation;
use saf_store::ledger::Ledger;
use saf_store::{GuardState, Meter};
use serde::Serialize;
use serde_json::json;

use crate::context::Context;
use crate::error::{CommandError, CommandResult, Result, plain_problems};
use crate::facts::Gatherer;
use crate::protected::current_policy;
use crate::tasks::no_task_here;
use crate::worktree_status::WorktreeStatus;

#[derive(Debug, Serialize)]
pub struct BudgetView {
    pub task_id: TaskId,
    pub used: BTreeMap<&'static str, u64>,
    pub limits: BTreeMap<String, Limit>,
    pub stopped: bool,
    pub stop_reason: Option<String>,
}

impl BudgetView {
    /// Says that the task is stopped, if it is.
    pub fn stop_problem(&self) -> Option<Problem> {
        let stopped = TaskViolation::Stopped { task_id: self.task_id.clone(), reason: self.stop_reason.clone()? };
        plain_problems(&[stopped.into()]).pop()
    }
}

/// The task's counters: this clone's, joined with the ledger's.
pub(crate) fn meter(gatherer: &Gatherer, state: &GuardState, task: &Task) -> Result<Meter> {
    let mut meter = state.meter(task.id())?;
    meter.counters.join(&gatherer.ledger().counters(task.id())?);
    Ok(meter)
}

/// What the task has used of each budget, by its actions and its commits.
pub(crate) fn budget_of(gatherer: &Gatherer, task: &Task) -> Result<BudgetView> {
    budget_at(gatherer, task, &Vec::from_iter(gatherer.cx().repo().refs().head()?))
}

/// Like `budget_of`, but it counts the commits behind `tips` in place of `HEAD`'s, besides this clone's branches.
pub(crate) fn budget_at(gatherer: &Gatherer, task: &Task, tips: &[Id]) -> Result<BudgetView> {
    let counters = meter(gatherer, &gatherer.cx().local().read_guard()?, task)?.counters;
    let mut used = BTreeMap::from(DIMENSIONS.map(|name| (name, counters.used(name))));
    for (name, by_commits) in gatherer.usage().of_task(task, tips)?.totals() {
        used.entry(name).and_modify(|used| *used = used.saturating_add(by_commits));
    }
    let (task_id, limits, stop_reason) = (task.id().clone(), task.contract.budgets.clone(), counters.stopped);
    Ok(BudgetView { task_id, used, limits, stopped: stop_reason.is_some(), stop_reason })
}

/// Why the task is stopped, if it is.
pub fn stop_reason(status: &WorktreeStatus, state: &GuardState) -> Result<Option<String>> {
    let Some(task) = status.task() else { return Ok(None) };
    Ok(meter(status.gatherer(), state, task)?.counters.stopped)
}

/// Spends `amounts` and the time worked since the last action, and returns why the task is stopped if it now is.
/// With `was_busy`, that action has only just ended, so the time counts however long it was.
pub fn spend_on_action(
    status: &WorktreeStatus,
    state: &GuardState,
    amounts: &[(&str, u64)],
    was_busy: bool,
) -> Result<Option<String>> {
    let (Some(task), Some(worktree)) = (status.task(), status.gatherer().worktree()) else { return Ok(None) };
    let (mut meter, now) = (meter(status.gatherer(), state, task)?, status.gatherer().now().unix());
    let worked = meter.last_active.map_or(0, |last| seconds_worked(now - last, was_busy));
    meter.last_active = meter.last_active.max(Some(now));
    let is_automatic = worktree.binding.as_ref().is_some_and(|binding| binding.automatic);
    let spend = if is_automatic { Counters::spend_automatically } else { Counters::spend };
    spend(&mut meter.counters, worktree.clone_id(), &[amounts, &[(RUNTIME_SECONDS, worked)]].concat(), &task.contract);
    state.save_meter(task.id(), &meter)?;
    Ok(meter.counters.stopped)
}

pub fn show(cx: &Context) -> CommandResult<BudgetView> {
    let status = WorktreeStatus::of(cx)?;
    Ok(budget_of(status.gatherer(), status.task().ok_or_else(no_task_here)?)?)
}

pub fn consume(cx: &Context, dimension: &str, amount: u64) -> CommandResult<BudgetView> {
    let view = change(cx, |counters, clone, task| counters.spend(clone, &[(dimension, amount)], &task.contract))?;
    cx.audit(
        "budget_consume",
        json!({"task_id": view.task_id, "dimension": dimension, "amount": amount.min(saf_canon::MAX_SAFE_INTEGER)}),
    )?;
    Ok(view)
}

/// Stops the task until a person resets it.
pub fn trip(cx: &Context, reason: &str) -> CommandResult<BudgetView> {
    let view = change(cx, |counters, _, _| counters.stopped = Some(redact(reason)))?;
    audit_and_publish(cx, "budget_trip", reason, &view.task_id)?;
    Ok(view)
}

/// Starts the counters afresh, and lets the task go on.
pub fn reset(cx: &Context, reason: &str) -> CommandResult<BudgetView> {
    let view = change(cx, |counters, _, _| counters.reset())?;
    audit_and_publish(cx, "budget_reset", reason, &view.task_id)?;
    Ok(view)
}

fn change(cx: &Context, edit: impl FnOnce(&mut Counters, &str, &Task)) -> CommandResult<BudgetView> {
    let status = WorktreeStatus::of(cx)?;
    let task = status.task().ok_or_else(no_task_here)?;
    let state = cx.local().lock_guard()?;
    let mut meter = meter(status.gatherer(), &state, task)?;
    edit(&mut meter.counters, cx.local().worktree()?.clone_id(), task);
    state.save_meter(task.id(), &meter)?;
    // `budget_of` takes the same lock.
    drop(state);
    Ok(budget_of(status.gatherer(), task)?)
}

fn audit_and_publish(cx: &Context, kind: &str, reason: &str, id: &TaskId) -> Result<()> {
    cx.audit(kind, json!({"task_id": id, "reason": reason}))?;
    // If the remote cannot be reached, the task's other clones learn of it with the next push.
    let _ = cx.ledger_remote(&current_policy(cx)?).update(|ledger| publish(cx, ledger, id).map_err(CommandError::from));
    Ok(())
}

/// Joins this clone's counters for a task into the ledger.
pub(crate) fn publish(cx: &Context, ledger: &mut Ledger, id: &TaskId) -> Result<()> {
    let mut counters = cx.local().lock_guard()?.meter(id)?.counters;
    if let Some(task) = ledger.task(id)?.filter(|_| counters != Counters::default()) {
        counters.join(&ledger.counters(id)?);
        ledger.put_counters(&task, &counters)?;
    }
    Ok(())
}
