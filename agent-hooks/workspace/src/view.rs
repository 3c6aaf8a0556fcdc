//! A transaction as callers see it.

use saf_rules::secrets::without_tokens;
use serde::Serialize;
use serde_json::{Value, json};

use crate::commands::Capability;
use crate::journal::Journal;
use crate::risk::{Assessment, Operation};
use crate::state::State;
use crate::validate::Validation;
use crate::{Result, Stage, Workspace};

#[derive(Clone, Debug, Serialize)]
pub struct Transaction {
    pub id: String,
    pub stage: Stage,
    pub checkpoint_id: Option<String>,
    pub rollback_capability: Capability,
    /// That of its riskiest change.
    pub risk: Assessment,
    pub changes: Vec<Change>,
    pub validation: Vec<Validation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub displaced: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_restored: Vec<String>,
    /// From the top of the work tree, if its paths start at another root than this workspace's.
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
pub fn answer(result: &Result<Value>) -> Value {
    let (mut all, fields) = match result {
        Ok(value) => (json!({"ok": true}), value.as_object()),
        Err(error) => (json!({"ok": false, "problems": error.problems}), Some(&*error.details)),
    };
    for (name, field) in fields.into_iter().flatten() {
        all[name] = field.clone();
    }
    all
}

impl Workspace {
    pub fn transaction(&self, id: &str) -> Result<Transaction> {
        Ok(self.view(&self.find_under_any_root(id)?))
    }

    /// Oldest first.
    pub fn transactions(&self) -> Result<Vec<Transaction>> {
        Ok(self.journals()?.iter().map(|journal| self.view(journal)).collect())
    }

    pub(crate) fn stage_of(&self, journal: &Journal) -> Stage {
        if journal.stage == Stage::Proposed && (self.options.clock)() >= journal.expires_at_ms {
            Stage::Expired
        } else {
            journal.stage
        }
    }

    pub(crate) fn view(&self, journal: &Journal) -> Transaction {
        let changes = Vec::from_iter(journal.entries.iter().filter_map(|entry| {
            entry.change.clone().map(|(operation, risk)| Change {
                path: without_tokens(entry.path.clone()),
                operation,
                existed_before: entry.before != State::Absent,
                sha256_before: entry.before.sha256().map(str::to_owned),
                sha256_after: entry.after.sha256().map(str::to_owned),
                bytes_before: entry.before.bytes(),
                bytes_after: entry.after.bytes(),
                risk,
            })
        }));
        let riskiest = changes.iter().rev().map(|change| &change.risk).max_by_key(|risk| (risk.level, risk.tier));
        Transaction {
            id: journal.id.clone(),
            stage: self.stage_of(journal),
            checkpoint_id: journal.checkpoint.as_ref().map(|(id, _)| id.clone()),
            rollback_capability: journal.capability,
            risk: riskiest.cloned().unwrap_or_else(Assessment::of_reading),
            changes,
            validation: journal.validation.clone(),
            displaced: journal.displaced.iter().cloned().map(without_tokens).collect(),
            not_restored: journal.not_restored.iter().cloned().map(without_tokens).collect(),
            root: (journal.root != self.prefix).then(|| format!("./{}", journal.root)),
        }
    }
}
