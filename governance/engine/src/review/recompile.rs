//! Finds the policy that a contract was made with.

use std::rc::Rc;

use saf_repo::{Id, parse_id};
use saf_rules::contract::{compile, verify};
use saf_rules::policy::Policy;
use serde_json::Value;

use super::Review;
use crate::Result;

impl Review<'_> {
    /// Why a contract does not recompile to its digest, if it does not.
    ///
    /// A contract does not name its policy. That was the stricter of one that the base has had and the
    /// worker's own, at the claim or at an amend. The likeliest pair is tried first.
    pub(super) fn recompile(&self, contract: &Value) -> Result<Vec<String>> {
        let (cx, faults) = (self.gatherer.cx(), verify(contract));
        if !faults.is_empty() {
            return Ok(faults);
        }
        let claimed_at = cx.repo().objects().peel_all(contract["base_sha"].as_str().and_then(parse_id))?;
        let likeliest = self.gatherer.commits().policy_after(&claimed_at)?;
        let Err(error) = compile(contract, &likeliest) else { return Ok(Vec::new()) };

        let commits = self.proposal.commits.iter().map(|commit| commit.id);
        let own = self.distinct_policies(claimed_at.iter().copied().chain(commits))?;
        let history = cx.repo().history().walk(&[self.base], |_| true)?;
        let mut bases = self.distinct_policies(history.iter().rev().map(|commit| commit.id))?;
        if cx.policies().at(claimed_at.first().copied())?.is_none() {
            bases.push(cx.policies().strictest(None, &[])?);
        }
        let compiles = |policy: &Policy| compile(contract, policy).is_ok();
        let is_found = bases.iter().any(|base| compiles(base) || own.iter().any(|own| compiles(&base.stricter(own))));
        Ok(if is_found { Vec::new() } else { error.0 })
    }

    fn distinct_policies(&self, commits: impl Iterator<Item = Id>) -> Result<Vec<Rc<Policy>>> {
        let mut policies: Vec<Rc<Policy>> = Vec::new();
        for commit in commits {
            let policy = self.gatherer.cx().policies().at(Some(commit))?;
            policies.extend(policy.filter(|policy| !policies.iter().any(|known| Rc::ptr_eq(known, policy))));
        }
        Ok(policies)
    }
}
