//! What an approval must be bound to, and who may not give it.

use serde_json::json;

use super::{Approval, ApprovalKind, Approver, Record, Reviewer, is_same_person};
use crate::ids::{Digest, TaskId};
use crate::path::RepoPath;
use crate::policy::Policy;
use crate::task::Task;
use crate::time::Timestamp;
use crate::violation::{ApprovalViolation, RecordViolation};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// `mixes_controls` says that verification controls change together with other code.
    Diff {
        digest: String,
        mixes_controls: bool,
    },
    Operation {
        digest: String,
        environment: String,
        idempotency_key: String,
    },
}

/// A change or an operation, as it really is at the moment of use.
#[derive(Clone, Debug)]
pub struct Subject {
    pub task_id: TaskId,
    pub contract_digest: String,
    pub sha: String,
    pub target: Target,
    /// The leases' holders, then the authors and committers. The first is named as the author.
    pub participants: Vec<String>,
}

/// What `ssh-keygen` has found out about a stored approval's signature.
pub enum Signature {
    Missing,
    Invalid,
    /// `key_names` are all the names under which `allowed_signers` lists the key.
    Valid {
        key_names: Vec<String>,
    },
}

/// Everyone who has held the task, the latest first.
pub fn holders(task: &Task) -> impl Iterator<Item = String> {
    task.events().iter().rev().map(|event| event.actor.to_string())
}

/// The task id and contract digest that a record names for work under `task`, or under no task.
pub fn task_keys(task: Option<&Task>) -> (TaskId, String) {
    match task {
        Some(task) => (task.id().clone(), task.contract.contract_digest.clone()),
        None => (TaskId::unclaimed(), Digest::zeros().to_string()),
    }
}

/// Whether `paths` hold both a verification control, such as a CI workflow, and code that it may check.
pub fn mixes_controls_with_code(paths: &[RepoPath], policy: &Policy) -> bool {
    paths.iter().any(|path| policy.sensitive.is_verification_control(path))
        && paths.iter().any(|path| policy.is_implementation(path))
}

impl Subject {
    /// The kind of approval to give.
    pub fn kind(&self, by_code_owner: bool) -> ApprovalKind {
        match self.target {
            Target::Operation { .. } => ApprovalKind::R3Execution,
            Target::Diff { mixes_controls: true, .. } => ApprovalKind::VerificationIntegrity,
            Target::Diff { .. } if by_code_owner => ApprovalKind::R2CodeOwner,
            Target::Diff { .. } => ApprovalKind::R2Independent,
        }
    }

    /// Nobody may approve what they had a part in.
    pub fn check_reviewer(&self, reviewer: &str) -> Option<ApprovalViolation> {
        let took_part = self.participants.iter().any(|participant| is_same_person(participant, reviewer));
        took_part.then(|| ApprovalViolation::TookPart(reviewer.to_owned()))
    }

    /// The subject as it was when it got an approval that names `task`.
    ///
    /// Commits without a trailer count as a task's only while that is open. Closing it must not void their approval.
    #[must_use]
    pub fn as_approved_under(&self, task: Option<&Task>) -> Self {
        let mut subject = self.clone();
        let is_unclaimed_change = self.task_id == TaskId::unclaimed() && matches!(self.target, Target::Diff { .. });
        if let Some(task) = task.filter(|task| is_unclaimed_change && !task.was_aborted()) {
            (subject.task_id, subject.contract_digest) = task_keys(Some(task));
            subject.participants.extend(holders(task));
        }
        subject
    }

    /// The subject as `approver` sees it. Where people may approve their own work, only `author` counts as having had
    /// a part in it.
    #[must_use]
    pub fn for_approver(mut self, approver: Approver, author: &str) -> Self {
        if approver.may_have_taken_part() {
            self.participants = vec![author.to_owned()];
        }
        self
    }

    /// The record in which `reviewer` approves exactly this.
    pub fn approval_by(&self, reviewer: &Reviewer) -> Result<Approval, Vec<RecordViolation>> {
        let (diff, operation, environment, key) = match &self.target {
            Target::Diff { digest, .. } => (Some(digest), None, None, None),
            Target::Operation { digest, environment, idempotency_key } => {
                (None, Some(digest), Some(environment), Some(idempotency_key))
            }
        };
        Approval::seal_value(json!({
            "schema_version": 1,
            "approval_id": reviewer.approval_id,
            "kind": self.kind(reviewer.is_code_owner),
            "task_id": self.task_id,
            "contract_digest": self.contract_digest,
            "subject_sha": self.sha,
            "diff_digest": diff,
            "operation_digest": operation,
            "target_environment": environment,
            "idempotency_key": key,
            "reviewer_identity": reviewer.identity,
            "reviewer_authority": if reviewer.is_code_owner { "code_owner" } else { "designated" },
            "author_identity": self.participants.first().map_or("unknown", String::as_str),
            "issued_at": reviewer.issued_at,
            "expires_at": reviewer.expires_at,
            "source_event_url": reviewer.source_url,
            "source_event_id": reviewer.approval_id,
            "revoked_at": null,
        }))
    }

    /// The approvals of `reviewers`, who cover the risky paths only together. If one does not hold, none counts.
    pub fn approvals_by_all(
        &self,
        reviewers: &[Reviewer],
        now: &Timestamp,
    ) -> Result<Vec<Approval>, Vec<RecordViolation>> {
        let mut approvals = Vec::new();
        for reviewer in reviewers {
            let approval = self.approval_by(reviewer)?;
            let violations = self.check(&approval, now);
            if !violations.is_empty() {
                return Err(RecordViolation::all(violations));
            }
            approvals.push(approval);
        }
        Ok(approvals)
    }

    /// Every reason that a valid record does not approve this at `now`. Whether its reviewer is authorized,
    /// and really gave it, is for the caller to find out.
    #[must_use]
    pub fn check(&self, approval: &Approval, now: &Timestamp) -> Vec<ApprovalViolation> {
        let mut bindings = vec![
            ("task", Some(approval.task_id.as_str()), self.task_id.as_str()),
            ("contract", Some(approval.contract_digest.as_str()), &self.contract_digest),
            ("commit", Some(approval.subject_sha.as_str()), &self.sha),
        ];
        match &self.target {
            Target::Diff { digest, .. } => {
                bindings.push(("diff", approval.diff_digest.as_ref().map(|given| given.as_str()), digest));
            }
            Target::Operation { digest, environment, idempotency_key } => bindings.extend([
                ("operation", approval.operation_digest.as_ref().map(|given| given.as_str()), digest.as_str()),
                ("environment", approval.target_environment.as_ref().map(|given| given.as_str()), environment),
                ("idempotency key", approval.idempotency_key.as_ref().map(|given| given.as_str()), idempotency_key),
            ]),
        }
        bindings.retain(|(_, given, real)| *given != Some(real));
        let mut violations = Vec::from_iter(bindings.iter().map(|(part, ..)| ApprovalViolation::ForAnother(part)));

        let needed = self.kind(false);
        let is_enough = match needed {
            ApprovalKind::R2Independent => approval.kind != ApprovalKind::R3Execution,
            _ => approval.kind == needed,
        };
        if !is_enough {
            violations.push(ApprovalViolation::WrongKind { given: approval.kind, needed });
        }
        if approval.expires_at <= *now {
            violations.push(ApprovalViolation::Expired(approval.expires_at.clone()));
        }
        violations.extend(self.check_reviewer(approval.reviewer_identity.as_str()));
        violations
    }

    /// Checks that the approval's reviewer signed it, with a key that no participant has.
    pub fn check_signature(
        &self,
        approval: &Approval,
        signature: &Signature,
        approver: Approver,
    ) -> Option<ApprovalViolation> {
        let reviewer = &approval.reviewer_identity;
        match signature {
            Signature::Missing => approver.must_sign().then_some(ApprovalViolation::Unsigned),
            Signature::Invalid => Some(ApprovalViolation::BadSignature(reviewer.clone())),
            // One person may be listed under several names. `check` covers the one in the record.
            Signature::Valid { key_names } => {
                key_names.iter().filter(|name| *name != reviewer.as_str()).find_map(|name| self.check_reviewer(name))
            }
        }
    }
}
