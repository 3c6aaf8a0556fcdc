//! `saf lease authority-apply`: a CI workflow asks for a lease event on behalf of a worker.

use std::rc::Rc;

use saf_rules::contract::Claim;
use saf_rules::document;
use saf_rules::ids::{SourceUrl, TaskId, Text};
use saf_rules::lease::{Action, EventType, Expiry, Holder, State};
use saf_rules::scope::Scope;
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use saf_rules::violation::TaskViolation;
use serde::Deserialize;
use serde_json::json;

use super::contracts::{base, earlier_risk};
use super::lease_writer::LeaseWriter;
use crate::context::Context;
use crate::error::CommandResult;
use crate::policy::require_readable;
use crate::protected::current_policy;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Payload {
    lease_id: Option<Text>,
    actor: Option<Text>,
    worktree_id: Option<Text>,
    scope_prefixes: Option<Vec<Scope>>,
    expires_at: Option<Timestamp>,
    fencing_token: Option<u64>,
    next_state: Option<State>,
}

impl Payload {
    fn holder(&self) -> Result<Holder, TaskViolation> {
        Ok(Holder { actor: required(&self.actor, "actor")?, worktree_id: required(&self.worktree_id, "worktree_id")? })
    }

    fn token(&self) -> Result<u64, TaskViolation> {
        required(&self.fencing_token, "fencing_token")
    }
}

/// Decides one request, with the JSON `payload`, and writes the ledger if it is granted.
pub fn authority_apply(
    cx: &Context,
    event: EventType,
    id: &TaskId,
    payload: &[u8],
    run_url: Option<SourceUrl>,
) -> CommandResult<Rc<Task>> {
    let payload: Payload = document::from_bytes(payload).map_err(|error| TaskViolation::InvalidPayload(error.0))?;
    let policy = current_policy(cx)?;
    require_readable(&policy)?;
    let writer = LeaseWriter::new(cx, &policy, run_url);
    let (task, _) = cx.ledger_remote(&policy).update(|ledger| {
        let (current, now) = (ledger.task(id)?, saf_store::now());
        let expiry = payload.expires_at.clone().map_or(Expiry::Default, Expiry::At);
        let expires_at = || expiry.resolve(&now, current.as_ref().map(|task| task.term()), &policy);
        let mut contract = None;
        let action = match event {
            EventType::Claim | EventType::Reclaim => {
                let (holder, expires_at, again) = (payload.holder()?, expires_at()?, event == EventType::Reclaim);
                let kept = current.as_ref().filter(|_| again);
                let scopes = payload.scope_prefixes.clone().or(kept.map(|task| task.contract.write_scopes.clone()));
                let scopes = required(&scopes, "scope_prefixes")?;
                contract = match kept {
                    Some(task) if task.contract.write_scopes == scopes => None,
                    Some(task) => Some(task.contract.amended(&scopes, None, &policy)?),
                    None => {
                        let (base_ref, base_sha) = &base(cx)?;
                        let claim = Claim {
                            task_id: id,
                            title: id.as_str(),
                            actor: holder.actor.as_str(),
                            scopes: &scopes,
                            risk: earlier_risk(ledger, id)?,
                            created_at: &now,
                            expires_at: &expires_at,
                            base_ref,
                            base_sha,
                        };
                        Some(claim.compile(&policy)?)
                    }
                };
                Action::Claim { again, holder, lease_id: required(&payload.lease_id, "lease_id")?, scopes, expires_at }
            }
            EventType::Renew => {
                Action::Renew { holder: payload.holder()?, token: payload.token()?, expires_at: expires_at()? }
            }
            EventType::Transition => Action::Transition {
                holder: payload.holder()?,
                token: payload.token()?,
                to: required(&payload.next_state, "next_state")?,
            },
            EventType::Release => Action::Release {
                holder: payload.holder()?,
                token: payload.token()?,
                to: payload.next_state.unwrap_or(State::Closed),
            },
            EventType::Expire => Action::Expire,
        };
        writer.apply(ledger, id, action, contract)
    })?;
    cx.audit("authority_apply", json!({"action": event, "task_id": id, "holder": task.lease().actor}))?;
    Ok(task)
}

fn required<T: Clone>(field: &Option<T>, name: &'static str) -> Result<T, TaskViolation> {
    field.clone().ok_or(TaskViolation::PayloadLacks(name))
}
