//! Where refused work is, which decides how it can be taken back without losing any of it.

use std::collections::BTreeSet;
use std::fmt;

use saf_rules::path::RepoPath;

#[derive(Clone, Debug)]
pub enum Undo {
    /// Nothing has been staged or committed.
    Nothing,
    Staged(Staged),
    Committed(Committed),
    /// A rebase has ended at the commit `tip`, and may not move its branch.
    Rebased {
        tip: String,
    },
    Blocked(Obstacle),
}

#[derive(Clone, Debug, Default)]
pub struct Staged {
    pub base: StagedBase,
    /// The refused paths that a merge left in conflict.
    pub conflicts: BTreeSet<RepoPath>,
    /// Set if Git staged the work for this commit alone, as under `commit -a`: the other paths that it staged.
    pub temporary: Option<Vec<RepoPath>>,
}

/// What a staged change is measured against.
#[derive(Clone, Debug, Default)]
pub enum StagedBase {
    #[default]
    Head,
    Unborn,
    Tree(String),
}

#[derive(Clone, Debug)]
pub struct Committed {
    pub tip: String,
    /// How to check out `tip`; `None` if it is `HEAD`.
    pub switch: Option<Switch>,
    /// What the branch goes back to, so that the work is staged again.
    pub base: Result<RewindTo, Obstacle>,
    /// Whether one new commit of all that would pass, once it has a task.
    pub can_recommit: bool,
}

#[derive(Clone, Debug)]
pub struct Switch {
    /// The short name of the branch; without one, `HEAD` is detached.
    pub branch: Option<String>,
    /// The commit at a detached `HEAD`, which may be on no branch and must be kept first.
    pub leaves_behind: Option<String>,
}

#[derive(Clone, Debug)]
pub enum RewindTo {
    Commit(String),
    /// The first commit is refused, so a new one of this empty tree takes its place.
    EmptyTree(String),
}

/// Why no command is safe to offer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// This Git command, such as `rebase`, has not finished.
    Unfinished(&'static str),
    /// The branch is in use in the worktree at this path.
    OtherWorktree(String),
    UncommittedChanges,
    Merge,
    FirstCommit,
    /// The reader's work tree cannot be seen, as from a server.
    Unseen,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unfinished(command) => write!(f, "finish the {command} that is under way here, and try again"),
            Self::OtherWorktree(path) => write!(f, "the branch is in use in the worktree at {path}, so mend it there"),
            Self::UncommittedChanges => f.write_str(
                "files with uncommitted content, ignored ones too, are in the way; mend it in another worktree",
            ),
            Self::Merge => f.write_str("the commits to redo include a merge, so redo them by hand"),
            Self::FirstCommit => f.write_str("it goes back to the first commit, so amend that one by hand"),
            Self::Unseen => f.write_str("redo the commit in your clone, where saf's hooks say how"),
        }
    }
}
