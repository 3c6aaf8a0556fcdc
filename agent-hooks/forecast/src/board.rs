//! Every conflict that the clone's worktrees have.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use saf_engine::{Context, Result};
use saf_repo::Id;
use saf_rules::path::RepoPath;
use saf_store::Memo;

use crate::compare::Comparer;
use crate::lines::{Line, Lines};

/// A worktree of this clone.
#[derive(Clone, Debug)]
pub struct WorktreeChanges {
    pub top: PathBuf,
    /// As `saf board` names it: its branch, also during a rebase, or else its directory.
    pub name: String,
    pub head: Id,
    /// The tracked and untracked paths that differ from `head`.
    pub uncommitted: Vec<RepoPath>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub path: RepoPath,
    /// The first is a worktree's name, and the lines are its file's.
    pub between: [String; 2],
    pub lines: Vec<(u32, u32)>,
}

/// Every conflict of one of `worktrees` with another line of work, each once.
pub fn conflicts(cx: &Context, worktrees: &[WorktreeChanges]) -> Result<Vec<Conflict>> {
    cx.repo().objects().without_fetching(|| {
        let memo = Memo::of(cx.local());
        let Some(mut lines) = Lines::read(cx, &memo, None)? else { return Ok(Vec::new()) };
        for line in &mut lines.all {
            let top = line.worktree.as_ref().map(|worktree| &worktree.top);
            if let Some(given) = worktrees.iter().find(|given| Some(&given.top) == top) {
                line.name.clone_from(&given.name);
                line.uncommitted = Some(given.uncommitted.iter().cloned().collect());
            }
        }
        Ok(among(&lines, worktrees))
    })
}

fn among<'a>(lines: &'a Lines<'a>, worktrees: &[WorktreeChanges]) -> Vec<Conflict> {
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    for me in worktrees.iter().filter_map(|worktree| lines.at(&worktree.top)) {
        // The old name of a renamed file is among its changed paths anyway.
        let comparer = Comparer { lines, me, deadline: None, last_deleted: None };
        for path in changed_paths(lines, me) {
            let pair =
                |party: &Line, path: &RepoPath| (BTreeSet::from([me.key.clone(), party.key.clone()]), path.clone());
            let Ok(compared) = comparer.compare(&path, false, |party| seen.contains(&pair(party, &path))) else {
                continue;
            };
            for outcome in compared.outcomes {
                let new =
                    outcome.conflicts.into_iter().flatten().filter(|it| seen.insert(pair(outcome.party, &it.path)));
                let between = || [me.name.clone(), outcome.party.name.clone()];
                all.extend(new.map(|it| Conflict { path: it.path, between: between(), lines: it.lines }));
            }
        }
    }
    all
}

fn changed_paths(lines: &Lines, line: &Line) -> BTreeSet<RepoPath> {
    let tree = |commit| lines.repo.objects().tree_of(Some(commit));
    let committed = tree(line.work.fork).and_then(|fork| lines.repo.diff_trees(fork, tree(line.tip)?));
    let committed = committed.into_iter().flatten().map(|change| change.path);
    committed.chain(line.uncommitted.iter().flatten().cloned()).collect()
}
