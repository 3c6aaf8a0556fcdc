//! The run contract: one attempt of one worker at a task.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use super::Record;
use crate::document::Version1;
use crate::ids::{Digest, GitId, RunId, TaskId, Text};
use crate::time::Timestamp;
use crate::violation::RecordKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum RunState {
    Provisioning,
    Executing,
    Verifying,
    AwaitingReview,
    Publishing,
    Completed,
    Stopped,
    Failed,
    RecoveryRequired,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunContract {
    pub schema_version: Version1,
    pub run_id: RunId,
    pub task_id: TaskId,
    pub contract_digest: Digest,
    pub attempt_id: NonZeroU64,
    pub provider: Text,
    pub adapter_version: Text,
    pub actor_identity: Text,
    pub base_sha: GitId,
    #[serde(deserialize_with = "Option::deserialize")]
    pub head_sha: Option<GitId>,
    pub branch: Text,
    pub worktree_id: Text,
    pub lease_id: Text,
    pub fencing_token: NonZeroU64,
    pub runner_class: Text,
    pub started_at: Timestamp,
    pub deadline_at: Timestamp,
    /// What had been used of each budget.
    pub budget_snapshot: BTreeMap<String, u64>,
    pub grants_digest: Digest,
    pub heartbeat_at: Timestamp,
    pub state: RunState,
    #[serde(deserialize_with = "Option::deserialize")]
    pub stop_reason: Option<Text>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub evidence_uri: Option<Text>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub evidence_digest: Option<Digest>,
}

impl Record for RunContract {
    const KIND: RecordKind = RecordKind::Run;
    const DIGEST_FIELD: Option<&'static str> = None;
}
