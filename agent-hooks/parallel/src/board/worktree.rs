//! What one worktree's files and Git directory say.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use saf_engine::protected::Protected;
use saf_engine::{Context, Error, Result};
use saf_git_hooks::install;
use saf_repo::{Checkout, Id};
use saf_report::Problem;
use saf_rules::board::Obstacle;
use saf_rules::path::RepoPath;
use saf_rules::refs::short_branch;
use saf_snapshot::{map_in_parallel, uncommitted_paths};
use saf_store::Local;

use super::commits::{Divergence, incoming_paths, last_made_has_landed};
use crate::land::{self, Progress};

pub struct BoardWorktree {
    pub top: PathBuf,
    pub local: Local,
    /// The full name, also during a rebase.
    pub branch: Option<String>,
    pub commits: Divergence,
    pub files: std::result::Result<Files, Obstacle>,
}

pub struct Files {
    /// During a rebase, this is not the branch's tip.
    pub head: Option<Id>,
    pub uncommitted: Vec<RepoPath>,
    /// What an unfinished merge of the protected branch brings, which is not this worktree's work.
    pub incoming: HashSet<RepoPath>,
    pub landing: Option<Progress>,
    /// Why Git's hooks do not run.
    pub hooks_problem: Option<Problem>,
}

/// The protected branch's full name and its tip, which threads can share.
type Base<'a> = Option<(&'a str, Id)>;

impl BoardWorktree {
    /// The main one comes first, and the others by their names. saf's temporary checkouts are left out.
    pub fn all(cx: &Context, protected: Option<&Protected>) -> Result<Vec<Self>> {
        let (repo, base) = (cx.repo(), protected.map(|it| (it.name.as_str(), it.tip)));
        let recorded = repo.worktrees().recorded()?.into_iter();
        let mut places = Vec::from_iter(recorded.map(|(top, git_dir)| (top, Local::at(repo.common_dir(), &git_dir))));
        // Git's records lack a main worktree whose Git directory is elsewhere, and are wrong about one that was moved.
        places.retain(|(_, local)| !local.is_same_worktree(cx.local()));
        places.extend(repo.work_dir().map(|top| (top.to_owned(), Local::of(repo))));
        places.retain(|(top, _)| !Checkout::is_at(top));

        let read = map_in_parallel(&places, |(top, local)| Self::read(top, local, &places, base));
        let mut all = Vec::new();
        for ((top, local), read) in places.into_iter().zip(read) {
            all.extend(read.unwrap_or_else(|obstacle| Some(Self::unreadable(cx, top, local, obstacle, base))));
        }
        all.sort_by_cached_key(|it| (!it.local.is_main_worktree(), it.name(), it.top.clone()));
        Ok(all)
    }

    /// Its branch, or else its directory.
    pub fn name(&self) -> String {
        let directory = || self.top.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.branch.as_deref().map_or_else(directory, |branch| short_branch(branch).to_owned())
    }

    /// `None` for the directory around a bare repository that is called `.git`.
    fn read(
        top: &Path,
        local: &Local,
        all: &[(PathBuf, Local)],
        base: Base,
    ) -> std::result::Result<Option<Self>, Obstacle> {
        if !top.exists() {
            return Err(Obstacle::Deleted);
        }
        // Git writes the index once all the files are there.
        let is_half_made = !local.is_main_worktree() && !local.own_directory().with_file_name("index").exists();
        let failed = |error: Error| match is_half_made {
            true => Obstacle::NotCheckedOut,
            false => Obstacle::Unreadable(error.to_string()),
        };
        let cx = Context::open(top).map_err(failed)?;
        if cx.repo().work_dir().is_none() && local.is_main_worktree() {
            return Ok(None);
        }
        // If its `.git` is gone, Git finds the repository around it.
        if cx.local().own_directory() != local.own_directory() {
            return Err(failed(Error::new("its `.git` does not lead to this worktree")));
        }
        if is_half_made && !matches!(cx.repo().refs().head(), Ok(None)) {
            return Err(Obstacle::NotCheckedOut);
        }
        Self::of(&cx, all, base).map(Some).map_err(failed)
    }

    fn of(cx: &Context, all: &[(PathBuf, Local)], base: Base) -> Result<Self> {
        let (top, refs) = (cx.work_dir()?, cx.repo().refs());
        let (head, branch) = (refs.head()?, refs.branch()?.or_else(|| branch_being_rebased(cx)));
        let tip = branch.as_deref().map_or(Ok(head), |branch| refs.resolve(branch))?;
        let mut commits = Divergence::of(cx, tip, base.map(|(_, tip)| tip), land::last_landed(cx))?;
        if let Some((protected, protected_tip)) = base
            && commits.ahead == 0
            && !commits.have_landed
            && branch.as_deref() != Some(protected)
        {
            commits.have_landed = last_made_has_landed(cx, branch.as_deref().unwrap_or("HEAD"), protected_tip)?;
        }

        let mut uncommitted = uncommitted_paths(cx.repo())?;
        // Some clients make their worktrees inside the main one.
        let is_worktree = |path: &RepoPath| all.iter().any(|(other, _)| *other == cx.repo().work_tree_path(path));
        uncommitted.retain(|path| !(path.as_bytes().ends_with(b"/") && is_worktree(path)));
        let (landing, hooks_problem) = (land::progress(cx), install::why_inactive(cx.repo())?);
        let incoming = base.map_or(Ok(HashSet::new()), |(_, protected)| incoming_paths(cx, protected))?;
        let files = Ok(Files { head, uncommitted, incoming, landing, hooks_problem });
        Ok(Self { top: top.to_owned(), local: cx.local().clone(), branch, commits, files })
    }

    /// Its branch and its commits can still be read from another worktree.
    fn unreadable(cx: &Context, top: PathBuf, local: Local, obstacle: Obstacle, base: Base) -> Self {
        let head = match local.worktree_name().as_str() {
            "" => "main-worktree/HEAD".to_owned(),
            linked => format!("worktrees/{linked}/HEAD"),
        };
        let refs = cx.repo().refs();
        let branch = refs.symbolic_target(&head).ok().flatten();
        let tip = refs.resolve(branch.as_deref().unwrap_or(&head)).ok().flatten();
        let commits = Divergence::of(cx, tip, base.map(|(_, tip)| tip), None).unwrap_or_default();
        Self { top, local, branch, commits, files: Err(obstacle) }
    }
}

fn branch_being_rebased(cx: &Context) -> Option<String> {
    let heads = cx.is_rebasing().then(|| cx.repo().worktree_heads().ok())??;
    heads.into_iter().find(|head| head.git_dir == cx.repo().git_dir())?.branch
}
