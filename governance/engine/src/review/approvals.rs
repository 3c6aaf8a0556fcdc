//! Checks, lists and revokes approvals.

use std::collections::HashSet;
use std::rc::Rc;

use saf_repo::{Commit, Id};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document::{self, Version1};
use saf_rules::review::{Approval, Record, Signature, Subject, principals_of};
use saf_rules::secrets::redact;
use saf_rules::violation::{ApprovalViolation, RecordViolation};
use saf_store::ledger::{Ledger, Mark, SignedApproval};
use serde::Serialize;
use serde_json::json;

use super::proposal::Proposal;
use super::reviewers::Reviewers;
use super::ssh;
use crate::facts::Gatherer;
use crate::{CommandError, CommandResult, Context, Error, Result, current_policy};

/// The approvals that hold, and why the others do not.
#[derive(Default)]
pub(crate) struct CheckedApprovals {
    pub valid: Vec<Approval>,
    pub violations: Vec<RecordViolation>,
    /// The commits that the approved heads bring. Only [`approvals_among`] fills it.
    pub commits: HashSet<Id>,
}

/// Checks the ledger's approvals of `subject`, and then `more`, which are files. Anyone can write a file, so those
/// always need a signature.
pub(super) fn check_approvals(
    ledger: &Ledger,
    reviewers: &Reviewers,
    subject: &Subject,
    more: &[SignedApproval],
) -> Result<CheckedApprovals> {
    let mut checked = CheckedApprovals::default();
    let stored = ledger.approvals(Some(&subject.sha))?;
    let stored = stored.iter().map(|signed| (signed, reviewers.approver));
    for (signed, approver) in stored.chain(more.iter().map(|signed| (signed, reviewers.approver.with_signature()))) {
        let violations = match Approval::from_bytes(&signed.record) {
            Err(violations) => violations,
            Ok(approval) => {
                let subject = subject.as_approved_under(ledger.task(&approval.task_id)?.as_deref());
                let subject = subject.for_approver(approver, approval.author_identity.as_str());
                let signature = read_signature(&reviewers.signers, &approval, signed.signature.as_deref())?;
                let mut violations = subject.check(&approval, &saf_store::now());
                violations.extend(ledger.revocation(&approval)?.map(|mark| ApprovalViolation::Revoked(mark.at)));
                violations.extend(subject.check_signature(&approval, &signature, approver));
                if violations.is_empty() {
                    checked.valid.push(approval);
                    continue;
                }
                RecordViolation::all(violations)
            }
        };
        let name = signed.name.trim_end_matches(".json").to_owned();
        checked.violations.push(ApprovalViolation::Rejected { name, violations }.into());
    }
    Ok(checked)
}

fn read_signature(signers: &str, approval: &Approval, signature: Option<&[u8]>) -> Result<Signature> {
    let Some(signature) = signature else { return Ok(Signature::Missing) };
    let record = document::stored_form(approval).map_err(Error::new)?;
    if !ssh::verify(signers, approval.reviewer_identity.as_str(), record.as_bytes(), signature)? {
        return Ok(Signature::Invalid);
    }
    let names = principals_of(signers, &ssh::key_of(signature).unwrap_or_default());
    Ok(Signature::Valid { key_names: names.into_iter().map(str::to_owned).collect() })
}

/// Checks the approvals of each of `commits`, taken as a head that would enter `base`. Parents come first.
pub(crate) fn approvals_among(
    gatherer: &Gatherer,
    base: Option<Id>,
    commits: &[Rc<Commit>],
) -> Result<CheckedApprovals> {
    let reviewers = Reviewers::of_change(gatherer, base)?;
    let mut all = CheckedApprovals::default();
    for head in commits.iter().rev() {
        if all.commits.contains(&head.id) || gatherer.ledger().approvals(Some(&head.id.to_string()))?.is_empty() {
            continue;
        }
        let proposal = Proposal::read(gatherer, base, head.id)?;
        let checked = check_approvals(gatherer.ledger(), &reviewers, &proposal.subject, &[])?;
        if checked.valid.is_empty() {
            all.violations.extend(checked.violations);
        } else {
            all.commits.extend(proposal.commits.iter().map(|commit| commit.id));
            all.valid.extend(checked.valid);
        }
    }
    Ok(all)
}

/// The user and the time, as the ledger records them for a revocation or a used key.
pub(super) fn mark_now(cx: &Context) -> Mark {
    Mark { version: Version1, by: redact(&cx.actor().unwrap_or_default()), at: saf_store::now() }
}

/// A stored approval. Whether it holds for a change is decided when it is used.
#[derive(Serialize)]
pub struct StoredApproval {
    #[serde(flatten)]
    pub record: Approval,
    pub revocation: Option<Mark>,
    pub signature: Option<String>,
}

/// The approvals that can be read, oldest first.
pub(super) fn stored_approvals(ledger: &Ledger) -> Result<Vec<StoredApproval>> {
    let mut approvals = Vec::new();
    for stored in ledger.approvals(None)? {
        if let Ok(record) = Approval::from_bytes(&stored.record) {
            let signature = stored.signature.map(|signature| String::from_utf8_lossy(&signature).into_owned());
            approvals.push(StoredApproval { revocation: ledger.revocation(&record)?, signature, record });
        }
    }
    approvals.sort_by(|a, b| a.record.issued_at.cmp(&b.record.issued_at));
    Ok(approvals)
}

pub fn list_approvals(cx: &Context) -> CommandResult<Vec<StoredApproval>> {
    Ok(stored_approvals(&cx.ledger_remote(&current_policy(cx)?).peek()?)?)
}

/// Anyone who may write the ledger may revoke, since that grants nothing.
pub fn revoke(cx: &Context, id: &str) -> CommandResult<StoredApproval> {
    let (stored, _) = cx.ledger_remote(&current_policy(cx)?).update(|ledger| {
        let unknown = || Problem::new(Code::NotFound, format!("there is no approval `{id}`")).fix("saf approval list");
        let found = stored_approvals(ledger)?
            .into_iter()
            .find(|stored| stored.record.approval_id.as_str().eq_ignore_ascii_case(id));
        let mut stored = found.ok_or_else(unknown)?;
        if stored.revocation.is_none() {
            ledger.revoke(&stored.record, stored.revocation.insert(mark_now(cx)))?;
        }
        Ok::<_, CommandError>(stored)
    })?;
    cx.audit("revoke", json!({"task_id": stored.record.task_id, "approval_id": stored.record.approval_id}))?;
    Ok(stored)
}
