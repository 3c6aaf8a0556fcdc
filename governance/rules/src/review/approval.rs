//! An approval: a reviewer's consent to one exact change or operation.

use serde::{Deserialize, Serialize};

use super::{ApprovalKind, Record, is_same_person};
use crate::document::Version1;
use crate::ids::{Digest, GitId, SourceUrl, TaskId, Text};
use crate::time::Timestamp;
use crate::violation::{ApprovalViolation, RecordKind, RecordViolation};

/// How long an approval lasts unless its reviewer says otherwise.
pub const APPROVAL_SECONDS: i64 = 24 * 3600;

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

impl Record for Approval {
    const KIND: RecordKind = RecordKind::Approval;
    const DIGEST_FIELD: Option<&'static str> = Some("approval_digest");

    fn check_fields(&self) -> Vec<RecordViolation> {
        let mut violations = Vec::new();
        if self.kind == ApprovalKind::R3Execution {
            if self.operation_digest.is_none() || self.target_environment.is_none() || self.idempotency_key.is_none() {
                violations.push(ApprovalViolation::LacksOperationFields);
            }
        } else if self.diff_digest.is_none() {
            violations.push(ApprovalViolation::LacksDiffDigest);
        }
        if is_same_person(self.reviewer_identity.as_str(), self.author_identity.as_str()) {
            violations.push(ApprovalViolation::SelfReview(self.reviewer_identity.clone()));
        }
        if self.expires_at <= self.issued_at {
            violations.push(ApprovalViolation::ExpiresBeforeIssue);
        }
        violations.extend(self.revoked_at.clone().map(ApprovalViolation::Revoked));
        RecordViolation::all(violations)
    }
}

/// Checks an approval that is committed as a file. A revoked or expired one may stay there: it only grants nothing.
pub fn check_approval_file(content: &[u8]) -> Vec<RecordViolation> {
    let mut violations = Approval::from_bytes(content).err().unwrap_or_default();
    violations.retain(|violation| !matches!(violation, RecordViolation::Approval(ApprovalViolation::Revoked(_))));
    violations
}
