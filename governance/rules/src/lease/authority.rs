//! Grants or denies a request for the next event of a task.

use super::event::DIGEST_FIELD;
use super::{Event, EventType, Lease, State};
use crate::document::{self, Version1};
use crate::ids::{SourceUrl, TaskId, Text};
use crate::scope::{self, Scope};
use crate::secrets::{self, RedactionVersion};
use crate::time::Timestamp;

/// Who holds a lease.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    pub actor: Text,
    pub worktree_id: Text,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// Starts a lease: a `RECLAIM` if `again`, else a `CLAIM`.
    Claim {
        again: bool,
        holder: Holder,
        lease_id: Text,
        scopes: Vec<Scope>,
        expires_at: Timestamp,
    },
    Renew {
        holder: Holder,
        token: u64,
        expires_at: Timestamp,
    },
    Transition {
        holder: Holder,
        token: u64,
        to: State,
    },
    Release {
        holder: Holder,
        token: u64,
        to: State,
    },
    Expire,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub task_id: TaskId,
    pub action: Action,
    pub authority_run_url: Option<SourceUrl>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Denial {
    #[error("scope `{scope}` overlaps {}, held by {} until {}", .by.task_id, .by.actor, .by.expires_at)]
    Overlap { scope: Scope, by: Box<Lease> },
    #[error("{} is held by {} until {}", .0.task_id, .0.actor, .0.expires_at)]
    Held(Box<Lease>),
    #[error("{0} is not in the ledger")]
    NoChain(TaskId),
    #[error("{} has fencing token {} and belongs to {} in worktree {}", .0.task_id, .0.fencing_token, .0.actor, .0.worktree_id)]
    NotHolder(Box<Lease>),
    #[error("{} has ended, in state {}", .0.task_id, .0.next_state)]
    Ended(Box<Lease>),
    #[error("the lease on {} expired at {}", .0.task_id, .0.expires_at)]
    Expired(Box<Lease>),
    #[error("no transition leads from {from} to {to}")]
    NoTransition { from: State, to: State },
    #[error("{0}")]
    Invalid(String),
}

/// Decides `request`, given the task's `current` lease and the leases of all `others`.
/// No lease blocks a scope that `is_shared`.
pub fn decide<'a>(
    request: &Request,
    current: Option<&Lease>,
    others: impl IntoIterator<Item = &'a Lease>,
    is_shared: impl Fn(&Scope) -> bool,
    now: &Timestamp,
) -> Result<Event, Vec<Denial>> {
    let existing = || current.ok_or_else(|| vec![Denial::NoChain(request.task_id.clone())]);
    let (event_type, next) = match &request.action {
        Action::Claim { again, holder, lease_id, scopes, expires_at } => {
            if *again {
                existing()?;
            }
            check_free(&request.task_id, scopes, current, others, is_shared, now)?;
            let lease = Lease {
                task_id: request.task_id.clone(),
                lease_id: lease_id.clone(),
                actor: holder.actor.clone(),
                worktree_id: holder.worktree_id.clone(),
                fencing_token: current.map_or(0, |lease| lease.fencing_token) + 1,
                scope_digest: scope::digest(scopes),
                scope_prefixes: scopes.clone(),
                expires_at: in_future(expires_at, now)?,
                next_state: State::Claimed,
                sequence: 0,
                terminal: false,
            };
            (if *again { EventType::Reclaim } else { EventType::Claim }, lease)
        }
        Action::Renew { holder, token, expires_at } => {
            let lease = live(held(existing()?, holder, *token)?, now)?;
            (EventType::Renew, Lease { expires_at: in_future(expires_at, now)?, ..lease.clone() })
        }
        Action::Transition { holder, token, to } => {
            let lease = held(existing()?, holder, *token)?;
            // MERGED is terminal, yet the table lets it go on to CLOSED.
            if lease.next_state != State::Merged {
                live(lease, now)?;
            }
            if !lease.next_state.successors().contains(to) {
                return Err(vec![Denial::NoTransition { from: lease.next_state, to: *to }]);
            }
            (EventType::Transition, Lease { next_state: *to, ..lease.clone() })
        }
        Action::Release { holder, token, to } => {
            let lease = live(held(existing()?, holder, *token)?, now)?;
            (EventType::Release, Lease { next_state: *to, ..lease.clone() })
        }
        Action::Expire => match existing()? {
            lease if lease.terminal => return Err(vec![Denial::Ended(lease.clone().into())]),
            lease if lease.is_live(now) => return Err(vec![Denial::Held(lease.clone().into())]),
            lease => (EventType::Expire, Lease { next_state: State::Aborted, ..lease.clone() }),
        },
    };
    seal(event_type, next, current, request, now).map_err(|why| vec![Denial::Invalid(why)])
}

pub(super) fn check_free<'a>(
    task_id: &TaskId,
    scopes: &[Scope],
    current: Option<&Lease>,
    others: impl IntoIterator<Item = &'a Lease>,
    is_shared: impl Fn(&Scope) -> bool,
    now: &Timestamp,
) -> Result<(), Vec<Denial>> {
    let mut denials =
        Vec::from_iter(current.filter(|lease| lease.is_live(now)).map(|lease| Denial::Held(lease.clone().into())));
    for other in others.into_iter().filter(|other| other.task_id != *task_id && other.is_live(now)) {
        let overlapping = scopes.iter().filter(|scope| {
            other.scope_prefixes.iter().any(|held| held.overlaps(scope) && !is_shared(held) && !is_shared(scope))
        });
        denials.extend(overlapping.map(|scope| Denial::Overlap { scope: scope.clone(), by: other.clone().into() }));
    }
    if denials.is_empty() { Ok(()) } else { Err(denials) }
}

fn held<'l>(lease: &'l Lease, holder: &Holder, token: u64) -> Result<&'l Lease, Vec<Denial>> {
    if lease.fencing_token == token && lease.holder() == *holder {
        Ok(lease)
    } else {
        Err(vec![Denial::NotHolder(lease.clone().into())])
    }
}

fn live<'l>(lease: &'l Lease, now: &Timestamp) -> Result<&'l Lease, Vec<Denial>> {
    match lease.is_live(now) {
        true => Ok(lease),
        false if lease.terminal => Err(vec![Denial::Ended(lease.clone().into())]),
        false => Err(vec![Denial::Expired(lease.clone().into())]),
    }
}

fn in_future(expires_at: &Timestamp, now: &Timestamp) -> Result<Timestamp, Vec<Denial>> {
    // A lease of one second may reach its last second while it is being decided.
    if expires_at >= now {
        Ok(expires_at.clone())
    } else {
        Err(vec![Denial::Invalid(format!("`expires_at` ({expires_at}) has already passed"))])
    }
}

fn seal(
    event_type: EventType,
    next: Lease,
    current: Option<&Lease>,
    request: &Request,
    now: &Timestamp,
) -> Result<Event, String> {
    let sequence = current.map_or(0, |lease| lease.sequence) + 1;
    let mut event = Event {
        schema_version: Version1,
        event_id: Text::try_from(format!("{}-{sequence}", next.task_id)).map_err(|error| error.to_string())?,
        sequence,
        event_type,
        task_id: next.task_id,
        lease_id: next.lease_id,
        actor: next.actor,
        worktree_id: next.worktree_id,
        scope_prefixes: next.scope_prefixes,
        occurred_at: now.clone(),
        authority_run_url: request.authority_run_url.clone(),
        scope_digest: next.scope_digest,
        fencing_token: next.fencing_token,
        previous_state: current.map(|lease| lease.next_state),
        next_state: next.next_state,
        expires_at: next.expires_at,
        event_digest: String::new(),
    };
    if let Some(place) = secrets::find_secret_like(&serde_json::json!(event), RedactionVersion::V2) {
        return Err(format!("`{place}` holds secret-like text"));
    }
    event.event_digest = document::digest_without(&event, DIGEST_FIELD).map_err(|error| error.0)?;
    Ok(event)
}
