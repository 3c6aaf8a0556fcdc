//! How refused work is taken back, without losing any of it.

use std::collections::BTreeSet;
use std::fmt;

use super::Advice;
use super::commands::Remedy;
use crate::path::RepoPath;
use crate::quote::shell;

/// Where a fix keeps the commits that it takes off a branch. Neither `push --all` nor `push --tags` sends these refs.
pub const KEPT_REFS: &str = "refs/saf/kept/";

/// Where the refused work is, which decides how a path is left out of it.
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
    /// The commands that check out `tip`; none if it is `HEAD`.
    pub checkout: Vec<String>,
    /// What the branch goes back to, so that the work is staged again.
    pub base: Result<RewindTo, Obstacle>,
    /// Whether one new commit of all that would pass, once it has a task.
    pub can_recommit: bool,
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

/// The command that keeps `commit` reachable, whatever becomes of its branch.
pub fn keep_command(commit: &str) -> String {
    format!("git update-ref {KEPT_REFS}{commit} {commit}")
}

impl Committed {
    /// The commands that stage the refused commits' work again.
    fn rewind(&self) -> Result<Vec<String>, Obstacle> {
        let base = match self.base.clone()? {
            RewindTo::Commit(base) => base,
            RewindTo::EmptyTree(tree) => format!("\"$(git commit-tree -m Start {tree})\""),
        };
        Ok([&self.checkout[..], &[keep_command(&self.tip), format!("git reset --soft {base}")]].concat())
    }
}

impl Advice {
    /// Takes `path` out of the work, and leaves its content in the work tree.
    pub(super) fn leave_out(&self, path: &RepoPath) -> Remedy {
        if matches!(&self.undo, Undo::Staged(staged) if staged.conflicts.contains(path)) {
            return Remedy::words("it is in conflict, so take the protected branch's version, or abort the merge");
        }
        let at_risk = self.only_staged_at(path);
        if at_risk.is_empty() {
            return self.unstage(&self.pathspec(path), None);
        }
        // Unlike a redirection, this overwrites no file, and keeps modes and links.
        let directory = format!("staged-{}/", self.now.unix());
        let paths = Vec::from_iter(at_risk.iter().map(|path| shell(self.relative(path.as_bytes()))));
        let copy = format!("git checkout-index --prefix={directory} -- {}", paths.join(" "));
        self.unstage(&self.pathspec(path), Some(copy))
    }

    /// The same for a path with a secret, of which no copy is made.
    pub(super) fn leave_out_secret(&self, path: &RepoPath) -> Remedy {
        if self.only_staged_at(path).is_empty() {
            return self.leave_out(path);
        }
        Remedy::words("the file has changed since it was staged; take the secret out, stage it again, and try again")
    }

    pub(super) fn leave_out_everything(&self) -> Remedy {
        let is_plain = |staged: &Staged| staged.temporary.is_none() && !matches!(staged.base, StagedBase::Tree(_));
        match &self.undo {
            Undo::Staged(staged) if !is_plain(staged) => Remedy::default(),
            _ if !self.only_staged.is_empty() => Remedy::default(),
            _ => self.unstage(":/", None),
        }
    }

    /// A file may have become a directory, and then its name stands for all that is inside.
    fn only_staged_at(&self, path: &RepoPath) -> Vec<&RepoPath> {
        let is_inside =
            |staged: &&RepoPath| matches!(staged.as_bytes().strip_prefix(&**path.as_bytes()), Some([] | [b'/', ..]));
        self.only_staged.iter().filter(is_inside).collect()
    }

    /// `copy` saves what only the index has.
    fn unstage(&self, pathspec: &str, copy: Option<String>) -> Remedy {
        const MAX_PATHS_TO_STAGE: usize = 20;
        let mut remedy = Remedy::default();
        if copy.is_some() && matches!(self.undo, Undo::Staged(_) | Undo::Committed(_)) {
            remedy.words.push("the file has changed since it was staged, so the staged version is copied out".into());
        }
        remedy.steps.extend(copy);
        let reset = format!("git reset -q -- {pathspec}");
        match &self.undo {
            Undo::Nothing => return Remedy::default(),
            Undo::Blocked(obstacle) => return Remedy::words(obstacle),
            Undo::Rebased { tip } => return abort_rebase(tip),
            Undo::Committed(committed) => match committed.rewind() {
                Ok(rewind) => remedy.steps.extend(rewind.into_iter().chain([reset])),
                Err(obstacle) => return Remedy::words(obstacle),
            },
            Undo::Staged(Staged { base, temporary, .. }) => {
                remedy.steps.push(match base {
                    StagedBase::Head => format!("git restore --staged {pathspec}"),
                    StagedBase::Unborn => reset,
                    StagedBase::Tree(tree) => format!("git reset -q {tree} -- {pathspec}"),
                });
                if let Some(others) = temporary {
                    if (1..=MAX_PATHS_TO_STAGE).contains(&others.len()) {
                        let others = Vec::from_iter(others.iter().map(|path| self.pathspec(path)));
                        remedy.steps.push(format!("git add -u -- {}", others.join(" ")));
                    }
                    remedy.words.push("to leave it out, stage the rest, and commit with neither -a nor paths".into());
                }
            }
        }
        remedy
    }

    /// The commands `change_task`, placed so that the refused work can be committed under the new task.
    pub(super) fn redo_after(&self, change_task: Vec<String>) -> Remedy {
        let committed = match &self.undo {
            Undo::Nothing | Undo::Staged(_) => return Remedy::run(change_task),
            Undo::Blocked(obstacle) => return Remedy::words(obstacle),
            Undo::Rebased { tip } => return abort_rebase(tip),
            Undo::Committed(committed) => committed,
        };
        let mut remedy = committed.rewind().map_or_else(Remedy::words, Remedy::run);
        if !remedy.steps.is_empty() {
            remedy.steps.extend(change_task);
            if committed.can_recommit {
                remedy.steps.push(format!("git commit --allow-empty -C {}", committed.tip));
            } else {
                remedy.words.push("the fix leaves the work staged, to be committed again".into());
            }
        }
        remedy
    }

    /// After the commands `first`, an empty commit that makes the refused commits their task's new holder's.
    pub(super) fn adopt_after(&self, first: Vec<String>, message: &str) -> Remedy {
        // `--only` keeps whatever is staged out of it.
        let commit = format!("git commit --allow-empty --only -m {}", shell(message));
        match &self.undo {
            Undo::Committed(committed) => Remedy::run([&first[..], &committed.checkout, &[commit]].concat()),
            Undo::Blocked(obstacle) => Remedy { steps: first, ..Remedy::words(obstacle) },
            _ => Remedy::run(first),
        }
    }
}

/// Aborting alone would drop the conflicts that were resolved, and the commits made on the way.
fn abort_rebase(tip: &str) -> Remedy {
    // It resets the files too, so it must not run once the reader has edited one.
    Remedy::run(["git diff --stat --exit-code HEAD".to_owned(), keep_command(tip), "git rebase --abort".to_owned()])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::Timestamp;

    fn committed(base: Result<RewindTo, Obstacle>) -> Undo {
        Undo::Committed(Committed { tip: "t".into(), checkout: Vec::new(), base, can_recommit: true })
    }

    #[test]
    fn a_path_is_left_out_by_where_the_work_is() {
        let keep = "git update-ref refs/saf/kept/t t";
        let staged = |staged| Undo::Staged(staged);
        let temporary = Some(vec![RepoPath::new("b c")]);
        for (undo, expected) in [
            (Undo::Nothing, String::new()),
            (staged(Staged::default()), "git restore --staged a".into()),
            (staged(Staged { temporary, ..Staged::default() }), "git restore --staged a && git add -u -- 'b c'".into()),
            (staged(Staged { conflicts: [RepoPath::new("a")].into(), ..Staged::default() }), String::new()),
            (committed(Ok(RewindTo::Commit("b".into()))), format!("{keep} && git reset --soft b && git reset -q -- a")),
            (committed(Err(Obstacle::Merge)), String::new()),
            (
                Undo::Rebased { tip: "t".into() },
                format!("git diff --stat --exit-code HEAD && {keep} && git rebase --abort"),
            ),
            (Undo::Blocked(Obstacle::Unseen), String::new()),
        ] {
            let remedy = Advice::new(Timestamp::from_unix(0), undo).leave_out(&RepoPath::new("a"));
            assert_eq!(remedy.steps.join(" && "), expected);
        }
    }

    #[test]
    fn what_only_the_index_has_is_copied_unless_it_holds_a_secret() {
        let only_staged = ["a/x", "ab"].map(RepoPath::new).into();
        let advice = Advice { only_staged, ..Advice::new(Timestamp::from_unix(7), Undo::Staged(Staged::default())) };
        let path = RepoPath::new("a");
        assert_eq!(
            advice.leave_out(&path).steps,
            ["git checkout-index --prefix=staged-7/ -- a/x", "git restore --staged a"]
        );
        assert!(advice.leave_out_secret(&path).steps.is_empty());
        assert!(advice.leave_out_everything().steps.is_empty());
    }
}
