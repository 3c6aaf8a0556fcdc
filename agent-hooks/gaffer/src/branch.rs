//! The result branch, and the commits that are made for it.

use saf_engine::{Context, Error, Result};
use saf_repo::{Id, parse_id};
use saf_rules::run::Work;
use saf_rules::trailer::{Trailer, agent_line};
use saf_rules::violation::RunViolation;
use saf_store::CommitOwner;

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
    let mark = cx.agent().map(|agent| agent_line(agent.name()) + "\n").unwrap_or_default();
    let message = format!("{subject}\n\nItem `{}` of {run_id}.\n\n{mark}{lease}\n", work.id);
    let signs = cx.repo().git(["config", "--type=bool", "commit.gpgSign"]).output()?.stdout.starts_with(b"true");
    let write =
        cx.repo().git(["commit-tree", &tree.to_string(), "-p", &parent.to_string()]).args(signs.then_some("-S"));
    let id = id_of(write.input(message).run()?)?;
    // No hook saw this commit being made. Without this record, they would treat its trailer as a copied one.
    cx.local().commit_notes().add_owners(&[CommitOwner {
        id,
        author_time: cx.repo().objects().commit(id)?.author_time,
        owner: Some(lease.clone()),
    }])?;
    Ok(id)
}

/// Puts `commit` on the tip, which other items may have moved. The caller holds the repository's lock.
pub fn rebase(run: &Run, cx: &Context, work: &Work, lease: &Trailer, commit: Id) -> StepResult<Id> {
    let tip = tip_of(run)?;
    if cx.repo().objects().commit(commit)?.parents == [tip] {
        return Ok(commit);
    }
    let merge = cx.repo().git(["-c", "merge.directoryRenames=false", "merge-tree"]);
    let merge = merge.args(["--write-tree", "--name-only", "--no-messages"]);
    let merged = merge.args([tip.to_string(), commit.to_string()]).output()?;
    // Git prints the merged tree, and then the paths that conflict.
    let printed = String::from_utf8_lossy(&merged.stdout);
    match (merged.code, printed.lines().next().and_then(parse_id)) {
        (Some(0), Some(tree)) => Ok(write_commit(run, cx, work, lease, tree, tip)?),
        (_, Some(_)) => {
            let paths = printed.lines().skip(1).take(MAX_CONFLICTS_SHOWN).map(str::to_owned).collect();
            Err(StepError::violated(RunViolation::MergeConflict { paths }))
        }
        _ => Err(Error::new(format!("cannot merge the item: {}", merged.complaint)).into()),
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
