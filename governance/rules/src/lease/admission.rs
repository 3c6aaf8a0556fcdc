//! A server's check on a task in a pushed ledger: would saf itself have made this change?

use serde_json::json;

use super::decide::find_overlaps;
use super::{Action, Event, EventType, Lease, Request, decide};
use crate::policy::Policy;
use crate::scope::Scope;
use crate::spending::Counters;
use crate::task::Task;
use crate::time::Timestamp;
use crate::violation::{TaskFault, TaskViolation};

/// A writer whose clock is ahead asks for a lease that looks too long. This much of that is tolerated.
const CLOCK_SLACK_SECONDS: i64 = 900;

/// One task, before and after a push to the ledger.
pub struct TaskUpdate<'a> {
    /// `None` if the task is new, or was invalid.
    pub before: Option<&'a Task>,
    pub after: &'a Task,
    pub counters_before: Counters,
    pub counters_after: Counters,
    /// The leases in the pushed ledger that may overlap this task's.
    pub others: Vec<&'a Lease>,
    /// Whether it has files in the archive though it has not ended, or outside though it has.
    pub is_wrongly_archived: bool,
}

/// Returns every reason to refuse `update`.
#[must_use]
pub fn check_task_update(update: &TaskUpdate, policy: &Policy, now: &Timestamp) -> Vec<TaskFault> {
    let mut faults = check_progress(update, policy, now);
    if update.is_wrongly_archived {
        faults.push(TaskFault::WronglyArchived);
    }
    if !update.counters_after.includes(&update.counters_before) {
        faults.push(TaskFault::CountersLowered);
    }
    faults
}

/// Checks the events and the contract.
fn check_progress(update: &TaskUpdate, policy: &Policy, now: &Timestamp) -> Vec<TaskFault> {
    let (before, after) = (update.before, update.after);
    let Some(added) = after.events().strip_prefix(before.map_or(&[][..], Task::events)) else {
        return vec![TaskFault::EventsRewritten];
    };
    let mut faults = Vec::new();
    let mut current = before.map(|task| task.lease().clone());
    for event in added {
        faults.extend(check_event(event, current.as_ref(), now));
        current = Some(Lease::after(event));
    }
    let lease = after.lease();
    if !added.is_empty() && lease.is_live(now) {
        faults.extend(overlaps(lease, update.others.iter().copied(), policy, now).into_iter().map(TaskFault::Refused));
        let is_extended = before.is_none_or(|before| before.lease().expires_at < lease.expires_at);
        let latest = now.plus(policy.automation.longest_lease_seconds() + CLOCK_SLACK_SECONDS);
        if is_extended && lease.expires_at > latest {
            faults.push(TaskFault::LeaseTooLong(lease.expires_at.clone()));
        }
    }
    if !after.fits_contract() {
        faults.push(TaskFault::ScopesBeyondContract);
    }
    if before.is_none_or(|before| before.contract != after.contract) {
        faults.extend(check_new_contract(before, after, added));
        if lease.is_live(now) {
            faults.extend(
                crate::contract::check_grants(&after.contract, policy).into_iter().map(TaskFault::InvalidContract),
            );
        }
    }
    faults
}

/// Where `lease` has a path that one of the live `others` has too.
pub fn overlaps<'a>(
    lease: &Lease,
    others: impl IntoIterator<Item = &'a Lease>,
    policy: &Policy,
    now: &Timestamp,
) -> Vec<TaskViolation> {
    let is_shared = |scope: &Scope| policy.settings.is_shared(&scope.as_path());
    find_overlaps(&lease.task_id, &lease.scope_prefixes, others, is_shared, now)
}

/// Decides the request behind `event` again, as of the event's own time unless that is in the future.
fn check_event(event: &Event, current: Option<&Lease>, now: &Timestamp) -> Option<TaskFault> {
    let after = Lease::after(event);
    let (holder, token, to) = (after.holder(), after.fencing_token, after.next_state);
    let expires_at = after.expires_at.clone();
    let action = match event.event_type {
        EventType::Claim | EventType::Reclaim => Action::Claim {
            again: event.event_type == EventType::Reclaim,
            holder,
            lease_id: event.lease_id.clone(),
            scopes: event.scope_prefixes.clone(),
            expires_at,
        },
        EventType::Renew => Action::Renew { holder, token, expires_at },
        EventType::Transition => Action::Transition { holder, token, to },
        EventType::Release => Action::Release { holder, token, to },
        EventType::Expire => Action::Expire,
    };
    let request = Request { task_id: event.task_id.clone(), action, authority_run_url: None };
    match decide(&request, current, [], |_| false, now.min(&event.occurred_at)) {
        Ok(granted) if Lease::after(&granted) == after => None,
        Ok(_) => Some(TaskFault::EventChangesTooMuch { sequence: event.sequence, event_type: event.event_type }),
        Err(reasons) => Some(TaskFault::EventRefused { sequence: event.sequence, reasons }),
    }
}

fn check_new_contract(before: Option<&Task>, after: &Task, added: &[Event]) -> Vec<TaskFault> {
    let invalid = crate::contract::verify(&json!(after.contract));
    let mut faults = Vec::from_iter(invalid.into_iter().map(TaskFault::InvalidContract));
    if let Some(before) = before {
        if !added.iter().any(|event| event.event_type.grants_lease()) {
            faults.push(TaskFault::ContractChangedWithoutLease);
        }
        if let Err(lowered) = before.check_new_risk(after.contract.effective_risk) {
            faults.push(TaskFault::Refused(TaskViolation::RiskLowered(lowered)));
        }
    }
    faults
}
