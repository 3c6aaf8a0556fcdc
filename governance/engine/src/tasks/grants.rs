//! Asks the lease rules for an event, and puts it into the ledger.

use std::rc::Rc;

use saf_report::Problem;
use saf_report::{Unblock, task_ended, task_held};
use saf_rules::code::Code;
use saf_rules::contract::Contract;
use saf_rules::ids::{SourceUrl, TaskId};
use saf_rules::lease::{Action, Denial, Holder, Request, State, decide};
use saf_rules::policy::Policy;
use saf_rules::scope::Scope;
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use saf_store::ledger::{IndexEntry, Ledger};

use crate::{CommandError, CommandResult, Context};

/// An expired lease that is in nobody's way is left this long, for its holder to reclaim.
const GRACE_SECONDS: i64 = 24 * 3600;

pub(crate) struct Grants<'a> {
    pub cx: &'a Context,
    pub policy: &'a Policy,
    /// The workflow run that asks, if one does.
    pub run_url: Option<SourceUrl>,
}

impl Grants<'_> {
    /// Applies `action` to a task. A claim brings a `contract`, unless the task keeps its own.
    pub fn apply(
        &self,
        ledger: &mut Ledger,
        id: &TaskId,
        action: Action,
        contract: Option<Contract>,
    ) -> CommandResult<Rc<Task>> {
        let now = saf_store::now();
        let mut others = Vec::new();
        if let Action::Claim { scopes, .. } = &action {
            // Said in the ledger, so that a holder whose clock is behind learns of it too.
            self.expire(ledger, |task| {
                !task.is(id) && (task.overlaps(scopes) || task.expires() + GRACE_SECONDS < now.unix())
            })?;
            others = ledger.open_tasks(|task| task.overlaps(scopes))?;
        }
        let current = ledger.task(id)?;
        let request = Request { task_id: id.clone(), action, authority_run_url: self.run_url.clone() };
        let others = others.iter().map(|task| task.lease());
        let is_shared = |scope: &Scope| self.policy.settings.is_shared(&scope.as_path());
        let event = decide(&request, current.as_ref().map(|task| task.lease()), others, is_shared, &now)
            .map_err(|denials| CommandError::refused(denials.iter().map(|denial| self.word(ledger, denial, &now))))?;

        if let Some(objection) =
            current.as_ref().zip(contract.as_ref()).and_then(|(task, new)| task.lowering_to(new.effective_risk))
        {
            return Err(Problem::new(Code::ContractInvalid, objection + "; new work can take another id").into());
        }

        let mut events = current.as_ref().map(|task| task.events().to_vec()).unwrap_or_default();
        events.push(event);
        let task =
            contract.or(current.map(|task| task.contract.clone())).and_then(|contract| Task::new(contract, events));
        let task = task.ok_or_else(|| CommandError::cannot_check(format!("{id} has no contract")))?;
        ledger.put(task.clone())?;
        Ok(Rc::new(task))
    }

    /// Records the end of those expired leases that `wanted` picks, and returns them.
    pub fn expire(&self, ledger: &mut Ledger, wanted: impl Fn(IndexEntry) -> bool) -> CommandResult<Vec<Rc<Task>>> {
        let now = saf_store::now();
        let mut expired = ledger.open_tasks(|task| task.expires() <= now.unix() && wanted(task))?;
        expired.retain(|task| !task.lease().is_live(&now));
        expired.iter().map(|task| self.apply(ledger, task.id(), Action::Expire, None)).collect()
    }

    /// Ends a live lease in its holder's name.
    pub fn release(&self, ledger: &mut Ledger, task: &Task, to: State) -> CommandResult<Rc<Task>> {
        let action = Action::Release { holder: task.lease().holder(), token: task.lease().fencing_token, to };
        self.apply(ledger, task.id(), action, None)
    }

    /// Aborts a task. One whose lease has ended is first given a last one, on no path, to end in that state.
    pub fn abort(&self, ledger: &mut Ledger, task: Rc<Task>) -> CommandResult<Rc<Task>> {
        let now = saf_store::now();
        let live = match task.lease().is_live(&now) {
            true => task,
            false if task.was_aborted() => return Ok(task),
            false => self.apply(
                ledger,
                task.id(),
                new_lease(true, task.lease().holder(), &[], now.plus(GRACE_SECONDS))?,
                None,
            )?,
        };
        self.release(ledger, &live, State::Aborted)
    }

    pub fn transition(&self, ledger: &mut Ledger, task: &Task, to: State) -> CommandResult<Rc<Task>> {
        let action = Action::Transition { holder: task.lease().holder(), token: task.lease().fencing_token, to };
        self.apply(ledger, task.id(), action, None)
    }

    pub fn renew(&self, ledger: &mut Ledger, task: &Task, expires_at: Timestamp) -> CommandResult<Rc<Task>> {
        let action = Action::Renew { holder: task.lease().holder(), token: task.lease().fencing_token, expires_at };
        self.apply(ledger, task.id(), action, None)
    }

    fn word(&self, ledger: &Ledger, denial: &Denial, now: &Timestamp) -> Problem {
        match denial {
            Denial::Overlap { scope, by } => {
                let problem = task_held(Code::ScopeHeld, by, self.way_to_unblock(ledger, &by.task_id), now);
                problem.at(scope).fix(format!("saf task show {}", by.task_id))
            }
            Denial::Held(lease) => {
                task_held(Code::TaskHeld, lease, None, now).fix(format!("saf task show {}", lease.task_id))
            }
            Denial::NoChain(_) => Problem::new(Code::NoTask, denial),
            Denial::NotHolder(_) => Problem::new(Code::LeaseLost, denial),
            Denial::Ended(lease) | Denial::Expired(lease) => {
                task_ended(lease, now).fix(format!("saf task reclaim {}", lease.task_id))
            }
            Denial::NoTransition { from, to } => {
                let steps =
                    from.route_to(*to).unwrap_or_default().into_iter().map(|state| format!("saf task state {state}"));
                let route = Vec::from_iter(steps).join(" && ");
                let problem = Problem::new(Code::LeaseDenied, denial);
                if route.is_empty() { problem } else { problem.fix(route) }
            }
            Denial::Invalid(_) => Problem::new(Code::LeaseDenied, denial),
        }
    }

    /// The merge may be newer than this clone's last fetch, so it goes by the remote's protected branch.
    fn way_to_unblock(&self, ledger: &Ledger, id: &TaskId) -> Option<Unblock> {
        let answer = ledger.remote_refs();
        let protected = answer
            .and_then(|refs| crate::protected::Protected::on_remote(self.cx, &refs.remote, &refs.listing).ok())
            .flatten();
        crate::merged::way_to_unblock(self.cx, ledger, id, protected.as_ref())
    }
}

/// The request for a new lease: a `RECLAIM` if `again`.
pub(super) fn new_lease(again: bool, holder: Holder, scopes: &[Scope], expires_at: Timestamp) -> CommandResult<Action> {
    let lease_id = format!("LEASE-{}", saf_store::random_hex()).parse().map_err(CommandError::cannot_check)?;
    Ok(Action::Claim { again, holder, lease_id, scopes: scopes.to_vec(), expires_at })
}
