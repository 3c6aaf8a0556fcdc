//! The change under review: which commits, against which base, policy and ledger.

use std::cell::OnceCell;

use saf_repo::{Id, parse_id};
use saf_rules::policy::DEFAULT_LEDGER_REF;
use saf_rules::problem::{Code, Problem};
use saf_store::ledger::{Authority, Ledger, SignedApproval};

use super::approvals::Cover;
use super::proposal::Proposal;
use crate::judge::{Finding, Judge, Site, Vantage};
use crate::policy::Protected;
use crate::{Context, Error, Result};

#[derive(Clone, Copy, Debug, Default)]
pub struct Range<'a> {
    /// By default `review_base_ref`, else the protected branch.
    pub base: Option<&'a str>,
    /// By default `HEAD`.
    pub head: Option<&'a str>,
    /// Whether to go by the cached ledger, and ask no remote.
    pub cached: bool,
    /// Whether the caller has made every commit since the base, so that a shallow history hides none.
    pub is_own: bool,
}

pub struct Review<'c> {
    pub(super) judge: Judge<'c>,
    pub(super) authority: Authority<'c>,
    pub(super) base: Id,
    pub(super) head: Id,
    pub(super) proposal: Proposal,
    /// Why the ledger could not be read. An empty one stands in, for the gates that need none.
    ledger_fault: Option<Error>,
    findings: OnceCell<Vec<Finding>>,
}

/// The full name of the branch that `NAME` or `REMOTE/NAME` would be on `remote`.
fn remote_branch(remote: &str, revision: &str) -> String {
    format!("refs/heads/{}", revision.strip_prefix(&format!("{remote}/")).unwrap_or(revision))
}

impl Context {
    /// The protected branch as the remote has it now, or else as this clone knows it. A clone of one
    /// branch knows only the change's own policy, which must not say where the base and the ledger are.
    pub(super) fn protected_now(&self) -> Result<Option<Protected>> {
        let Some(remote) = self.home_remote() else { return self.protected() };
        let listing = self.repo.remote(&remote)?.list(DEFAULT_LEDGER_REF)?;
        self.protected_on(&remote, &listing)?.map_or_else(|| self.protected(), |found| Ok(Some(found)))
    }

    /// The commit that `revision` names here, or else on the remote as a branch or a branch's tip.
    pub(super) fn find_commit(&self, authority: &Authority, revision: &str) -> Result<Id> {
        if let Some(commit) = self.repo.revision(revision)? {
            return Ok(commit);
        }
        let mut found = None;
        if let Some((remote, listing)) = authority.last_answer() {
            let branch = remote_branch(&remote, revision);
            let is_tip = |tip: &Id| revision.len() >= 7 && tip.to_string().starts_with(revision);
            if let Some((name, _)) = listing.refs.iter().find(|(name, tip)| **name == branch || is_tip(tip)) {
                found = self.obtain(&remote, &listing, name)?;
            }
        }
        let fix = if parse_id(revision).is_some() { "git fetch --all" } else { "git branch --all" };
        found.ok_or_else(|| {
            Error::unable([Problem::new(Code::CannotCheck, format!("`{revision}` names no commit")).fix(fix)])
        })
    }
}

impl<'c> Review<'c> {
    pub fn open(cx: &'c Context, range: Range) -> Result<Self> {
        let (repo, protected) = (&cx.repo, if range.cached { cx.protected()? } else { cx.protected_now()? });
        let policy = cx.strictest(protected.as_ref(), &[repo.head()?])?;
        repo.insist_on_content();
        let authority = cx.authority(&policy);
        let (ledger, ledger_fault) = match if range.cached { authority.cached() } else { authority.peek() } {
            Err(fault @ saf_store::Error::LedgerInvalid { .. }) => (Ledger::empty(repo), Some(fault.into())),
            read => (read?, None),
        };
        let head = cx.find_commit(&authority, range.head.unwrap_or("HEAD"))?;
        if !range.is_own && repo.is_cut_short(head)? {
            let shallow = Problem::new(Code::CannotCheck, "the history is shallow, so commits may be missing from it");
            return Err(Error::unable([shallow.fix("git fetch --unshallow")]));
        }
        let protected_tip = protected.as_ref().map(|protected| protected.tip);
        let base = cx.review_base(range.base, &policy, protected_tip, |name| cx.find_commit(&authority, name))?;
        let base = base.ok_or_else(|| Error::cannot_check("there is no base to compare with; give --base"))?;

        // A protected branch that already has the head has the reviewers and the policy that the change brings.
        let has_landed = protected_tip.map_or(Ok(false), |tip| repo.reaches(tip, head))?;
        let protected = protected.filter(|_| !has_landed);
        let is_governed =
            cx.has_policy(base)? || protected.as_ref().is_some_and(|protected| protected.policy.is_some());
        let policy = is_governed.then(|| cx.strictest(protected.as_ref(), &[Some(base)])).transpose()?;
        let protected = Protected { tip: protected.map_or(base, |protected| protected.tip), policy };

        let judge = Judge::at(Vantage::Review, cx, ledger, Some(protected));
        let proposal = judge.proposal(Some(base), head)?;
        if proposal.merge_base.is_none() {
            return Err(Error::cannot_check("the base and the head have no merge base"));
        }
        Ok(Self { judge, authority, base, head, proposal, ledger_fault, findings: OnceCell::new() })
    }

    /// The remote's branch `revision`, if that has commits which the head lacks.
    pub fn newer_on_remote(&self, revision: &str) -> Option<String> {
        let (remote, listing) = self.authority.last_answer()?;
        let (repo, branch) = (&self.judge.cx.repo, remote_branch(&remote, revision));
        let tip = *listing.refs.get(&branch)?;
        let is_included = repo.has_object(tip) && repo.is_ancestor(tip, self.head).unwrap_or(false);
        (!is_included).then(|| format!("{remote}/{}", crate::fetched::short_branch(&branch)))
    }

    pub(super) fn require_ledger(&self) -> Result<()> {
        self.ledger_fault.clone().map_or(Ok(()), Err)
    }

    pub(super) fn signers(&self) -> Result<String> {
        self.judge.signers(Some(self.base))
    }

    /// What the hooks would say of the commits.
    pub(super) fn findings(&self) -> Result<&[Finding]> {
        if let Some(findings) = self.findings.get() {
            return Ok(findings);
        }
        let findings = self.judge.judge_commits(&self.proposal.commits, Site::Push)?.findings;
        Ok(self.findings.get_or_init(|| findings))
    }

    pub(super) fn needing_approval(&self) -> Result<Vec<Finding>> {
        match self.proposal.risk.needs_approval() {
            true => self.judge.needing_approval("the base", Some(self.base), &self.proposal.commits),
            false => Ok(Vec::new()),
        }
    }

    /// Weighs the signed approvals of exactly this head: the ledger's, and those in `.safrs/approvals/`.
    pub(super) fn signed_cover(&self) -> Result<Cover> {
        let (ledger, signers, subject) = (&self.judge.ledger, self.signers()?, &self.proposal.subject);
        let mut cover = Cover::of(ledger, &signers, subject)?;
        for stored in SignedApproval::among(&self.committed("approvals")?.into_iter().collect()) {
            if saf_canon::parse(&stored.record).is_ok_and(|record| record["subject_sha"] == subject.sha) {
                cover.weigh(ledger, &signers, subject, &stored)?;
            }
        }
        Ok(cover)
    }
}
