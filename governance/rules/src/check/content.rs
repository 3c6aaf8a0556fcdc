//! What a commit puts into files: no secret, and no policy that cannot be read.

use std::collections::HashMap;

use super::facts::CommitFacts;
use crate::change::Change;
use crate::policy::PolicyFile;
use crate::secrets::{Secret, is_credential_file};
use crate::violation::ViolationKind;

/// How often each secret occurs, by its fingerprint.
type Counts<'a> = HashMap<&'a str, usize>;

/// Refuses the secrets that a commit adds. One that only moves, even to another file, is not added.
pub(super) fn check_secrets(commit: &CommitFacts) -> Vec<ViolationKind> {
    let is_checked = |path| !commit.policy.settings.may_hold_secrets(path);
    let changes = Vec::from_iter(commit.changes.iter().filter(|change| is_checked(&change.path)));
    let mut kinds = Vec::new();
    let mut deleted = Vec::from_iter(changes.iter().filter(|change| change.new.is_none() && is_credential(change)));
    for change in changes.iter().filter(|change| adds_file(change) && is_credential(change)) {
        match deleted.iter().position(|moved| moved.old == change.new) {
            Some(moved) => _ = deleted.swap_remove(moved),
            None => kinds.push(ViolationKind::SecretFound {
                path: change.path.clone(),
                kind: "a credential file",
                line: None,
            }),
        }
    }

    let (mut removed, mut added) = (Counts::new(), Vec::new());
    for file in commit.secrets.iter().filter(|file| is_checked(&file.path)) {
        let mut before = Counts::new();
        for secret in file.old.iter() {
            *before.entry(&secret.fingerprint).or_default() += 1;
        }
        added.extend(file.new.iter().filter(|secret| !take(&mut before, secret)).map(|secret| (&file.path, secret)));
        for (fingerprint, count) in before {
            *removed.entry(fingerprint).or_default() += count;
        }
    }
    for (path, secret) in added.into_iter().filter(|(_, secret)| !take(&mut removed, secret)) {
        kinds.push(ViolationKind::SecretFound { path: path.clone(), kind: secret.kind, line: Some(secret.line) });
    }
    kinds
}

/// Counts off one occurrence of `secret`, if there is one left.
fn take(counts: &mut Counts, secret: &Secret) -> bool {
    counts.get_mut(secret.fingerprint.as_str()).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
}

fn is_credential(change: &Change) -> bool {
    is_credential_file(change.path.folded())
}

fn adds_file(change: &Change) -> bool {
    change.old.as_ref().is_none_or(|entry| !entry.is_file()) && change.new.as_ref().is_some_and(|entry| entry.is_file())
}

/// Refuses a commit that leaves a policy file unreadable. Under a policy that is broken already, only a repair passes.
pub(super) fn check_policy_files(commit: &CommitFacts) -> Vec<ViolationKind> {
    if !commit.policy_errors.is_empty() {
        return commit.policy_errors.iter().cloned().map(ViolationKind::PolicyBroken).collect();
    }
    let faults = &commit.policy.faults;
    let is_repair = |change: &Change| faults.iter().any(|fault| PolicyFile::at(&change.path) == Some(fault.file));
    if commit.changes.iter().all(is_repair) {
        return Vec::new();
    }
    faults.iter().cloned().map(ViolationKind::PolicyUnusable).collect()
}
