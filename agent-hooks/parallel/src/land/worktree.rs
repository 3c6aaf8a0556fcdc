//! The worktree that lands: whether it is ready to, and the commit that it has checked out.

use bstr::ByteSlice;
use saf_engine::integrate::Target;
use saf_engine::{CommandError, CommandResult, Context, Result, unfinished_command};
use saf_repo::Id;
use saf_report::{Problem, land};
use saf_rules::code::Code;
use saf_rules::refs::short_branch;

use super::file_update::is_submodule;
use super::handover::RealGit;
use super::locks::WorktreeLock;
use super::record::{Handover, Record, Sha, Step};
use super::uncommitted::Uncommitted;
use super::{checkout, leftovers};

pub struct Worktree<'c> {
    cx: &'c Context,
    lock: WorktreeLock,
    /// The branch that the user has named to land on, now or when a conflict stopped it.
    named: Option<String>,
    /// `None` if `HEAD` is detached.
    branch: Option<String>,
    head: Id,
}

impl<'c> Worktree<'c> {
    /// Finishes what an earlier land has left, and refuses if anything is uncommitted then.
    pub fn open(cx: &'c Context, named: Option<&str>, tell: &dyn Fn(&str)) -> CommandResult<Self> {
        cx.work_dir()?;
        let lock = WorktreeLock::take(cx, tell)?;
        let stopped = Record::of(cx).handover.filter(|handover| handover.is_under_way(cx));
        let named = named.map(str::to_owned).or_else(|| stopped?.named);
        leftovers::put_back(cx)?;
        checkout::finish_killed_move(cx)?;
        if let Some(killed) = lock.killed_step(cx) {
            match (killed.step, Record::of(cx).handover) {
                (Step::Git, Some(handover)) => RealGit::new(cx, &lock, handover).recover(&killed)?,
                _ => leftovers::note(cx, &Uncommitted::of(cx)?, Some(&killed))?,
            }
            Record::update(cx, |record| record.running = None)?;
        }
        if let Some(handover) = Record::of(cx).handover {
            let before = handover.head.0;
            RealGit::new(cx, &lock, handover).go_on()?;
            update_submodules(cx, before)?;
        }
        if let Some(command) = unfinished_command(cx.repo().git_dir()) {
            return Err(land::unfinished(command, None).into());
        }
        Uncommitted::of(cx)?.require_none(cx)?;
        Ok(Self { cx, lock, named, branch: cx.repo().refs().branch()?, head: read_head(cx)? })
    }

    pub fn lock(&self) -> &WorktreeLock {
        &self.lock
    }

    pub fn named(&self) -> Option<&str> {
        self.named.as_deref()
    }

    pub fn head(&self) -> Id {
        self.head
    }

    /// Its branch, or else its directory.
    pub fn name(&self) -> String {
        let directory = || Some(self.cx.repo().work_dir()?.file_name()?.to_string_lossy().into_owned());
        self.branch.as_deref().map(|name| short_branch(name).to_owned()).or_else(directory).unwrap_or_default()
    }

    /// `HEAD`, less the merge commit of an attempt that did not land.
    pub fn work(&self, target: &Target) -> Result<Id> {
        let repo = self.cx.repo();
        let is_ours = Record::of(self.cx).merge == Some(Sha(self.head));
        if !is_ours || repo.history().is_ancestor(self.head, target.tip)? {
            return Ok(self.head);
        }
        Ok(repo.objects().commit(self.head)?.parents.last().copied().unwrap_or(self.head))
    }

    /// Someone may have gone on working here during a wait.
    fn require_unchanged(&self) -> CommandResult<Uncommitted> {
        let (refs, uncommitted) = (self.cx.repo().refs(), Uncommitted::of(self.cx)?);
        uncommitted.require_none(self.cx)?;
        if (refs.head()?, refs.branch()?) == (Some(self.head), self.branch.clone()) {
            Ok(uncommitted)
        } else {
            Err(self.moved())
        }
    }

    fn moved(&self) -> CommandError {
        Problem::new(Code::UncommittedChanges, "`HEAD` has moved since this land began")
            .fix(land::command(self.named()))
            .into()
    }

    pub fn move_to(&mut self, commit: Id) -> CommandResult<()> {
        let uncommitted = self.require_unchanged()?;
        leftovers::make_room(self.cx, &uncommitted, commit)?;
        if !checkout::move_head(self.cx, self.head, commit, uncommitted)? {
            return Err(self.moved());
        }
        Ok(update_submodules(self.cx, std::mem::replace(&mut self.head, commit))?)
    }

    /// Has Git rebase the commits that `upstream` lacks, or with none merge the target into them.
    pub fn hand_over(&mut self, target: &Target, upstream: Option<Id>) -> CommandResult<()> {
        self.move_to(self.work(target)?)?;
        leftovers::make_room(self.cx, &Uncommitted::of(self.cx)?, target.tip)?;
        // Git would overwrite an ignored file.
        checkout::check_move(self.cx, self.head, target.tip)?;
        let handover = Handover::new(self.cx, upstream.is_none(), [self.head, target.tip], self.named())?;
        RealGit::new(self.cx, &self.lock, handover).start(upstream.unwrap_or(target.tip))?;
        Ok(update_submodules(self.cx, std::mem::replace(&mut self.head, read_head(self.cx)?))?)
    }
}

fn read_head(cx: &Context) -> CommandResult<Id> {
    Ok(cx.repo().refs().head()?.ok_or_else(|| Problem::new(Code::NotFound, "this branch has no commit to land"))?)
}

/// Git leaves a submodule at the commit that it had `before`, which `verify` must not see.
fn update_submodules(cx: &Context, before: Id) -> Result<()> {
    let (repo, objects) = (cx.repo(), cx.repo().objects());
    let changes = repo.diff_trees(objects.commit(before)?.tree, objects.tree_of(repo.refs().head()?)?)?;
    for change in changes.iter().filter(|change| change.old.is_some() && change.new.is_some() && is_submodule(change)) {
        let update = repo.git(["--literal-pathspecs", "submodule", "update", "--checkout", "--recursive", "--"]);
        update.args([change.path.as_bytes().to_os_str_lossy()]).inside(cx.work_dir()?).run()?;
    }
    Ok(())
}
