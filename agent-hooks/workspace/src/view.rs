//! A transaction as callers see it.

use saf_rules::secrets::without_tokens;
use saf_snapshot::PathState;
use serde::Serialize;
use serde_json::{Value, json};

use crate::assessment::{Assessment, Operation};
use crate::error::WorkspaceResult;
use crate::journal::{Journal, RollbackCapability, Stage, Validation};

#[derive(Clone, Debug, Serialize)]
pub struct Transaction {
    pub id: String,
    pub stage: Stage,
    pub checkpoint_id: Option<String>,
    pub rollback_capability: RollbackCapability,
    /// The risk of its riskiest change.
    pub risk: Assessment,
    pub changes: Vec<Change>,
    pub validation: Vec<Validation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub displaced: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_restored: Vec<String>,
    /// Set if it began under another root than this workspace's: that root's path from the top of the work tree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub path: String,
    pub operation: Operation,
    pub existed_before: bool,
    pub sha256_before: Option<String>,
    pub sha256_after: Option<String>,
    pub bytes_before: u64,
    pub bytes_after: u64,
    pub risk: Assessment,
}

/// The JSON of a result or a refusal, on the command line and over MCP.
pub fn answer(result: &WorkspaceResult<Value>) -> Value {
    let (mut all, fields) = match result {
        Ok(value) => (json!({"ok": true}), value.as_object()),
        Err(error) => (json!({"ok": false, "problems": error.cause.problems}), Some(&*error.details)),
    };
    for (name, field) in fields.into_iter().flatten() {
        all[name] = field.clone();
    }
    all
}

impl Transaction {
    /// `prefix` is that of the root from which the caller looks.
    pub(crate) fn of(journal: &Journal, stage: Stage, prefix: &str) -> Self {
        let changes = Vec::from_iter(journal.entries.iter().filter_map(|entry| {
            entry.change.clone().map(|(operation, risk)| Change {
                path: without_tokens(entry.path.clone()),
                operation,
                existed_before: entry.before != PathState::Absent,
                sha256_before: entry.before.sha256().map(str::to_owned),
                sha256_after: entry.after.sha256().map(str::to_owned),
                bytes_before: entry.before.bytes(),
                bytes_after: entry.after.bytes(),
                risk,
            })
        }));
        let riskiest = changes.iter().rev().map(|change| &change.risk).max_by_key(|risk| risk.severity());
        Self {
            id: journal.id.clone(),
            stage,
            checkpoint_id: journal.checkpoint.as_ref().map(|(id, _)| id.clone()),
            rollback_capability: journal.capability,
            risk: riskiest.cloned().unwrap_or_else(Assessment::of_no_change),
            changes,
            validation: journal.validation.clone(),
            displaced: journal.displaced.iter().cloned().map(without_tokens).collect(),
            not_restored: journal.not_restored.iter().cloned().map(without_tokens).collect(),
            root: (journal.root != prefix).then(|| format!("./{}", journal.root)),
        }
    }
}
