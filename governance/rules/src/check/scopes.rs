//! A commit stays within its task's scopes, and out of other tasks'.

use std::collections::HashMap;

use super::facts::{CommitFacts, Facts, Origin, TaskRef};
use crate::binding::clone_of;
use crate::ids::TaskId;
use crate::path::RepoPath;
use crate::task::Task;
use crate::violation::ViolationKind;

pub(super) struct ScopeRules<'f> {
    facts: &'f Facts,
    /// The place of each commit in the list, by its id.
    positions: HashMap<Option<&'f str>, usize>,
    /// The place of each task's last commit.
    last_commits: HashMap<&'f TaskId, usize>,
}

impl<'f> ScopeRules<'f> {
    pub fn new(facts: &'f Facts) -> Self {
        let (mut positions, mut last_commits) = (HashMap::new(), HashMap::new());
        for (position, commit) in facts.commits.iter().enumerate() {
            positions.insert(commit.id.as_deref(), position);
            if let Some(owner) = commit.owner.as_ref().filter(|_| facts.rule_groups(commit).task) {
                last_commits.insert(&owner.trailer.task, position);
            }
        }
        Self { facts, positions, last_commits }
    }

    pub fn check(&self, commit: &CommitFacts) -> Vec<ViolationKind> {
        let mut kinds = self.check_as_work_of(commit.owner.as_ref(), commit);
        if let Some(copied) = &commit.copied_trailer {
            kinds.extend(self.check_as_work_of(Some(copied), commit));
        }
        kinds
    }

    fn check_as_work_of(&self, own: Option<&TaskRef>, commit: &CommitFacts) -> Vec<ViolationKind> {
        let own = match own {
            Some(TaskRef { task: Some(task), trailer }) => Some((&**task, trailer.token)),
            // An unknown task: `check_fence` reports it.
            Some(TaskRef { task: None, .. }) => return Vec::new(),
            None => None,
        };
        let holders = commit.holders.iter().filter(|holder| self.is_someone_elses(holder, own, commit));
        let holders = Vec::from_iter(holders);
        let mut kinds = Vec::new();
        for path in commit.changes.iter().map(|change| &change.path) {
            let kind = match (holders.iter().find(|holder| blocks(holder, path, commit)), own) {
                (Some(_), _) if commit.resent.contains(path) => continue,
                (Some(holder), _) => ViolationKind::ScopeHeld { path: path.clone(), by: holder.lease().clone() },
                (None, Some((task, token))) if !task.covers(path, token) => {
                    ViolationKind::OutOfScope { path: path.clone(), task: task.lease().clone() }
                }
                (None, _) => continue,
            };
            if !commit.policy.settings.is_shared(path) {
                kinds.push(kind);
            }
        }
        kinds
    }

    /// Whether the lease of `holder` is another worker's than the one who made `commit`, under the task and token `own`.
    fn is_someone_elses(&self, holder: &Task, own: Option<(&Task, u64)>, commit: &CommitFacts) -> bool {
        let (worktree, held_in) = (self.facts.worktree.as_ref(), &holder.lease().worktree_id);
        let is_the_authors = own.is_some_and(|(task, token)| {
            task.id() == holder.id() || task.grant_of(token).is_some_and(|grant| grant.worktree_id == *held_in)
        });
        let binding = worktree.and_then(|worktree| worktree.binding.as_ref());
        let is_this_worktrees = binding.is_some_and(|binding| binding.lease.task == *holder.id());
        // A holder who commits on top of the commit has accepted it. A clone believes that only of its own worktrees.
        let builds_on_it = self.last_commits.get(holder.id()) > self.positions.get(&commit.id.as_deref())
            && worktree.is_none_or(|worktree| clone_of(&worktree.id) == clone_of(held_in.as_str()));
        !is_the_authors && !is_this_worktrees && !builds_on_it
    }
}

/// Whether the lease of `holder` keeps `commit` from changing `path`.
fn blocks(holder: &Task, path: &RepoPath, commit: &CommitFacts) -> bool {
    let made_at = match commit.origin {
        Origin::Rebased { written_at } => written_at,
        // Dates have whole seconds. If the commit has a lease of its own, one taken in its second came after it.
        Origin::InReview { committed_at } => committed_at.saturating_add(commit.owner.is_none().into()),
        _ => return holder.lease().covers(path),
    };
    // A commit that is dated after the lease will end is not let past it.
    let just_before = made_at.min(holder.lease().expires_at.unix()).saturating_sub(1);
    holder.lease().covers(path) && holder.held_at(path, just_before)
}
