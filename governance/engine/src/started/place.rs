//! Where the worktree of a branch is, or will be.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use saf_repo::{Id, LinkedWorktree, Repo};
use saf_rules::start::directory_name;

use super::record::Record;
use crate::context::Context;
use crate::error::Result;

pub struct Place {
    pub top: PathBuf,
    /// The worktree that Git has there.
    pub worktree: Option<LinkedWorktree>,
    pub record: Option<Record>,
    /// The tip of the branch, if it exists.
    pub tip: Option<Id>,
    /// The top of the worktree that has the branch checked out.
    pub checked_out_in: Option<PathBuf>,
}

impl Place {
    /// For the branch with the short name `name`.
    pub fn of(cx: &Context, name: &str) -> Result<Self> {
        let (repo, branch) = (cx.repo(), format!("refs/heads/{name}"));
        let (linked, tip) = (repo.worktrees().linked()?, repo.refs().resolve(&branch)?);
        let holder = tip.map(|_| repo.worktrees().with_branch(&branch)).transpose()?.flatten();
        let checked_out_in = holder.map(|top| PathBuf::from_iter(top.to_path_lossy().components()));
        let has_branch = |worktree: &LinkedWorktree| Some(&worktree.top) == checked_out_in.as_ref();
        let at = |top: &Path, worktree: Option<&LinkedWorktree>| Self {
            top: top.to_owned(),
            worktree: worktree.cloned(),
            record: worktree.and_then(|worktree| Record::of_linked(cx, worktree)),
            tip,
            checked_out_in: checked_out_in.clone(),
        };

        // It may have been moved since, or be in a rebase, or have a branch that was renamed.
        let is_for_it = |worktree: &&LinkedWorktree| {
            let started = Record::of_linked(cx, worktree);
            started.is_some_and(|it| has_branch(worktree) || (checked_out_in.is_none() && it.name == name))
        };
        if let Some(worktree) = tip.and_then(|_| linked.iter().find(is_for_it)) {
            return Ok(at(&worktree.top, Some(worktree)));
        }
        // `a/b` and `a-b` have the same directory, so the later one gets a number.
        let (mut top, mut number) = (usual_directory(cx, name), 1);
        loop {
            match linked.iter().find(|worktree| worktree.top == top) {
                Some(other) if !has_branch(other) && other.lock != Some(lock_reason(name)) => number += 1,
                worktree => return Ok(at(&top, worktree)),
            }
            top = usual_directory(cx, &format!("{name}-{number}"));
        }
    }

    /// Whether the worktree is there, with its directory.
    pub fn is_present(&self) -> bool {
        self.worktree.as_ref().is_some_and(LinkedWorktree::is_present)
    }
}

/// Git's lock on a worktree has this reason until its files are checked out.
pub fn lock_reason(name: &str) -> String {
    format!("saf start {name}")
}

fn usual_directory(cx: &Context, name: &str) -> PathBuf {
    let (common, main) = (cx.repo().common_dir(), main_checkout(cx));
    // A bare repository is `REPO.git`, or a hidden directory such as `REPO/.bare`.
    let is_hidden = common.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let beside = main.as_deref().or(common.parent().filter(|_| is_hidden)).unwrap_or(common);
    let repository = beside.file_name().unwrap_or_default().to_string_lossy();
    let repository = repository.strip_suffix(".git").filter(|_| main.is_none()).unwrap_or(&repository);
    beside.with_file_name(directory_name(repository, name))
}

/// The top of the main worktree; `None` in a bare repository.
pub fn main_checkout(cx: &Context) -> Option<PathBuf> {
    let repo = cx.repo();
    if repo.git_dir() == repo.common_dir() {
        return repo.work_dir().map(Path::to_owned);
    }
    Repo::open(repo.common_dir()).ok()?.work_dir().filter(|top| top.join(".git").exists()).map(Path::to_owned)
}

/// The work tree whose ignored files and hooks a new one gets. A bare repository has no main one, so there it is the
/// one that the user is in, or else that of the branch `protected`.
pub fn source_checkout(cx: &Context, protected: Option<&str>) -> Option<PathBuf> {
    let of_protected = || Some(cx.repo().worktrees().with_branch(protected?).ok()??.to_path_lossy().into_owned());
    main_checkout(cx).or_else(|| cx.repo().work_dir().map(Path::to_owned)).or_else(of_protected)
}
