//! A line for each task that has not ended, so that a check reads only those that concern it.
//!
//! It is kept by the ids of the verified trees, so it is never stale, and a change verifies only what has changed.

use std::collections::HashMap;

use saf_repo::{Id, TreeEntry};
use saf_rules::ids::TaskId;
use saf_rules::path::RepoPath;
use saf_rules::scope::{Scope, any_overlap};
use saf_rules::task::Task;
use serde::{Deserialize, Serialize};

use super::Ledger;
use super::records::{LIVE, parse_task};
use crate::{Local, Result, files};

const FILE: &str = "roster.v1";

/// Enough of a lease to tell whether its task must be read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holding {
    pub id: TaskId,
    pub worktree: String,
    /// In whole seconds since the Unix epoch.
    pub expires: i64,
    scopes: Vec<Scope>,
}

impl Holding {
    pub(super) fn of(task: &Task) -> Self {
        let lease = task.lease().clone();
        Self {
            id: lease.task_id,
            worktree: lease.worktree_id.to_string(),
            expires: lease.expires_at.unix(),
            scopes: lease.scope_prefixes,
        }
    }

    pub fn covers(&self, path: &RepoPath) -> bool {
        self.scopes.iter().any(|scope| scope.covers(path))
    }

    pub fn overlaps(&self, scopes: &[Scope]) -> bool {
        any_overlap(&self.scopes, scopes)
    }

    /// Whether it has a scope below `directory`, which is folded and ends in `/`.
    pub fn reaches_into(&self, directory: &str) -> bool {
        self.scopes.iter().any(|scope| scope.lies_in(directory))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Roster {
    /// The id of the `live` tree.
    of: String,
    /// Each with the id of its task's tree, in the order of the tasks' ids.
    lines: Vec<(String, Holding)>,
}

impl Roster {
    pub fn read(ledger: &Ledger, live: Id) -> Result<Self> {
        let path = Local::of(ledger.repo).shared.join(FILE);
        let kept: Self =
            std::fs::read(&path).ok().and_then(|content| serde_json::from_slice(&content).ok()).unwrap_or_default();
        if kept.of == live.to_string() {
            return Ok(kept);
        }
        let mut known = HashMap::<_, _>::from_iter(kept.lines);
        let line = |entry: TreeEntry| {
            let tree = entry.id.to_string();
            let holding = match known.remove(&tree).filter(|holding| entry.name == holding.id.as_str()) {
                Some(holding) => holding,
                None => Holding::of(&parse_task(&format!("{LIVE}/{}", entry.name), &ledger.files_in(&entry)?)?),
            };
            Ok((tree, holding))
        };
        let mut lines: Vec<_> = ledger.repo.tree_entries(live)?.into_iter().map(line).collect::<Result<_>>()?;
        lines.sort_by(|(_, a), (_, b)| a.id.cmp(&b.id));
        let roster = Self { of: live.to_string(), lines };
        // A repository that may not be written is only slower.
        let _ = serde_json::to_vec(&roster).map(|content| files::replace_cache(&path, &content));
        Ok(roster)
    }

    pub fn holdings(&self) -> impl Iterator<Item = &Holding> {
        self.lines.iter().map(|(_, holding)| holding)
    }

    pub fn tree_of(&self, id: &TaskId) -> Option<Id> {
        let position = self.lines.binary_search_by(|(_, holding)| holding.id.cmp(id)).ok()?;
        saf_repo::parse_id(&self.lines[position].0)
    }
}
