//! Recognizes approved work that has been rebased or amended since.

use saf_repo::{Commit, Id, parse_id};
use saf_report::VoidApproval;

use super::approvals::stored_approvals;
use super::proposal::Proposal;
use crate::Result;
use crate::facts::Gatherer;

/// Whether `later` has what a rebase or an amend keeps of `earlier`: its author, date and subject.
pub(crate) fn is_rewrite(earlier: &Commit, later: &Commit) -> bool {
    let kept = |commit: &Commit| {
        let subject = commit.message.split(|byte| *byte == b'\n').next().map(<[u8]>::to_vec);
        (commit.author_email.clone(), commit.author_time, subject)
    };
    earlier.id != later.id && kept(earlier) == kept(later)
}

/// The newest approval that would still be good for what `head` brings to `base`, had its commit not been replaced.
pub(crate) fn void_approval(gatherer: &Gatherer, base: Option<Id>, head: Id) -> Result<Option<VoidApproval>> {
    let repo = gatherer.cx().repo();
    let mut approvals = stored_approvals(gatherer.ledger())?;
    approvals.retain(|stored| stored.revocation.is_none() && *gatherer.now() < stored.record.expires_at);
    if approvals.is_empty() {
        return Ok(None);
    }
    let proposal = Proposal::read(gatherer, base, head)?;
    for approval in approvals.iter().rev().map(|stored| &stored.record) {
        let (Some(id), Some(digest)) = (parse_id(approval.subject_sha.as_str()), &approval.diff_digest) else {
            continue;
        };
        let approved = repo.objects().contains(id).then(|| repo.objects().commit(id).ok()).flatten();
        let is_same_work = digest.to_string() == proposal.diff_digest
            || approved.is_some_and(|approved| proposal.commits.iter().any(|later| is_rewrite(&approved, later)));
        if is_same_work && !repo.history().is_ancestor(id, head).unwrap_or(false) {
            return Ok(Some(VoidApproval { id: approval.approval_id.to_string(), commit: id.to_string() }));
        }
    }
    Ok(None)
}
