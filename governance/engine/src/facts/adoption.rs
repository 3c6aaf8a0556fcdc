//! Finds the commits from before a repository took up saf.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use saf_repo::{Commit, Id};
use saf_rules::change::Change;
use saf_rules::policy::DIRECTORY;

use super::commit_reader::CommitReader;
use crate::error::Result;

/// How a commit with no `.safrs/` in its history stands to the one that adds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Adoption {
    /// It adds `.safrs/`.
    Adds,
    /// A later commit does.
    Precedes,
    /// None does, as on a branch that was started earlier.
    Absent,
}

/// Those of `commits` that have no `.safrs/` before them, while the protected branch has never had it.
pub(super) fn find(reader: &CommitReader, commits: &[Rc<Commit>]) -> Result<HashMap<Id, Adoption>> {
    let (policies, mut found) = (reader.cx().policies(), HashMap::new());
    if reader.protected().is_some_and(|protected| protected.policy.is_some()) {
        return Ok(found);
    }
    let mut after_adoption = HashSet::new();
    for commit in commits {
        for parent in &commit.parents {
            if after_adoption.contains(parent) || policies.exists_at(*parent)? {
                after_adoption.insert(commit.id);
            }
        }
    }
    let mut before_adoption: HashSet<Id> = HashSet::new();
    for commit in commits.iter().rev().filter(|commit| !after_adoption.contains(&commit.id)) {
        let adoption = match policies.exists_at(commit.id)? {
            true => Adoption::Adds,
            false if before_adoption.contains(&commit.id) => Adoption::Precedes,
            false => Adoption::Absent,
        };
        if adoption != Adoption::Absent {
            before_adoption.extend(&commit.parents);
        }
        found.insert(commit.id, adoption);
    }
    Ok(if found.is_empty() || is_adopted(reader)? { HashMap::new() } else { found })
}

/// Whether a commit of `changes` on `parents` would be the one that adds `.safrs/`.
pub(super) fn would_add(reader: &CommitReader, parents: &[Id], changes: &[Change]) -> Result<bool> {
    let directory = format!("{DIRECTORY}/");
    if !changes.iter().any(|change| change.path.as_bytes().starts_with(directory.as_bytes())) {
        return Ok(false);
    }
    for parent in parents {
        if reader.cx().policies().exists_at(*parent)? {
            return Ok(false);
        }
    }
    Ok(!is_adopted(reader)?)
}

/// Whether the protected branch has ever had `.safrs/`.
fn is_adopted(reader: &CommitReader) -> Result<bool> {
    let mut next = reader.protected_tip();
    while let Some(commit) = next {
        if reader.cx().policies().exists_at(commit)? {
            return Ok(true);
        }
        next = reader.cx().repo().objects().commit(commit)?.first_parent();
    }
    Ok(false)
}
