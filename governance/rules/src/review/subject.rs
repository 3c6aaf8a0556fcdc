//! What an approval must be bound to, and who may not give it.

use serde_json::json;

use super::{Approval, ApprovalKind, Record, Reviewer};
use crate::ids::TaskId;
use crate::path::{RepoPath, fold};
use crate::policy::Policy;
use crate::time::Timestamp;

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

pub fn is_same_person(a: &str, b: &str) -> bool {
    fold(a.trim()) == fold(b.trim())
}

/// Whether `paths` hold both a verification control and something that it might have stopped.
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

    /// Why `reviewer` may not approve this, if they had a part in it.
    pub fn conflict_of(&self, reviewer: &str) -> Option<String> {
        let took_part = self.participants.iter().any(|participant| is_same_person(participant, reviewer));
        took_part.then(|| format!("{reviewer} holds the task or made a commit of the change, and cannot approve it"))
    }

    /// The record in which `reviewer` approves exactly this.
    pub fn approval_by(&self, reviewer: &Reviewer) -> Result<Approval, Vec<String>> {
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

    /// Every reason that a valid record does not approve this at `now`. Whether its reviewer is authorized,
    /// and really gave it, is for the caller to find out.
    #[must_use]
    pub fn check(&self, approval: &Approval, now: &Timestamp) -> Vec<String> {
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
        let others = bindings.into_iter().filter(|(_, given, real)| *given != Some(real));
        let mut faults = Vec::from_iter(others.map(|(name, ..)| format!("it is for another {name}")));

        let needed = self.kind(false);
        let will_do = match needed {
            ApprovalKind::R2Independent => approval.kind != ApprovalKind::R3Execution,
            _ => approval.kind == needed,
        };
        if !will_do {
            faults.push(format!("it is of kind {}, and this needs {needed}", approval.kind));
        }
        if approval.expires_at <= *now {
            faults.push(format!("it expired at {}", approval.expires_at));
        }
        faults.extend(self.conflict_of(approval.reviewer_identity.as_str()));
        faults
    }
}
