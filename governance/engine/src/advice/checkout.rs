//! The state of the reader's work tree, as far as it decides whether a command is safe there.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::Path;

use bstr::ByteSlice;
use saf_repo::Id;
use saf_rules::path::RepoPath;
use saf_rules::refs::short_branch;

use crate::context::Context;
use crate::error::Result;

/// What Git keeps in a worktree's directory while a command is unfinished, and that command.
const UNFINISHED: [(&str, &str); 8] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
    ("BISECT_START", "bisect"),
];

/// The files that name the branch to which a detached worktree will return.
const BRANCH_FILES: [&str; 3] = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];

#[derive(Default)]
pub(crate) struct CheckoutState {
    /// The paths where the index differs from `HEAD`.
    pub staged: BTreeSet<RepoPath>,
    /// The tracked paths where the work tree differs from the index.
    pub unstaged: BTreeSet<RepoPath>,
    /// The paths whose staged content is neither committed nor in the work tree.
    pub only_staged: BTreeSet<RepoPath>,
    pub unfinished: Option<&'static str>,
}

impl CheckoutState {
    /// Reads the worktree's own index, and not the one that Git may have built for a commit.
    pub fn read(cx: &Context) -> Result<Self> {
        let repo = cx.repo();
        let Some(top) = repo.work_dir() else { return Ok(Self::default()) };
        let place: [&OsStr; 4] = ["--git-dir".as_ref(), repo.git_dir().as_ref(), "--work-tree".as_ref(), top.as_ref()];
        let status = ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uno"];
        let lines = repo.git(place).args(status).args(["--ignore-submodules=dirty"]).inside(top).run()?;

        let mut state = Self { unfinished: unfinished_command(repo.git_dir()), ..Self::default() };
        for line in lines.split_str(b"\0") {
            let [index, file, b' ', path @ ..] = line else { continue };
            let path = RepoPath::new(path);
            if matches!((index, file), (b'U', _) | (_, b'U') | (b'A', b'A') | (b'D', b'D')) {
                state.unfinished = state.unfinished.or(Some("conflict resolution"));
                state.unstaged.insert(path);
                continue;
            }
            state.staged.extend((*index != b' ').then(|| path.clone()));
            state.unstaged.extend((*file != b' ').then(|| path.clone()));
            state.only_staged.extend((*index != b' ' && *file != b' ').then_some(path));
        }
        Ok(state)
    }

    pub fn is_clean(&self) -> bool {
        self.staged.is_empty() && self.unstaged.is_empty()
    }

    /// Whether checking out `commit` would touch no uncommitted file. Git would overwrite an ignored one unasked.
    pub fn can_check_out(&self, cx: &Context, commit: Id) -> Result<bool> {
        let (repo, top) = (cx.repo(), cx.work_dir()?);
        let changes =
            repo.diff_trees(repo.objects().tree_of(repo.refs().head()?)?, repo.objects().commit(commit)?.tree)?;
        let is_absent = |path: &RepoPath| {
            let found = top.join(path.as_bytes().to_path_lossy()).symlink_metadata();
            found.is_err_and(|error| error.kind() == ErrorKind::NotFound)
        };
        Ok(changes.iter().all(|change| {
            let path = &change.path;
            !self.staged.contains(path) && !self.unstaged.contains(path) && (change.old.is_some() || is_absent(path))
        }))
    }
}

/// The command of Git that is under way in the worktree with this Git directory.
pub fn unfinished_command(git_dir: &Path) -> Option<&'static str> {
    UNFINISHED.iter().find(|(file, _)| git_dir.join(file).exists()).map(|(_, command)| *command)
}

/// Whether the worktree with this Git directory is rebasing or bisecting `branch`.
pub fn will_return_to(git_dir: &Path, branch: &str) -> bool {
    let names = BRANCH_FILES.iter().filter_map(|file| std::fs::read_to_string(git_dir.join(file)).ok());
    names.into_iter().any(|name| [branch, short_branch(branch)].contains(&name.trim_end()))
}

/// The worktree that is using `branch`, which is not the current one here.
pub(super) fn other_worktree_of(cx: &Context, branch: &str) -> Result<Option<String>> {
    if let Some(path) = cx.repo().worktrees().with_branch(branch)? {
        return Ok(Some(path.to_str_lossy().into_owned()));
    }
    let found = cx.repo().worktrees().list()?.into_iter().find(|(_, git_dir)| will_return_to(git_dir, branch));
    Ok(found.map(|(top, _)| top.display().to_string()))
}
