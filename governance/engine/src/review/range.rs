//! The change under review: which commits, against which base, policy and ledger.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;

use saf_repo::{Id, parse_id};
use saf_report::Problem;
use saf_rules::change::Change;
use saf_rules::check::Operation;
use saf_rules::code::Code;
use saf_rules::path::RepoPath;
use saf_rules::policy::DEFAULT_LEDGER_REF;
use saf_rules::violation::{Violation, ViolationKind};
use saf_store::ledger::{Ledger, LedgerRemote, RemoteRefs, SignedApproval, SyncError};

use super::approvals::Cover;
use super::proposal::Proposal;
use crate::facts::{Arrival, Entry, Gatherer, decide};
use crate::protected::{Protected, fetch_tip, review_base, strictest};
use crate::{CommandResult, Context, Error, Result};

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
    pub(super) gatherer: Gatherer<'c>,
    pub(super) ledger_remote: LedgerRemote<'c>,
    pub(super) base: Id,
    pub(super) head: Id,
    pub(super) proposal: Proposal,
    /// Why the ledger could not be read. An empty one stands in, for the gates that need none.
    ledger_fault: Option<Error>,
    remote_refs: Option<Rc<RemoteRefs>>,
    violations: OnceCell<Vec<Violation>>,
}

/// The full name of the branch that `NAME` or `REMOTE/NAME` would be on `remote`.
fn remote_branch(remote: &str, revision: &str) -> String {
    format!("refs/heads/{}", revision.strip_prefix(&format!("{remote}/")).unwrap_or(revision))
}

/// The protected branch as the remote has it now, or else as this clone knows it. A clone of one
/// branch knows only the change's own policy, which must not say where the base and the ledger are.
pub(super) fn protected_now(cx: &Context) -> Result<(Option<Protected>, Option<Rc<RemoteRefs>>)> {
    let Some(remote) = cx.home_remote() else { return Ok((Protected::as_fetched(cx)?, None)) };
    let listing = cx.repo().remote(&remote)?.list(DEFAULT_LEDGER_REF)?;
    let protected = match Protected::on_remote(cx, &remote, &listing)? {
        None => Protected::as_fetched(cx)?,
        found => found,
    };
    Ok((protected, Some(Rc::new(RemoteRefs { remote, listing }))))
}

/// The commit that `revision` names here, or else on the remote as a branch or a branch's tip.
pub(super) fn find_commit(cx: &Context, remote_refs: Option<&RemoteRefs>, revision: &str) -> Result<Id> {
    if let Some(commit) = cx.repo().refs().revision(revision)? {
        return Ok(commit);
    }
    let mut found = None;
    if let Some(RemoteRefs { remote, listing }) = remote_refs {
        let branch = remote_branch(remote, revision);
        let is_tip = |tip: &Id| revision.len() >= 7 && tip.to_string().starts_with(revision);
        if let Some((name, _)) = listing.refs.iter().find(|(name, tip)| **name == branch || is_tip(tip)) {
            found = fetch_tip(cx, remote, listing, name)?;
        }
    }
    let fix = if parse_id(revision).is_some() { "git fetch --all" } else { "git branch --all" };
    found.ok_or_else(|| {
        Error::with_problems([Problem::new(Code::CannotCheck, format!("`{revision}` names no commit")).fix(fix)])
    })
}

impl<'c> Review<'c> {
    pub fn open(cx: &'c Context, range: Range) -> CommandResult<Self> {
        let repo = cx.repo();
        let (protected, listed) = if range.cached { (Protected::as_fetched(cx)?, None) } else { protected_now(cx)? };
        let policy = strictest(cx, protected.as_ref(), &[repo.refs().head()?])?;
        let ledger_remote = cx.ledger_remote(&policy);
        let (ledger, ledger_fault) =
            match if range.cached { ledger_remote.cached().map_err(SyncError::from) } else { ledger_remote.peek() } {
                Err(SyncError::Failed(fault @ saf_store::Error::LedgerInvalid { .. })) => {
                    (Ledger::empty(repo), Some(fault.into()))
                }
                read => (read?, None),
            };
        let remote_refs = ledger.remote_refs().or(listed);
        let head = find_commit(cx, remote_refs.as_deref(), range.head.unwrap_or("HEAD"))?;
        if !range.is_own && repo.history().is_cut_short(head)? {
            let shallow = Problem::new(Code::CannotCheck, "the history is shallow, so commits may be missing from it");
            return Err(Error::with_problems([shallow.fix("git fetch --unshallow")]).into());
        }
        let protected_tip = protected.as_ref().map(|protected| protected.tip);
        let base =
            review_base(cx, range.base, &policy, protected_tip, |name| find_commit(cx, remote_refs.as_deref(), name))?;
        let base = base.ok_or_else(|| Error::new("there is no base to compare with; give --base"))?;

        // A protected branch that already has the head has the reviewers and the policy that the change brings.
        let has_landed = protected_tip.map_or(Ok(false), |tip| repo.history().is_ancestor(head, tip))?;
        let protected = protected.filter(|_| !has_landed);
        let is_governed =
            cx.policies().exists_at(base)? || protected.as_ref().is_some_and(|protected| protected.policy.is_some());
        let policy = is_governed.then(|| strictest(cx, protected.as_ref(), &[Some(base)])).transpose()?;
        let protected = Protected { tip: protected.map_or(base, |protected| protected.tip), policy };

        let gatherer = Gatherer::without_worktree(cx, ledger, Some(protected));
        let proposal = Proposal::of(&gatherer, Some(base), head)?;
        if proposal.merge_base.is_none() {
            return Err(Error::new("the base and the head have no merge base").into());
        }
        Ok(Self {
            gatherer,
            ledger_remote,
            base,
            head,
            proposal,
            ledger_fault,
            remote_refs,
            violations: OnceCell::new(),
        })
    }

    /// The remote's branch `revision`, if that has commits which the head lacks.
    pub fn newer_on_remote(&self, revision: &str) -> Option<String> {
        let RemoteRefs { remote, listing } = self.remote_refs.as_deref()?;
        let (repo, branch) = (self.gatherer.cx().repo(), remote_branch(remote, revision));
        let tip = *listing.refs.get(&branch)?;
        let is_included = repo.objects().contains(tip) && repo.history().is_ancestor(tip, self.head).unwrap_or(false);
        (!is_included).then(|| format!("{remote}/{}", saf_rules::refs::short_branch(&branch)))
    }

    pub(super) fn require_ledger(&self) -> Result<()> {
        self.ledger_fault.clone().map_or(Ok(()), Err)
    }

    pub(super) fn signers(&self) -> Result<String> {
        super::approvals::signers(&self.gatherer, Some(self.base))
    }

    /// What the hooks would say of the commits, before any approval is looked at.
    pub(super) fn violations(&self) -> Result<&[Violation]> {
        if let Some(violations) = self.violations.get() {
            return Ok(violations);
        }
        let (commits, pushed) = (&self.proposal.commits, self.paths_as_pushed()?);
        let entry = self.proposal.risk.needs_approval().then(|| Entry {
            ref_name: "the base",
            tip: Some(self.base),
            commits: commits.iter().map(|commit| commit.id).collect(),
            approved: HashSet::new(),
        });
        let is_resent = |change: &Change| Ok(pushed.contains(&change.path));
        let arrival = Arrival {
            is_resent: &is_resent,
            is_for_protected_ref: true,
            entry,
            ..Arrival::new(Operation::Review, commits)
        };
        let violations = decide(|precision| self.gatherer.commit_facts(&arrival, precision))?.violations;
        Ok(self.violations.get_or_init(|| violations))
    }

    /// The paths whose new content `pre-push` has accepted for one of the change's tasks. A rebase gives a commit a
    /// new date, as an amend does, so only this record shows that a later lease is no objection to it.
    fn paths_as_pushed(&self) -> Result<HashSet<&RepoPath>> {
        let mut outcomes = HashSet::new();
        for task in &self.proposal.tasks {
            outcomes
                .extend(self.gatherer.ledger().branches(task.id())?.into_values().flat_map(|branch| branch.outcomes));
        }
        let pushed = self.proposal.changes.iter().filter(|change| outcomes.contains(&change.outcome()));
        Ok(pushed.map(|change| &change.path).collect())
    }

    /// How many of the commits may enter the base only with an approval.
    pub(super) fn needing_approval(&self) -> Result<usize> {
        let violations = if self.proposal.risk.needs_approval() { self.violations()? } else { &[] };
        Ok(violations
            .iter()
            .filter(|violation| matches!(violation.kind, ViolationKind::ApprovalRequired { .. }))
            .count())
    }

    /// Weighs the signed approvals of exactly this head: the ledger's, and those in `.safrs/approvals/`.
    pub(super) fn signed_cover(&self) -> Result<Cover> {
        let (ledger, signers, subject) = (self.gatherer.ledger(), self.signers()?, &self.proposal.subject);
        let mut cover = Cover::of(ledger, &signers, subject)?;
        for stored in SignedApproval::among(&self.committed("approvals")?.into_iter().collect()) {
            if saf_canon::parse(&stored.record).is_ok_and(|record| record["subject_sha"] == subject.sha) {
                cover.weigh(ledger, &signers, subject, &stored)?;
            }
        }
        Ok(cover)
    }
}
