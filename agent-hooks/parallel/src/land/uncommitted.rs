//! What a work tree has that is in no commit.

use saf_engine::{CommandError, CommandResult, Context, Error, Result};
use saf_repo::{DirtyPath, DirtyState};
use saf_report::{Problem, land};
use saf_rules::path::RepoPath;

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
