//! What a work tree has that is in no commit.

use saf_engine::{CommandError, CommandResult, Context, Error, Result};
use saf_repo::{DirtyPath, DirtyState, Id};
use saf_report::{Problem, land};
use saf_rules::path::RepoPath;

use super::locks::modified;
use super::record::Record;

pub struct Uncommitted(Vec<DirtyPath>);

impl Uncommitted {
    pub fn of(cx: &Context) -> Result<Self> {
        let listed = cx.repo().dry_run(cx.work_dir()?).status(&[], false)?;
        listed.map(Self).ok_or_else(|| Error::new("cannot read the state of the work tree"))
    }

    pub fn all(&self) -> &[DirtyPath] {
        &self.0
    }

    pub fn tracked(&self) -> impl Iterator<Item = &DirtyPath> {
        self.0.iter().filter(|dirty| dirty.state != DirtyState::Untracked)
    }

    pub fn untracked(&self) -> impl Iterator<Item = &RepoPath> {
        self.0.iter().filter(|dirty| dirty.state == DirtyState::Untracked).map(|dirty| &dirty.path)
    }

    /// The untracked files, as [`Record::leftovers`] has them.
    pub fn as_leftovers<'a>(&'a self, cx: &'a Context) -> impl Iterator<Item = (String, i64)> + 'a {
        self.untracked().filter_map(|path| Some((path.to_string(), modified(&cx.repo().work_tree_path(path))?)))
    }

    /// Removes what `verify` has left at paths that `commit` has, unless someone has changed it since.
    pub fn remove_leftovers_in(&self, cx: &Context, commit: Id) -> Result<()> {
        let leftovers = Record::of(cx).leftovers;
        for path in self.untracked() {
            let file = cx.repo().work_tree_path(path);
            let is_as_left = leftovers.get(&path.to_string()).is_some_and(|time| modified(&file) == Some(*time));
            if is_as_left && cx.repo().objects().has_path(Some(commit), path)? {
                // If it stays, it is reported as being in the way.
                let _ = std::fs::remove_file(file);
            }
        }
        Ok(())
    }

    /// Refuses all but what `verify` has left.
    pub fn require_none(&self, cx: &Context) -> CommandResult<()> {
        let leftovers = Record::of(cx).leftovers;
        let problem = |dirty: &DirtyPath| match dirty.state {
            DirtyState::Untracked if leftovers.contains_key(&dirty.path.to_string()) => None,
            _ => Some(land::uncommitted(&dirty.path, dirty.state == DirtyState::Untracked)),
        };
        refuse_any(self.0.iter().filter_map(problem))
    }
}

pub fn refuse_any(problems: impl IntoIterator<Item = Problem>) -> CommandResult<()> {
    let refusal = CommandError::refused(problems);
    if refusal.problems.is_empty() { Ok(()) } else { Err(refusal) }
}
