//! The lines of work that a clone knows.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::time::Instant;

use saf_engine::landed::Landed;
use saf_engine::protected::Protected;
use saf_engine::{Context, Result};
use saf_repo::{Id, Merger, Repo, Side, WorktreeHead};
use saf_rules::forecast::is_recent;
use saf_rules::path::RepoPath;
use saf_rules::refs::short_branch;
use saf_store::Memo;

use crate::work::Work;

/// So few branches or files are done whatever the time, so that a busy machine does not delay the usual note.
pub const ALWAYS_DONE: usize = 16;

/// A worktree, or a branch of a remote.
pub struct Line {
    /// Such as `paging` or `origin/paging`.
    pub name: String,
    /// What an agent remembers it by. A pushed branch keeps the key of its worktree when that is removed.
    pub key: String,
    /// The name of its branch, without that of a remote.
    pub branch: Option<String>,
    pub tip: Id,
    pub work: Work,
    pub worktree: Option<WorktreeHead>,
    /// The paths that differ from `tip`, if the caller knows them all.
    pub uncommitted: Option<HashSet<RepoPath>>,
    /// The full name, on its remote, of the branch that a worktree follows.
    upstream: OnceCell<Option<String>>,
    rewritten: OnceCell<Vec<Id>>,
}

impl Line {
    fn new(name: String, branch: Option<String>, tip: Id, work: Work) -> Self {
        let (worktree, uncommitted, upstream, rewritten) = Default::default();
        Self { key: name.clone(), name, branch, tip, work, worktree, uncommitted, upstream, rewritten }
    }

    /// Its worktree, if the files there count.
    pub fn files(&self) -> Option<&WorktreeHead> {
        self.worktree.as_ref().filter(|worktree| worktree.is_settled)
    }

    pub fn side(&self, with_files: bool) -> Side<'_> {
        Side { commit: self.tip, work_tree: self.files().filter(|_| with_files).map(|worktree| &*worktree.top) }
    }

    /// The full name of a worktree's branch.
    pub fn local_ref(&self) -> Option<&str> {
        self.worktree.as_ref()?.branch.as_deref()
    }

    /// Whether this worktree pushes to, or pulls from, the remote's branch `other`.
    pub fn follows(&self, repo: &Repo, other: &Self) -> bool {
        let (Some(own), Some(name)) = (self.local_ref().map(short_branch), &other.branch) else { return false };
        let upstream = || self.upstream.get_or_init(|| repo.config().get(&format!("branch.{own}.merge"))).as_deref();
        other.worktree.is_none() && (name == own || upstream().is_some_and(|it| short_branch(it) == name))
    }

    /// Its earlier versions, from before each amend and rebase.
    pub fn rewritten(&self, repo: &Repo) -> &[Id] {
        self.rewritten
            .get_or_init(|| self.local_ref().and_then(|it| repo.refs().rewritten_on(it).ok()).unwrap_or_default())
    }
}

pub struct Lines<'a> {
    pub repo: &'a Repo,
    pub memo: &'a Memo,
    pub merger: Merger<'a>,
    pub landed: Landed<'a>,
    pub protected: Line,
    /// The worktrees, and then the remotes' branches that have commits of their own.
    pub all: Vec<Line>,
    /// Whether there was time to read them all.
    pub is_complete: bool,
    pub is_partial_clone: bool,
}

impl<'a> Lines<'a> {
    /// `None` if there is no branch to land on. A line that cannot be read, as in the middle of a fetch, is left out.
    pub fn read(cx: &'a Context, memo: &'a Memo, deadline: Option<Instant>) -> Result<Option<Self>> {
        let (repo, home) = (cx.repo(), cx.home_remote());
        let mut worktrees = repo.worktree_heads()?;
        worktrees.sort_by(|a, b| a.top.cmp(&b.top));
        let mut tracking = repo.refs().unpeeled_under("refs/remotes/")?;
        let of_main_worktree = || {
            let main = worktrees.iter().find(|worktree| worktree.git_dir == repo.common_dir())?;
            Some((main.branch.clone()?, main.commit))
        };
        let protected = Protected::as_fetched(cx)?.map(|protected| (protected.name, protected.tip));
        let Some((branch, onto)) = protected.or_else(of_main_worktree) else { return Ok(None) };
        let branch = short_branch(&branch).to_owned();
        let fetched = home.as_ref().map(|home| format!("{home}/{branch}"));
        let position = fetched.as_ref().and_then(|name| tracking.iter().position(|(it, _)| short_name(it) == name));
        let name = position.map(|at| tracking.remove(at)).and(fetched).unwrap_or_else(|| branch.clone());

        let protected = Line::new(name, Some(branch), onto, Work::none(onto));
        let (merger, landed) = (repo.merger(), Landed::on(repo, memo, onto));
        let (all, is_partial_clone) = (Vec::new(), repo.config().is_partial_clone());
        let mut lines = Self { repo, memo, merger, landed, protected, all, is_complete: true, is_partial_clone };
        for worktree in worktrees {
            lines.all.extend(lines.of_worktree(worktree));
        }
        let checked_out = HashSet::<_>::from_iter(lines.all.iter().filter_map(|line| line.branch.clone()));
        let now = saf_store::now().unix();
        let deadline = deadline.filter(|_| tracking.len() > ALWAYS_DONE);
        for (name, tip) in tracking {
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                lines.is_complete = false;
                break;
            }
            let Some((remote, branch)) = short_name(&name).split_once('/').filter(|(_, it)| *it != "HEAD") else {
                continue;
            };
            let time = memo.get_or_find(("time", tip), || repo.objects().commit(tip).map(|commit| commit.commit_time));
            let work = time.is_ok_and(|time| is_recent(time, now)).then(|| lines.work(tip)).flatten();
            let Some(work) = work.filter(|work| work.commits() > 0) else { continue };
            let mut line = Line::new(short_name(&name).to_owned(), Some(branch.to_owned()), tip, work);
            if Some(remote) == home.as_deref() && !checked_out.contains(branch) {
                branch.clone_into(&mut line.key);
            }
            lines.all.push(line);
        }
        Ok(Some(lines))
    }

    fn of_worktree(&self, worktree: WorktreeHead) -> Option<Line> {
        let branch = worktree.branch.as_deref().map(|branch| short_branch(branch).to_owned());
        let directory = || worktree.top.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (name, tip) = (branch.clone().unwrap_or_else(directory), worktree.commit);
        let key = branch.clone().unwrap_or_else(|| worktree.top.to_string_lossy().into_owned());
        Some(Line { key, worktree: Some(worktree), ..Line::new(name, branch, tip, self.work(tip)?) })
    }

    fn work(&self, tip: Id) -> Option<Work> {
        Work::of(self.repo, self.memo, (self.protected.tip, &self.landed), tip).ok()?
    }

    pub fn at(&self, top: &std::path::Path) -> Option<&Line> {
        self.all.iter().find(|line| line.worktree.as_ref().is_some_and(|worktree| worktree.top == top))
    }
}

fn short_name(tracking_ref: &str) -> &str {
    tracking_ref.strip_prefix("refs/remotes/").unwrap_or(tracking_ref)
}
