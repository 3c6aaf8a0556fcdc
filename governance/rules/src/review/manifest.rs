//! The evidence manifest: what really happened on the way to one head.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use super::{Record, Verdict};
use crate::document::Version1;
use crate::ids::{Digest, GitId, RunId, SourceUrl, TaskId, Text};
use crate::risk::Risk;
use crate::secrets::RedactionVersion;
use crate::task::Task;
use crate::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub schema_version: Version1,
    pub manifest_id: Text,
    pub task_id: TaskId,
    pub run_id: RunId,
    pub attempt_ids: Vec<NonZeroU64>,
    pub contract_digest: Digest,
    pub lease_event_digests: Vec<Digest>,
    pub base_sha: GitId,
    pub head_sha: GitId,
    pub diff_digest: Digest,
    pub effective_risk: Risk,
    pub risk_reasons: Vec<String>,
    pub tool_events: Vec<ToolEvent>,
    pub network_events: Vec<NetworkEvent>,
    pub budget_usage: BTreeMap<String, u64>,
    pub check_verdicts: Vec<CheckVerdict>,
    pub approval_ids: Vec<Text>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub publication: Option<Publication>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub execution: Option<Execution>,
    pub recovery_events: Vec<String>,
    pub artifact_hashes: BTreeMap<String, Digest>,
    pub redaction_version: RedactionVersion,
    pub created_at: Timestamp,
    pub manifest_digest: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Deny,
    Stop,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolEvent {
    pub sequence: NonZeroU64,
    pub tool: Text,
    pub decision: Decision,
    pub reason_code: Text,
    pub duration_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkEvent {
    pub sequence: NonZeroU64,
    pub host: Text,
    pub method: Text,
    pub decision: Decision,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckVerdict {
    pub check_id: Text,
    pub verdict: Verdict,
    pub duration_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Publication {
    pub pr_url: SourceUrl,
    #[serde(deserialize_with = "Option::deserialize")]
    pub merge_commit: Option<GitId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Execution {
    pub operation_digest: Digest,
    pub outcome: Outcome,
    pub postcondition_verdict: Postcondition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    Executed,
    Stopped,
    Failed,
    RolledBack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Postcondition {
    Pass,
    Fail,
    NotRun,
}

impl Record for Manifest {
    const DIGEST_FIELD: Option<&'static str> = Some("manifest_digest");

    fn redaction_version(&self) -> RedactionVersion {
        self.redaction_version
    }
}

impl Manifest {
    /// Whether the two tell the same story, whenever they were sealed and however long the gates took.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        let timeless = |manifest: &Self| Self {
            manifest_id: self.manifest_id.clone(),
            created_at: self.created_at.clone(),
            manifest_digest: Digest::zeros(),
            check_verdicts: Vec::from_iter(
                manifest.check_verdicts.iter().map(|check| CheckVerdict { duration_ms: 0, ..check.clone() }),
            ),
            ..manifest.clone()
        };
        timeless(self) == timeless(other)
    }

    /// Where it disagrees with the ledger's `task`, which may have gone on since.
    #[must_use]
    pub fn check_against(&self, task: Option<&Task>) -> Vec<String> {
        let (contract, events) = match task {
            Some(task) => (task.contract.contract_digest.clone(), task.events()),
            None if self.task_id == TaskId::unclaimed() => (Digest::zeros().to_string(), &[][..]),
            None => return vec![format!("{} is not in the ledger", self.task_id)],
        };
        let chain: Vec<_> = events.iter().map(|event| event.event_digest.as_str()).collect();
        let named: Vec<_> = self.lease_event_digests.iter().map(Digest::as_str).collect();
        let mut faults = Vec::new();
        if self.contract_digest.as_str() != contract {
            faults.push(format!("it names another contract than the ledger has for {}", self.task_id));
        }
        if !chain.starts_with(&named) || named.is_empty() != chain.is_empty() {
            faults.push(format!("its lease events are not those of {}", self.task_id));
        }
        faults
    }
}
