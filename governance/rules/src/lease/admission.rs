//! Whether the authority would have granted what someone else has written into the ledger.

use serde_json::json;

use super::authority::check_free;
use super::{Action, Event, EventType, Lease, Request, decide};
use crate::contract::{check_grants, verify};
use crate::policy::Policy;
use crate::scope::Scope;
use crate::task::Task;
use crate::time::Timestamp;
use crate::violation::ContractViolation;

/// How far a writer's clock may be ahead, where that only makes its own lease longer.
const CLOCK_SLACK_SECONDS: i64 = 900;

/// Every reason that a task may not go from `before` to `after` at `now`, beside the leases of all `others`.
#[must_use]
pub fn check_progress<'a>(
    before: Option<&Task>,
    after: &Task,
    others: impl IntoIterator<Item = &'a Lease>,
    policy: &Policy,
    now: &Timestamp,
    messages: fn(&[ContractViolation]) -> Vec<String>,
) -> Vec<String> {
    let Some(added) = after.events().strip_prefix(before.map_or(&[][..], Task::events)) else {
        return vec!["its events have been rewritten".to_owned()];
    };
    let mut faults = Vec::new();
    let mut current = before.map(|task| task.lease().clone());
    for event in added {
        faults
            .extend(regrant(event, current.as_ref(), now).err().map(|why| format!("event {}: {why}", event.sequence)));
        current = Some(Lease::after(event));
    }
    let lease = after.lease();
    if !added.is_empty() && lease.is_live(now) {
        faults.extend(overlaps(lease, others, policy, now));
        let is_extended = before.is_none_or(|before| before.lease().expires_at < lease.expires_at);
        let latest = now.plus(policy.automation.longest_lease_seconds() + CLOCK_SLACK_SECONDS);
        if is_extended && lease.expires_at > latest {
            faults.push(format!("its lease lasts until {}, beyond `max_expiry_hours`", lease.expires_at));
        }
    }
    if !after.fits_contract() {
        faults.push("its lease has scopes that its contract has not".to_owned());
    }
    if before.is_none_or(|before| before.contract != after.contract) {
        faults.extend(messages(&verify(&json!(after.contract))));
        faults.extend(check_new_contract(before, after, added));
        faults.extend(messages(&check_grants(&after.contract, policy)).into_iter().filter(|_| lease.is_live(now)));
    }
    faults
}

/// Where `lease` has a path that one of the live `others` has too.
pub fn overlaps<'a>(
    lease: &Lease,
    others: impl IntoIterator<Item = &'a Lease>,
    policy: &Policy,
    now: &Timestamp,
) -> Vec<String> {
    let is_shared = |scope: &Scope| policy.settings.is_shared(&scope.as_path());
    let denials = check_free(&lease.task_id, &lease.scope_prefixes, None, others, is_shared, now).err();
    denials.iter().flatten().map(ToString::to_string).collect()
}

/// Asks for `event` again. Its own time counts only if that is not ahead of `now`.
fn regrant(event: &Event, current: Option<&Lease>, now: &Timestamp) -> Result<(), String> {
    let (holder, token, to, expires_at) =
        (event.holder(), event.fencing_token, event.next_state, event.expires_at.clone());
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
        Ok(granted) if Lease::after(&granted) == Lease::after(event) => Ok(()),
        Ok(_) => Err(format!("it changes more than a {} may", event.event_type)),
        Err(denials) => Err(Vec::from_iter(denials.iter().map(ToString::to_string)).join("; ")),
    }
}

fn check_new_contract(before: Option<&Task>, after: &Task, added: &[Event]) -> Vec<String> {
    let mut faults = Vec::new();
    let has = |event_type| added.iter().any(|event| event.event_type == event_type);
    if let Some(before) = before {
        if !has(EventType::Claim) && !has(EventType::Reclaim) {
            faults.push("its contract changes without a new lease".to_owned());
        }
        faults.extend(before.lowering_to(after.contract.effective_risk));
    }
    faults
}
