//! Starts a lease: `claim`, `amend` and `reclaim`.

use std::rc::Rc;

use saf_report::Problem;
use saf_report::task_held;
use saf_rules::code::Code;
use saf_rules::contract::{Claim, Contract, compile};
use saf_rules::ids::TaskId;
use saf_rules::lease::State;
use saf_rules::policy::Policy;
use saf_rules::risk::Risk;
use saf_rules::scope::{self, Scope};
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use saf_store::ledger::Ledger;
use serde_json::{Value, json};

use super::grants::new_lease;
use super::{Expiry, TaskManager, find, no_task_here, scopes};
use crate::policy::require_readable;
use crate::{CommandError, CommandResult, Context};

pub struct NewTask<'a> {
    pub title: &'a str,
    /// As the user gave them.
    pub scopes: &'a [String],
    pub id: Option<TaskId>,
    pub risk: Option<Risk>,
    pub expiry: Expiry,
}

pub struct Amendment<'a> {
    pub add: &'a [String],
    pub drop: &'a [String],
    pub risk: Option<Risk>,
}

/// What a claim asks for. The contract adds this worktree's base, and the policy's limits.
pub(super) struct Terms<'a> {
    pub id: &'a TaskId,
    pub title: &'a str,
    pub actor: &'a str,
    pub scopes: &'a [Scope],
    pub risk: Option<Risk>,
    pub expires_at: &'a Timestamp,
}

impl Terms<'_> {
    /// Unless a risk is given, a task that has been claimed before keeps its own.
    pub fn compile(&self, cx: &Context, ledger: &Ledger, now: &Timestamp, policy: &Policy) -> CommandResult<Contract> {
        let Self { id, title, actor, scopes, risk, expires_at } = *self;
        let risk = risk.or(ledger.task(id)?.map(|earlier| earlier.contract.effective_risk.max(Risk::R1)));
        let base_ref = &cx.repo().refs().branch()?.unwrap_or_else(|| "HEAD".to_owned());
        let no_commit = || "0".repeat(cx.repo().objects().empty_tree().to_string().len());
        let base_sha = &cx.repo().refs().head()?.map_or_else(no_commit, |head| head.to_string());
        Ok(Claim { task_id: id, title, actor, scopes, risk, created_at: now, expires_at, base_ref, base_sha }
            .compile(policy)?)
    }
}

impl<'c> TaskManager<'c> {
    pub fn claim(&self, new: &NewTask, owner: Option<&str>) -> CommandResult<Rc<Task>> {
        let scopes = scopes::resolve_all(self.cx, new.scopes)?;
        self.claim_with(owner, |ledger, actor, now| {
            let id = &new.id.clone().map_or_else(|| unused_id(ledger, new.title, now), Ok)?;
            let expires_at = &new.expiry.resolve(now, None, &self.policy)?;
            Terms { id, title: new.title, actor, scopes: &scopes, risk: new.risk, expires_at }.compile(
                self.cx,
                ledger,
                now,
                &self.policy,
            )
        })
    }

    /// Claims the task of a contract, compiled or not.
    pub fn claim_contract(&self, input: &Value, owner: Option<&str>) -> CommandResult<Rc<Task>> {
        self.claim_with(owner, |_, _, _| Ok(compile(input, &self.policy)?))
    }

    fn claim_with(
        &self,
        owner: Option<&str>,
        contract: impl Fn(&Ledger, &str, &Timestamp) -> CommandResult<Contract>,
    ) -> CommandResult<Rc<Task>> {
        require_readable(&self.policy)?;
        self.take("claim", json!({}), |ledger, worktree| {
            self.require_free(ledger, worktree, None)?;
            let (holder, now) = (self.holder(worktree, owner)?, saf_store::now());
            let contract = contract(ledger, holder.actor.as_str(), &now)?;
            // A contract may be dated ahead, but no lease lasts longer than the policy allows.
            let latest = now.plus(self.policy.automation.longest_lease_seconds());
            let action = new_lease(false, holder, &contract.write_scopes, contract.expires_at.clone().min(latest))?;
            self.grants().apply(ledger, &contract.task_id.clone(), action, Some(contract))
        })
    }

    /// Ends the lease and takes it again with the new contract, back in the state that it had.
    pub fn amend(&self, amendment: &Amendment) -> CommandResult<Rc<Task>> {
        require_readable(&self.policy)?;
        let (add, drop) = (scopes::resolve_all(self.cx, amendment.add)?, scopes::resolve_all(self.cx, amendment.drop)?);
        self.take("amend", json!({}), |ledger, worktree| {
            let task = self.held(ledger, worktree)?;
            let (lease, risk) = (task.lease(), task.contract.effective_risk);
            if let Some(objection) = amendment.risk.and_then(|asked| task.lowering_to(asked)) {
                return Err(invalid(objection));
            }
            let scopes = amended_scopes(&lease.scope_prefixes, &add, &drop)?;
            let contract = task.contract.amended(&scopes, amendment.risk, &self.policy)?;
            if scopes == lease.scope_prefixes && contract.effective_risk == risk {
                return Ok(task.clone());
            }
            self.grants().release(ledger, &task, State::Superseded)?;
            let action = new_lease(true, lease.holder(), &scopes, lease.expires_at.clone())?;
            let reclaimed = self.grants().apply(ledger, task.id(), action, Some(contract))?;
            let route = State::Claimed.route_to(lease.next_state).unwrap_or_default();
            route.into_iter().try_fold(reclaimed, |task, state| self.grants().transition(ledger, &task, state))
        })
    }

    /// Takes a task again: this worktree's last one, or `id`. A reason for `force` takes it from a live holder.
    pub fn reclaim(
        &self,
        id: Option<&TaskId>,
        expiry: &Expiry,
        force: Option<&str>,
        owner: Option<&str>,
    ) -> CommandResult<Rc<Task>> {
        self.take("reclaim", json!({"reason": force}), |ledger, worktree| {
            let last = worktree.binding.as_ref().map(|binding| &binding.lease).or(worktree.past.last());
            let id = id.or(last.map(|lease| &lease.task)).ok_or_else(no_task_here)?;
            self.require_free(ledger, worktree, Some(id))?;
            let (task, now) = (find(ledger, id)?, saf_store::now());
            let lease = task.lease();
            let is_own = lease.worktree_id.as_str() == worktree.id;
            let holder = self.holder(worktree, owner.or(is_own.then_some(lease.actor.as_str())))?;
            if lease.is_live(&now) {
                if let Some(reason) = force {
                    ledger.remark(&format!("taken over by {}: {reason}", holder.actor));
                } else if !is_own && !self.cx.local().worktree_is_gone(self.cx.repo(), lease.worktree_id.as_str())? {
                    let take_over = format!("saf task reclaim {id} --force --reason 'Taking it over'");
                    return Err(task_held(Code::TaskHeld, lease, None, &now)
                        .fix(format!("saf task join {id}"))
                        .fix(take_over)
                        .into());
                }
                self.grants().release(ledger, &task, State::Superseded)?;
            }
            let expires_at = expiry.resolve(&now, Some(task.term()), &self.policy)?;
            self.grants().apply(ledger, id, new_lease(true, holder, &task.contract.write_scopes, expires_at)?, None)
        })
    }
}

fn unused_id(ledger: &Ledger, title: &str, now: &Timestamp) -> CommandResult<TaskId> {
    let plain = TaskId::from_title(title, now);
    let (mut id, mut number) = (plain.clone(), 1);
    while ledger.task(&id)?.is_some() {
        number += 1;
        id = plain.numbered(number);
    }
    Ok(id)
}

fn amended_scopes(current: &[Scope], add: &[Scope], drop: &[Scope]) -> CommandResult<Vec<Scope>> {
    let among = |scopes: &[Scope], wanted: &Scope| scopes.iter().any(|scope| scope.is_same_place(wanted));
    if let Some(unknown) = drop.iter().find(|scope| !among(current, scope)) {
        return Err(invalid(format!("`{unknown}` is not one of the task's scopes: {}", scope::list(current))));
    }
    let mut scopes: Vec<_> = current.iter().filter(|scope| !among(drop, scope)).cloned().collect();
    for new in add {
        if !scopes.iter().any(|scope| scope.as_path().folded() == new.as_path().folded()) {
            scopes.push(new.clone());
        }
    }
    if scopes.is_empty() && !current.is_empty() {
        return Err(Problem::new(Code::ContractInvalid, "the task would have no scope left")
            .fix("saf task close")
            .into());
    }
    Ok(scopes)
}

fn invalid(message: String) -> CommandError {
    Problem::new(Code::ContractInvalid, message).into()
}
