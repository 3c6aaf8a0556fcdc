//! What a change puts into files: secrets, and policy.

use std::collections::HashMap;

use super::Refusal;
use crate::change::Change;
use crate::policy::{Policy, PolicyError, PolicyFile};
use crate::secrets::{Finding, is_credential_file};

/// The secrets on both sides of one change.
pub struct FileSecrets<'a> {
    pub change: &'a Change,
    pub old: Vec<Finding>,
    pub new: Vec<Finding>,
}

/// Refuses the secrets that a commit adds. One that only moves, even to another file, is not added.
#[must_use]
pub fn check_secrets(files: &[FileSecrets], policy: &Policy) -> Vec<Refusal> {
    let files: Vec<_> = files.iter().filter(|file| !policy.settings.may_hold_secrets(&file.change.path)).collect();
    let mut removed: HashMap<&str, usize> = HashMap::new();
    let mut added = Vec::new();
    let mut refusals = Vec::new();
    for file in &files {
        let mut before = HashMap::new();
        for finding in &file.old {
            *before.entry(finding.fingerprint.as_str()).or_default() += 1;
        }
        added.extend(
            file.new.iter().filter(|finding| !take(&mut before, finding)).map(|finding| (file.change, finding)),
        );
        for (fingerprint, count) in before {
            *removed.entry(fingerprint).or_default() += count;
        }
        if is_new_credential_file(file.change, &files) {
            refusals.push(Refusal::SecretFound {
                path: file.change.path.clone(),
                kind: "a credential file",
                line: None,
            });
        }
    }
    for (change, finding) in added.into_iter().filter(|(_, finding)| !take(&mut removed, finding)) {
        refusals.push(Refusal::SecretFound { path: change.path.clone(), kind: finding.kind, line: Some(finding.line) });
    }
    refusals
}

fn take(counts: &mut HashMap<&str, usize>, finding: &Finding) -> bool {
    counts.get_mut(finding.fingerprint.as_str()).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
}

fn is_new_credential_file(change: &Change, files: &[&FileSecrets]) -> bool {
    let is_credential = |change: &Change| is_credential_file(change.path.folded());
    let moved_from = |other: &Change| other.new.is_none() && other.old == change.new && is_credential(other);
    change.old.as_ref().is_none_or(|entry| !entry.is_file())
        && change.new.as_ref().is_some_and(|entry| entry.is_file())
        && is_credential(change)
        && !files.iter().any(|file| moved_from(file.change))
}

/// Refuses a change that leaves a policy file unreadable. `broken` is what is wrong with the policy
/// files that it writes. Under a policy that is broken already, only a repair may pass.
#[must_use]
pub fn check_policy(changes: &[Change], broken: Vec<PolicyError>, policy: &Policy) -> Vec<Refusal> {
    if !broken.is_empty() {
        return broken.into_iter().map(Refusal::PolicyBroken).collect();
    }
    let touches_a_fault =
        |change: &Change| policy.faults.iter().any(|fault| PolicyFile::at(&change.path) == Some(fault.file));
    if changes.iter().all(touches_a_fault) {
        return Vec::new();
    }
    policy.faults.iter().cloned().map(Refusal::PolicyUnusable).collect()
}
