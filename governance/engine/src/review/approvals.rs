//! Finds the signed approvals that hold, and lists and revokes them.

use std::collections::HashSet;
use std::rc::Rc;

use saf_repo::{Commit, Id};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document::{self, Version1};
use saf_rules::ids::TaskId;
use saf_rules::review::{ALLOWED_SIGNERS, Approval, Record, Subject, Target, principals_of};
use saf_rules::secrets::redact;
use saf_store::ledger::{Ledger, Mark, SignedApproval};
use serde::Serialize;
use serde_json::json;

use super::proposal::{Proposal, holders, task_keys};
use super::ssh;
use crate::facts::Gatherer;
use crate::{CommandError, CommandResult, Context, Error, Result};

/// The approvals that hold, and why the others do not.
#[derive(Default)]
pub(crate) struct Cover {
    pub approvals: Vec<Approval>,
    pub objections: Vec<String>,
    /// The commits that the approved heads contain.
    pub commits: HashSet<Id>,
}

impl Cover {
    /// Adds `stored` as an approval of `subject`, or as an objection.
    pub(super) fn weigh(
        &mut self,
        ledger: &Ledger,
        signers: &str,
        subject: &Subject,
        stored: &SignedApproval,
    ) -> Result<bool> {
        let faults = match Approval::from_bytes(&stored.record) {
            Err(faults) => faults,
            Ok(approval) => {
                let subject = &as_approved(ledger, subject, &approval)?;
                let mut faults = subject.check(&approval, &saf_store::now());
                faults.extend(ledger.revocation(&approval)?.map(|mark| format!("{} {}", Approval::REVOKED, mark.at)));
                faults.extend(check_signature(signers, subject, &approval, stored.signature.as_deref())?);
                if faults.is_empty() {
                    self.approvals.push(approval);
                    return Ok(true);
                }
                faults
            }
        };
        let name = stored.name.trim_end_matches(".json");
        self.objections.push(redact(&format!("approval {name} does not hold: {}", faults.join("; "))));
        Ok(false)
    }

    /// Weighs the ledger's approvals of `subject`'s commit.
    pub(super) fn of(ledger: &Ledger, signers: &str, subject: &Subject) -> Result<Self> {
        let mut cover = Self::default();
        for stored in ledger.approvals(Some(&subject.sha))? {
            cover.weigh(ledger, signers, subject, &stored)?;
        }
        Ok(cover)
    }
}

/// Commits without a trailer are a task's only while it is open. Closing it does not undo their approval.
fn as_approved(ledger: &Ledger, subject: &Subject, approval: &Approval) -> Result<Subject> {
    let mut subject = subject.clone();
    let is_unclaimed_change = subject.task_id == TaskId::unclaimed() && matches!(subject.target, Target::Diff { .. });
    if let Some(task) = ledger.task(&approval.task_id)?.filter(|task| is_unclaimed_change && !task.was_aborted()) {
        (subject.task_id, subject.contract_digest) = task_keys(Some(&task));
        subject.participants.extend(holders(&task));
    }
    Ok(subject)
}

fn check_signature(
    signers: &str,
    subject: &Subject,
    approval: &Approval,
    signature: Option<&[u8]>,
) -> Result<Option<String>> {
    let Some(signature) = signature else { return Ok(Some("it is not signed".to_owned())) };
    let (reviewer, signed) =
        (approval.reviewer_identity.as_str(), document::stored_form(approval).map_err(Error::new)?);
    if !ssh::verify(signers, reviewer, signed.as_bytes(), signature)? {
        return Ok(Some(format!(
            "it was edited, or is not signed by a key that the protected branch's `{ALLOWED_SIGNERS}` lists for {reviewer}"
        )));
    }
    // One person may be listed under several names.
    let names = principals_of(signers, &ssh::key_of(signature).unwrap_or_default());
    Ok(names.into_iter().filter(|name| *name != reviewer).find_map(|name| subject.conflict_of(name)))
}

/// The reviewers that `commit` names.
pub(crate) fn allowed_signers(cx: &Context, commit: Option<Id>) -> Result<String> {
    let content =
        cx.repo().objects().file_at(cx.repo().objects().tree_of(commit)?, ALLOWED_SIGNERS)?.unwrap_or_default();
    Ok(String::from_utf8_lossy(saf_canon::strip_bom(&content)).replace('\r', ""))
}

pub(super) fn mark(cx: &Context) -> Mark {
    Mark { version: Version1, by: redact(&cx.actor().unwrap_or_default()), at: saf_store::now() }
}

/// The protected branch's reviewers, or where there is no such branch those of `base`.
pub(super) fn signers(gatherer: &Gatherer, base: Option<Id>) -> Result<String> {
    allowed_signers(gatherer.cx(), gatherer.commits().protected_tip().or(base))
}

/// Weighs the approvals of each of `commits` as a head that would enter `base`.
pub(crate) fn approvals_among(gatherer: &Gatherer, base: Option<Id>, commits: &[Rc<Commit>]) -> Result<Cover> {
    let (signers, mut all) = (signers(gatherer, base)?, Cover::default());
    for head in commits.iter().rev() {
        if !all.commits.contains(&head.id) && !gatherer.ledger().approvals(Some(&head.id.to_string()))?.is_empty() {
            let proposal = Proposal::of(gatherer, base, head.id)?;
            let cover = Cover::of(gatherer.ledger(), &signers, &proposal.subject)?;
            if cover.approvals.is_empty() {
                all.objections.extend(cover.objections);
            } else {
                all.commits.extend(proposal.commits.iter().map(|commit| commit.id));
                all.approvals.extend(cover.approvals);
            }
        }
    }
    Ok(all)
}

/// A stored approval. Whether it holds for a change is decided when it is used.
#[derive(Serialize)]
pub struct ApprovalView {
    #[serde(flatten)]
    pub record: Approval,
    pub revocation: Option<Mark>,
    pub signature: Option<String>,
}

/// The approvals that can be read, oldest first.
pub(super) fn views(ledger: &Ledger) -> Result<Vec<ApprovalView>> {
    let mut views = Vec::new();
    for stored in ledger.approvals(None)? {
        if let Ok(record) = Approval::from_bytes(&stored.record) {
            let signature = stored.signature.map(|signature| String::from_utf8_lossy(&signature).into_owned());
            views.push(ApprovalView { revocation: ledger.revocation(&record)?, signature, record });
        }
    }
    views.sort_by(|a, b| a.record.issued_at.cmp(&b.record.issued_at));
    Ok(views)
}

pub fn list_approvals(cx: &Context) -> CommandResult<Vec<ApprovalView>> {
    Ok(views(&cx.ledger_remote(&crate::protected::current_policy(cx)?).peek()?)?)
}

/// Anyone who may write the ledger may revoke, since that grants nothing.
pub fn revoke(cx: &Context, id: &str) -> CommandResult<ApprovalView> {
    let (view, _) = cx.ledger_remote(&crate::protected::current_policy(cx)?).update(|ledger| {
        let unknown = || Problem::new(Code::NotFound, format!("there is no approval `{id}`")).fix("saf approval list");
        let found = views(ledger)?.into_iter().find(|view| view.record.approval_id.as_str().eq_ignore_ascii_case(id));
        let mut view = found.ok_or_else(unknown)?;
        if view.revocation.is_none() {
            ledger.revoke(&view.record, view.revocation.insert(mark(cx)))?;
        }
        Ok::<_, CommandError>(view)
    })?;
    cx.audit("revoke", json!({"task_id": view.record.task_id, "approval_id": view.record.approval_id}))?;
    Ok(view)
}
