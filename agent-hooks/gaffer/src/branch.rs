//! The result branch, and the commits that are made for it.

use saf_engine::integrate::{Integrated, Integrator};
use saf_engine::{Context, Error, Result};
use saf_repo::Id;
use saf_rules::run::Work;
use saf_rules::trailer::Trailer;
use saf_rules::violation::RunViolation;

use crate::lease::title_of;
use crate::repository::id_of;
use crate::run::Run;
use crate::step::{StepError, StepResult};

const MAX_SUBJECT_LENGTH: usize = 72;
const MAX_CONFLICTS_SHOWN: usize = 5;

fn tip_of(run: &Run) -> Result<Id> {
    id_of(&run.journal().head_sha)
}

/// Writes an item's commit. No ref moves.
pub fn write_commit(run: &Run, cx: &Context, work: &Work, lease: &Trailer, tree: Id, parent: Id) -> Result<Id> {
    let (subject, run_id) = (title_of(&work.objective, MAX_SUBJECT_LENGTH), run.journal().run_id.clone());
    let text = format!("{subject}\n\nItem `{}` of {run_id}.", work.id);
    Integrator::new(cx).commit(tree, &[parent], &text, Some(lease))
}

/// Puts `commit` on the tip, which other items may have moved. The caller holds the repository's lock.
pub fn rebase(run: &Run, cx: &Context, work: &Work, lease: &Trailer, commit: Id) -> StepResult<Id> {
    let (tip, objects) = (tip_of(run)?, cx.repo().objects());
    match Integrator::new(cx).ignoring_directory_renames().replay(tip, &[objects.commit(commit)?])? {
        // Another item has made the same change, but each has a commit of its own.
        Integrated::At(same) if same == tip => Ok(write_commit(run, cx, work, lease, objects.commit(tip)?.tree, tip)?),
        Integrated::At(rebased) => Ok(rebased),
        Integrated::Conflicts(paths) => {
            let paths = paths.iter().take(MAX_CONFLICTS_SHOWN).map(ToString::to_string).collect();
            Err(StepError::violated(RunViolation::MergeConflict { paths }))
        }
    }
}

/// Moves the ref to the tip that the journal has. It never drops a commit that someone else has put there.
pub fn update_ref(run: &Run) -> Result<()> {
    let name = format!("refs/heads/{}", run.journal().branch());
    let (tip, cx) = (tip_of(run)?, run.repo().context()?);
    let repo = cx.repo();
    let old = repo.refs().resolve(&name)?;
    if let Some(old) = old {
        if old == tip {
            return Ok(());
        }
        if repo.worktrees().with_branch(&name)?.is_some() {
            return Err(Error::new(format!("`{name}` is checked out, so it cannot move; switch to another branch")));
        }
        if !repo.history().is_ancestor(old, tip)? {
            return Err(Error::new(format!("`{name}` has commits that the run did not make; rename it")));
        }
    }
    let old = old.map(|old| old.to_string()).unwrap_or_default();
    repo.git(["update-ref", "-m", "gaffer", &name, &tip.to_string(), &old]).in_own_process_group().run()?;
    Ok(())
}
