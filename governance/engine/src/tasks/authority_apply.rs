//! The lease decision for a workflow that acts for a worker.

use std::rc::Rc;

use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document;
use saf_rules::ids::{SourceUrl, TaskId, Text};
use saf_rules::lease::{Action, EventType, Holder, State};
use saf_rules::scope::Scope;
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::claim::Terms;
use super::{Expiry, Grants};
use crate::policy::require_readable;
use crate::{CommandError, CommandResult, Context};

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

/// Decides one request, with the JSON `payload`, and writes the ledger if it is granted.
pub fn authority_apply(
    cx: &Context,
    event: EventType,
    id: &TaskId,
    payload: &[u8],
    run_url: Option<SourceUrl>,
) -> CommandResult<Rc<Task>> {
    let payload: Payload =
        document::from_bytes(payload).map_err(|error| invalid(format!("the payload is invalid: {error}")))?;
    let policy = crate::protected::current_policy(cx)?;
    require_readable(&policy)?;
    let ledger_remote = cx.ledger_remote(&policy);
    let grants = Grants { cx, policy: &policy, run_url };
    let holder = || {
        Ok::<_, CommandError>(Holder {
            actor: required(&payload.actor, "actor")?,
            worktree_id: required(&payload.worktree_id, "worktree_id")?,
        })
    };
    let token = || required(&payload.fencing_token, "fencing_token");

    let (task, _) = ledger_remote.update(|ledger| {
        let (current, now) = (ledger.task(id)?, saf_store::now());
        let expiry = payload.expires_at.clone().map_or(Expiry::Default, Expiry::At);
        let expires_at = || expiry.resolve(&now, current.as_ref().map(|task| task.term()), &policy);
        let mut contract = None;
        let action = match event {
            EventType::Claim | EventType::Reclaim => {
                let (holder, expires_at, again) = (holder()?, expires_at()?, event == EventType::Reclaim);
                let kept = current.as_ref().filter(|_| again);
                let scopes = payload.scope_prefixes.clone().or(kept.map(|task| task.contract.write_scopes.clone()));
                let scopes = required(&scopes, "scope_prefixes")?;
                let terms = Terms {
                    id,
                    title: id.as_str(),
                    actor: holder.actor.as_str(),
                    scopes: &scopes,
                    risk: None,
                    expires_at: &expires_at,
                };
                contract = match kept {
                    Some(task) if task.contract.write_scopes == scopes => None,
                    Some(task) => Some(task.contract.amended(&scopes, None, &policy)?),
                    None => Some(terms.compile(cx, ledger, &now, &policy)?),
                };
                Action::Claim { again, holder, lease_id: required(&payload.lease_id, "lease_id")?, scopes, expires_at }
            }
            EventType::Renew => Action::Renew { holder: holder()?, token: token()?, expires_at: expires_at()? },
            EventType::Transition => Action::Transition {
                holder: holder()?,
                token: token()?,
                to: required(&payload.next_state, "next_state")?,
            },
            EventType::Release => {
                Action::Release { holder: holder()?, token: token()?, to: payload.next_state.unwrap_or(State::Closed) }
            }
            EventType::Expire => Action::Expire,
        };
        grants.apply(ledger, id, action, contract)
    })?;
    cx.audit("authority_apply", json!({"action": event, "task_id": id, "holder": task.lease().actor}))?;
    Ok(task)
}

fn required<T: Clone>(field: &Option<T>, name: &str) -> CommandResult<T> {
    field.clone().ok_or_else(|| invalid(format!("the payload lacks `{name}`")))
}

fn invalid(message: String) -> CommandError {
    Problem::new(Code::InputInvalid, message).into()
}
