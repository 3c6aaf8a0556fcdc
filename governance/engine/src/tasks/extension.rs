//! Gives a worktree's lease what an [`Extension`] asks for, in one ledger.

use std::rc::Rc;

use saf_rules::binding::{Binding, Extension};
use saf_rules::contract::Claim;
use saf_rules::ids::TaskId;
use saf_rules::lease::next_scopes::{NextScopes, ScopeFacts, next_scopes};
use saf_rules::lease::{Holder, LeaseStatus, State};
use saf_rules::policy::Policy;
use saf_rules::scope::Scope;
use saf_rules::task::Task;
use saf_store::WorktreeState;
use saf_store::ledger::{Branches, Ledger};

use super::contracts::base;
use super::lease_writer::{LeaseWriter, new_lease};
use crate::binding::{automatic_title, worktree_facts};
use crate::context::Context;
use crate::error::{CommandResult, Error};

pub(super) struct Extender<'a> {
    pub cx: &'a Context,
    pub policy: &'a Policy,
    pub worktree_id: &'a str,
    /// The ledger may not have its task yet.
    pub binding: &'a Binding,
}

impl Extender<'_> {
    fn id(&self) -> &TaskId {
        &self.binding.lease.task
    }

    pub fn writer(&self) -> LeaseWriter<'_> {
        LeaseWriter::new(self.cx, self.policy, None)
    }

    pub fn is_free(&self, ledger: &Ledger, scope: &Scope) -> bool {
        let holders = self.writer().in_the_way(ledger, Some(self.id()), std::slice::from_ref(scope));
        holders.is_ok_and(|holders| holders.is_empty())
    }

    /// Returns the task, and the scopes that it had or wanted and that others hold. It acts in the holder's name, so a
    /// worktree that has only joined the task takes nothing from the holder.
    pub fn apply(&self, ledger: &mut Ledger, extension: &Extension) -> CommandResult<(Rc<Task>, Vec<Scope>)> {
        let (task, until) = (ledger.task(self.id())?, extension.until.clone());
        let is_live = task.as_ref().is_some_and(|task| task.lease().is_live(&saf_store::now()));
        let facts = ScopeFacts {
            task: task.as_deref(),
            is_live,
            is_given: self.binding.is_given(),
            policy: self.policy,
            is_free: &|scope| self.is_free(ledger, scope),
        };
        let NextScopes { lease: scopes, contract: contract_scopes, held } = next_scopes(&facts, &extension.scopes);
        let Some(task) = task else { return Ok((self.claim(ledger, &scopes, extension)?, held)) };

        let (lease, writer) = (task.lease(), self.writer());
        let is_amended = contract_scopes != task.contract.write_scopes || extension.risk > task.contract.effective_risk;
        if is_live && !is_amended && scopes == lease.scope_prefixes {
            let task = if until > lease.expires_at { writer.renew(ledger, &task, until)? } else { task.clone() };
            return Ok((task, held));
        }
        let contract = is_amended.then(|| task.contract.amended(&contract_scopes, Some(extension.risk), self.policy));
        let until = if is_live { until.max(lease.expires_at.clone()) } else { until };
        let extended = writer.replace_lease(ledger, &task, &scopes, contract.transpose()?, until)?;
        if matches!(lease.next_state, State::Closed | State::Merged) {
            // Those branches have been merged. With them, the next claim to meet the task would end it again.
            ledger.put_branches(&extended, &Branches::new())?;
        }
        Ok((extended, held))
    }

    fn claim(&self, ledger: &mut Ledger, scopes: &[Scope], extension: &Extension) -> CommandResult<Rc<Task>> {
        let agent = self.binding.claimed_by.as_ref().map_or("an agent", |agent| agent.as_str());
        let (now, actor) = (saf_store::now(), self.cx.actor().unwrap_or_else(|| agent.to_owned()));
        let (base_ref, base_sha) = &base(self.cx)?;
        let claim = Claim {
            task_id: self.id(),
            title: &automatic_title(agent),
            actor: &actor,
            scopes,
            risk: Some(extension.risk),
            created_at: &now,
            // Activity renews the lease for as long as the work takes.
            expires_at: &now.plus(self.policy.automation.longest_lease_seconds()),
            base_ref,
            base_sha,
        };
        let contract = claim.compile(self.policy)?;
        let holder = Holder {
            actor: actor.parse().map_err(Error::new)?,
            worktree_id: self.worktree_id.parse().map_err(Error::new)?,
        };
        let action = new_lease(false, holder, scopes, extension.until.clone())?;
        self.writer().apply(ledger, self.id(), action, Some(contract))
    }
}

/// The cached `ledger` as it will be once the remote has taken the worktree's deferred claim. It is never stored.
pub(crate) fn with_deferred<'c>(
    cx: &Context,
    policy: &Policy,
    ledger: Ledger<'c>,
    state: &WorktreeState,
) -> Ledger<'c> {
    let granted = || {
        let (binding, now) = (state.binding.as_ref()?, saf_store::now());
        let deferred = binding.deferred.as_ref().filter(|deferred| now < deferred.until)?;
        match LeaseStatus::of(&worktree_facts(&ledger, state).ok()?, &now)? {
            LeaseStatus::Lost => return None,
            // A renewal does not bring back a task that has ended meanwhile.
            LeaseStatus::Succeeded if !binding.is_given() && deferred.scopes.is_empty() => return None,
            _ => {}
        }
        let mut granted = ledger.clone();
        Extender { cx, policy, worktree_id: &state.id, binding }.apply(&mut granted, deferred).ok()?;
        Some(granted)
    };
    granted().unwrap_or(ledger)
}
