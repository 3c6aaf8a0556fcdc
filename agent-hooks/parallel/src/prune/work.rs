//! Which commits would go with a worktree or a branch, and whether they have landed.

use std::collections::HashSet;

use saf_engine::landed::has_landed_on;
use saf_engine::started::Record;
use saf_engine::{Context, Result};
use saf_repo::{Commit, Id, short};
use saf_store::{DeletedBranches, Local};

use crate::land::last_landed;

/// Each look at a commit that is not an ancestor of the protected branch costs a merge.
const MAX_TRIED: usize = 10;

pub struct Work<'c> {
    cx: &'c Context,
    protected: Option<Id>,
    tips: Vec<Id>,
    /// Those that were made there, oldest first.
    made: Vec<Id>,
    /// The one that `saf land` landed last, perhaps on another branch than the protected one.
    last_landed: Option<Id>,
}

impl<'c> Work<'c> {
    pub fn of_branch(cx: &'c Context, protected: Option<Id>, branch: &str) -> Result<Self> {
        let refs = cx.repo().refs();
        let made = cx.repo().objects().peel_all(refs.committed_on(branch)?)?;
        Ok(Self { cx, protected, tips: Vec::from_iter(refs.resolve(branch)?), made, last_landed: None })
    }

    /// For the worktree with the state `local`. `cx` is that one if it `is_present`.
    pub fn of_worktree(
        cx: &'c Context,
        protected: Option<Id>,
        record: &Record,
        local: &Local,
        is_present: bool,
    ) -> Result<Self> {
        let (mut work, refs) =
            (Self::of_branch(cx, protected, &format!("refs/heads/{}", record.name))?, cx.repo().refs());
        let head = if is_present { "HEAD".to_owned() } else { format!("worktrees/{}/HEAD", local.worktree_name()) };
        let on_head = cx.repo().objects().peel_all(refs.committed_on(&head)?)?;
        work.tips.extend(refs.revision(&head)?.into_iter().chain(left_behind(cx, &on_head, &record.name)?));
        work.tips.dedup();
        work.made.extend(on_head);
        work.last_landed = is_present.then(|| last_landed(cx)).flatten();
        Ok(work)
    }

    /// The short ids of the tips that have not landed.
    pub fn unlanded(&self) -> Result<Vec<String>> {
        let mut unlanded = Vec::new();
        for tip in &self.tips {
            if !self.has_landed(*tip)? {
                unlanded.push(short(*tip));
            }
        }
        Ok(unlanded)
    }

    /// Following the protected branch lands nothing, and nor does work from before the worktree's `record`.
    pub fn has_landed_something(&self, record: Option<&Record>) -> Result<bool> {
        let (history, base) = (self.cx.repo().history(), record.and_then(Record::base));
        let base = self.cx.repo().objects().peel_all(base)?.pop();
        let mut own = Vec::from_iter(self.last_landed.into_iter().chain(self.made.iter().rev().copied()));
        own.truncate(MAX_TRIED);
        for tip in &self.tips {
            // It has work of its own if the protected branch does not contain it, as after a squash.
            let is_contained = self.protected.map(|protected| history.is_ancestor(*tip, protected)).transpose()?;
            own.extend((is_contained == Some(false)).then_some(*tip));
        }
        for commit in own {
            let is_earlier = base.map(|base| history.is_ancestor(commit, base)).transpose()? == Some(true);
            if !is_earlier && self.has_landed(commit)? {
                return Ok(true);
            }
        }
        base.filter(|_| record.is_some_and(|it| it.has_unlanded_base)).map_or(Ok(false), |base| self.has_landed(base))
    }

    fn has_landed(&self, commit: Id) -> Result<bool> {
        if let Some(protected) = self.protected
            && has_landed_on(self.cx, protected, commit)?
        {
            return Ok(true);
        }
        if self.last_landed != Some(commit) {
            return Ok(false);
        }
        // The branch that it landed on may have been reset or deleted since.
        let (refs, own) = (self.cx.repo().refs(), self.cx.repo().refs().branch()?);
        let branches = [refs.under("refs/remotes/")?, refs.under("refs/heads/")?].concat();
        let others = Vec::from_iter(branches.into_iter().filter(|(it, _)| Some(it) != own.as_ref()).map(|it| it.1));
        Ok(self.cx.repo().history().likely_new_commits(&[commit], &others)?.is_empty())
    }
}

/// Of the commits that were `made` on a worktree's `HEAD`, the last ones that no branch has ever had. Only the reflog of
/// that `HEAD` still leads to them.
fn left_behind(cx: &Context, made: &[Id], branch: &str) -> Result<Vec<Id>> {
    let (refs, objects) = (cx.repo().refs(), cx.repo().objects());
    let mut held = refs.reflog(&format!("refs/heads/{branch}"))?;
    if made.iter().all(|commit| held.contains(commit)) {
        return Ok(Vec::new());
    }
    held.extend(objects.peel_all(cx.local().commit_notes().tips(DeletedBranches::Local)?)?);
    for (name, tip) in refs.under("refs/")? {
        held.extend(if name.starts_with("refs/heads/") { refs.reflog(&name)? } else { Vec::new() });
        held.push(tip);
    }
    let mut stray = cx.repo().history().likely_new_commits(made, &held)?;
    // A rebase leaves copies of a branch's commits behind when it is aborted, or squashes them.
    let originals: Vec<_> = held.iter().map(|id| objects.commit(*id)).collect::<saf_repo::Result<_>>()?;
    let subject = |commit: &Commit| commit.message.split(|byte| *byte == b'\n').next().map(<[u8]>::to_vec);
    stray.retain(|commit| {
        let is_original = |it: &Commit| subject(it) == subject(commit) || commit.message.starts_with(b"#");
        !originals.iter().any(|it| it.author_time == commit.author_time && is_original(it))
    });
    let parents = HashSet::<Id>::from_iter(stray.iter().flat_map(|commit| commit.parents.clone()));
    Ok(stray.iter().map(|commit| commit.id).filter(|id| made.contains(id) && !parents.contains(id)).collect())
}
