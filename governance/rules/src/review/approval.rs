//! An approval: data bound to exact content, never a standing permission.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Record, is_same_person};
use crate::document::Version1;
use crate::ids::{Digest, GitId, SourceUrl, TaskId, Text};
use crate::time::Timestamp;

/// How long an approval lasts unless its reviewer says otherwise.
pub const APPROVAL_SECONDS: i64 = 24 * 3600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ApprovalKind {
    R2CodeOwner,
    R2Independent,
    VerificationIntegrity,
    R3Execution,
}

impl fmt::Display for ApprovalKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

// `deserialize_with` makes a nullable field required: serde would read a missing one as null.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    pub schema_version: Version1,
    pub approval_id: Text,
    pub kind: ApprovalKind,
    pub task_id: TaskId,
    pub contract_digest: Digest,
    pub subject_sha: GitId,
    #[serde(deserialize_with = "Option::deserialize")]
    pub diff_digest: Option<Digest>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub operation_digest: Option<Digest>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub target_environment: Option<Text>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub idempotency_key: Option<Text>,
    pub reviewer_identity: Text,
    pub reviewer_authority: Text,
    pub author_identity: Text,
    pub issued_at: Timestamp,
    pub expires_at: Timestamp,
    pub source_event_url: SourceUrl,
    pub source_event_id: Text,
    #[serde(deserialize_with = "Option::deserialize")]
    pub revoked_at: Option<Timestamp>,
    pub approval_digest: Digest,
}

/// Who approves, and where and when they said so.
#[derive(Clone, Debug)]
pub struct Reviewer {
    pub identity: String,
    pub is_code_owner: bool,
    pub approval_id: String,
    pub source_url: String,
    pub issued_at: Timestamp,
    pub expires_at: Timestamp,
}

impl Approval {
    /// How the fault of a revoked approval starts. Its time follows.
    pub const REVOKED: &str = "it was revoked at";
}

impl Record for Approval {
    const DIGEST_FIELD: Option<&'static str> = Some("approval_digest");

    fn faults(&self) -> Vec<String> {
        let operation =
            [self.operation_digest.is_some(), self.target_environment.is_some(), self.idempotency_key.is_some()];
        let mut faults = Vec::new();
        match self.kind {
            ApprovalKind::R3Execution if operation.contains(&false) => {
                faults.push("it lacks `operation_digest`, `target_environment` or `idempotency_key`".to_owned());
            }
            kind if kind != ApprovalKind::R3Execution && self.diff_digest.is_none() => {
                faults.push("it lacks `diff_digest`".to_owned());
            }
            _ => {}
        }
        if is_same_person(self.reviewer_identity.as_str(), self.author_identity.as_str()) {
            faults.push(format!("it is a self-review by {}", self.reviewer_identity));
        }
        if self.expires_at <= self.issued_at {
            faults.push("`expires_at` is not after `issued_at`".to_owned());
        }
        faults.extend(self.revoked_at.as_ref().map(|time| format!("{} {time}", Self::REVOKED)));
        faults
    }
}
