//! The operation contract: one R3 action, which a person's own tooling runs.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Record, Target};
use crate::document::Version1;
use crate::ids::{Digest, GitId, TaskId, Text};
use crate::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum OperationStatus {
    Prepared,
    PendingApproval,
    Approved,
    Executed,
    Stopped,
    Expired,
    RolledBack,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operation {
    pub schema_version: Version1,
    pub operation_id: Text,
    pub adapter_id: Text,
    pub task_id: TaskId,
    pub contract_digest: Digest,
    pub subject_sha: GitId,
    pub target_environment: Text,
    pub parameters: Map<String, Value>,
    pub parameters_digest: Digest,
    pub operation_digest: Digest,
    #[serde(deserialize_with = "Option::deserialize")]
    pub dry_run_artifact_digest: Option<Digest>,
    pub preconditions: Vec<Text>,
    pub postconditions: Vec<Text>,
    pub idempotency_key: Text,
    #[serde(deserialize_with = "Option::deserialize")]
    pub rollback_contract_id: Option<Text>,
    pub requested_at: Timestamp,
    pub expires_at: Timestamp,
    pub status: OperationStatus,
}

impl Record for Operation {
    const DIGEST_FIELD: Option<&'static str> = Some("operation_digest");
    const UNHASHED: &'static [&'static str] = &["status"];

    fn faults(&self) -> Vec<String> {
        let digest = saf_canon::digest(&json!(self.parameters)).unwrap_or_default();
        let faults = [
            (digest != self.parameters_digest.as_str(), "`parameters_digest` does not match `parameters`"),
            (self.preconditions.is_empty(), "`preconditions` is empty"),
            (self.postconditions.is_empty(), "`postconditions` is empty"),
            (self.expires_at <= self.requested_at, "`expires_at` is not after `requested_at`"),
        ];
        faults.into_iter().filter(|(is_so, _)| *is_so).map(|(_, fault)| fault.to_owned()).collect()
    }
}

impl Operation {
    /// Seals `request`, with the fields of the object `defaults` where it has none.
    pub fn prepare(request: &Value, defaults: &Value) -> Result<Self, Vec<String>> {
        let mut value = json!({
            "schema_version": 1,
            "parameters": {},
            "dry_run_artifact_digest": null,
            "rollback_contract_id": null,
            "status": OperationStatus::Prepared,
        });
        for given in [defaults, request] {
            for (name, field) in given.as_object().ok_or_else(|| vec!["expected a JSON object".to_owned()])? {
                value[name] = field.clone();
            }
        }
        value["parameters_digest"] = json!(saf_canon::digest(&value["parameters"]).unwrap_or_default());
        Self::seal_value(value)
    }

    /// Why it may not be approved or run at `now`, if it may not.
    pub fn lapse(&self, now: &Timestamp) -> Option<String> {
        use OperationStatus::{Approved, PendingApproval, Prepared};
        if !matches!(self.status, Prepared | PendingApproval | Approved) {
            return Some(format!("its status is {}", json!(self.status)));
        }
        (self.expires_at <= *now).then(|| format!("it expired at {}", self.expires_at))
    }

    pub fn target(&self) -> Target {
        Target::Operation {
            digest: self.operation_digest.to_string(),
            environment: self.target_environment.to_string(),
            idempotency_key: self.idempotency_key.to_string(),
        }
    }
}
