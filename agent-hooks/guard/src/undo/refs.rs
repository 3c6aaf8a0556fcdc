//! The branches and stashes that an action moved or deleted. The field names are a stored format.

use std::collections::{BTreeMap, BTreeSet};

use saf_engine::Result;
use saf_repo::{Id, Repo, parse_id};
use serde::{Deserialize, Serialize};

const BRANCHES: &str = "refs/heads/";
const STASH: &str = "refs/stash";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RefTips {
    pub head: Option<String>,
    branch: Option<String>,
    branches: BTreeMap<String, String>,
    pub stashes: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MovedRef {
    /// A branch's full name, or `refs/stash`.
    pub name: String,
    pub old: String,
    /// `None` if it was deleted.
    pub new: Option<String>,
}

impl RefTips {
    /// For an action that changes only files.
    pub fn only_head(repo: &Repo) -> Result<Self> {
        Ok(Self { head: repo.refs().head()?.map(|id| id.to_string()), ..Self::default() })
    }

    pub fn of(repo: &Repo) -> Result<Self> {
        let refs = repo.refs();
        let stashes = if refs.resolve(STASH)?.is_some() { refs.reflog(STASH)? } else { Vec::new() };
        Ok(Self {
            branch: refs.branch()?,
            branches: refs.under(BRANCHES)?.into_iter().map(|(name, id)| (name, id.to_string())).collect(),
            stashes: stashes.iter().map(Id::to_string).collect(),
            ..Self::only_head(repo)?
        })
    }

    /// The commit that files were changed on top of. A reset leaves its commits' changes uncommitted, and a switch
    /// does not.
    pub fn base(&self, now: &Self) -> Option<String> {
        if self.branch == now.branch { &self.head } else { &now.head }.clone()
    }

    /// The commit at `HEAD` then and the one now, unless they are the same or it has only switched to another branch.
    pub fn new_head(&self, repo: &Repo) -> Option<(Id, Id)> {
        let (old, new) = (parse_id(self.head.as_ref()?)?, repo.refs().head().ok()??);
        (old != new && !self.branches.values().any(|tip| parse_id(tip) == Some(new))).then_some((old, new))
    }

    /// A branch that has only gone forward, as in a commit or a pull, has lost nothing. It counts only `with_advanced`.
    pub fn moved(&self, now: &Self, repo: &Repo, with_advanced: bool) -> Result<Vec<MovedRef>> {
        let mut moved = Vec::new();
        for (name, old) in self.branches.iter().filter(|(name, old)| now.branches.get(*name) != Some(old)) {
            let new = now.branches.get(name);
            let is_listed = match new {
                Some(new) => !is_checked_out_elsewhere(repo, name)? && (with_advanced || !is_ancestor(repo, old, new)),
                None => true,
            };
            if is_listed {
                moved.push(MovedRef { name: name.clone(), old: old.clone(), new: new.cloned() });
            }
        }
        let dropped = self.stashes.difference(&now.stashes);
        moved.extend(dropped.map(|old| MovedRef { name: STASH.to_owned(), old: old.clone(), new: None }));
        Ok(moved)
    }
}

/// Such a branch moves with the commits of whoever works there.
fn is_checked_out_elsewhere(repo: &Repo, branch: &str) -> Result<bool> {
    let others = repo.worktrees().git_dirs()?.into_iter().filter(|git_dir| git_dir != repo.git_dir());
    let mut heads = others.filter_map(|git_dir| std::fs::read_to_string(git_dir.join("HEAD")).ok());
    let is_own = repo.refs().branch()?.is_some_and(|own| own == branch);
    Ok(!is_own && heads.any(|head| head.trim_end().strip_prefix("ref: ") == Some(branch)))
}

pub fn is_ancestor(repo: &Repo, old: &str, new: &str) -> bool {
    parse_id(old).zip(parse_id(new)).is_some_and(|(old, new)| repo.history().is_ancestor(old, new).unwrap_or(false))
}

/// Whether two commits have the same at `path`. `None` stands for the time before the first commit.
pub fn have_same(repo: &Repo, commits: [Option<&str>; 2], path: &str) -> bool {
    let objects = repo.objects();
    let entry = |commit: Option<&str>| objects.entry_at(objects.tree_of(commit.and_then(parse_id)).ok()?, path).ok();
    commits[0] == commits[1] || matches!(commits.map(entry), [Some(one), Some(other)] if one == other)
}

/// What a stash holds.
pub struct Stash {
    pub base: Id,
    /// Each path with its blob; `None` for a deletion.
    pub files: BTreeMap<String, Option<Id>>,
    /// Whether it has staged content for a path that is not among `files`.
    pub has_other_staged_files: bool,
}

impl Stash {
    /// A stash's parents are the commit that it was made on, the index, and perhaps the untracked files.
    pub fn read(repo: &Repo, commit: &str) -> Option<Self> {
        let objects = repo.objects();
        let stash = objects.commit(parse_id(commit)?).ok()?;
        let tree_of = |parent: usize| objects.tree_of(stash.parents.get(parent).copied()).ok();
        let changes = [(tree_of(0)?, stash.tree), (objects.empty_tree(), tree_of(2)?), (tree_of(0)?, tree_of(1)?)];
        let [tracked, untracked, staged] = changes.map(|(old, new)| repo.diff_trees(old, new).ok());
        let files = tracked?.into_iter().chain(untracked?);
        let files = BTreeMap::from_iter(files.map(|it| (it.path.to_string(), it.new.and_then(|new| parse_id(new.id)))));
        let has_other_staged_files = staged?.iter().any(|change| !files.contains_key(&change.path.to_string()));
        Some(Self { base: stash.first_parent()?, files, has_other_staged_files })
    }
}
