//! The operation contract: one R3 action, which a person's own tooling runs.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{OperationStatus, Record, Target, task_keys};
use crate::document::{DocumentError, Version1};
use crate::ids::{Digest, GitId, TaskId, Text};
use crate::task::Task;
use crate::time::Timestamp;
use crate::violation::{FormViolation, OperationViolation, RecordKind, RecordViolation};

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
    const KIND: RecordKind = RecordKind::Operation;
    const DIGEST_FIELD: Option<&'static str> = Some("operation_digest");
    const UNHASHED: &'static [&'static str] = &["status"];

    fn check_fields(&self) -> Vec<RecordViolation> {
        let mut violations = Vec::new();
        if saf_canon::digest(&json!(self.parameters)).unwrap_or_default() != self.parameters_digest.as_str() {
            violations.push(OperationViolation::WrongParametersDigest);
        }
        for (field, list) in [("preconditions", &self.preconditions), ("postconditions", &self.postconditions)] {
            if list.is_empty() {
                violations.push(OperationViolation::EmptyList { field });
            }
        }
        if self.expires_at <= self.requested_at {
            violations.push(OperationViolation::ExpiresBeforeRequest);
        }
        RecordViolation::all(violations)
    }
}

impl Operation {
    /// Seals `request`, with the fields of the object `defaults` where it has none.
    pub fn prepare(request: &Value, defaults: &Value) -> Result<Self, Vec<RecordViolation>> {
        let mut value = json!({
            "schema_version": 1,
            "parameters": {},
            "dry_run_artifact_digest": null,
            "rollback_contract_id": null,
            "status": OperationStatus::Prepared,
        });
        for given in [defaults, request] {
            let Some(fields) = given.as_object() else {
                let error = DocumentError("expected a JSON object".to_owned());
                return Err(vec![RecordViolation::Malformed(Self::KIND, FormViolation::Unreadable(error))]);
            };
            for (name, field) in fields {
                value[name] = field.clone();
            }
        }
        value["parameters_digest"] = json!(saf_canon::digest(&value["parameters"]).unwrap_or_default());
        Self::seal_value(value)
    }

    /// Every reason that it may not be approved or run at `now`. `task` is the ledger's entry for its task, and
    /// `key_use` says who has used its idempotency key, and when.
    #[must_use]
    pub fn check(
        &self,
        task: Option<&Task>,
        key_use: Option<(String, Timestamp)>,
        now: &Timestamp,
    ) -> Vec<OperationViolation> {
        use OperationStatus::{Approved, PendingApproval, Prepared};

        let mut violations = Vec::new();
        if !matches!(self.status, Prepared | PendingApproval | Approved) {
            violations.push(OperationViolation::Ended(self.status));
        } else if self.expires_at <= *now {
            violations.push(OperationViolation::Expired(self.expires_at.clone()));
        }
        violations.extend(key_use.map(|(by, at)| OperationViolation::KeyUsed { by, at }));
        let (task_id, contract_digest) = task_keys(task);
        if task_id != self.task_id || contract_digest != self.contract_digest.as_str() {
            violations.push(OperationViolation::UnknownContract(self.task_id.clone()));
        }
        if task.is_some_and(Task::was_aborted) {
            violations.push(OperationViolation::TaskAborted(task_id));
        }
        violations
    }

    pub fn target(&self) -> Target {
        Target::Operation {
            digest: self.operation_digest.to_string(),
            environment: self.target_environment.to_string(),
            idempotency_key: self.idempotency_key.to_string(),
        }
    }
}
