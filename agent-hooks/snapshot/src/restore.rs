//! Takes differences back: all of them, or none.

use std::collections::HashMap;
use std::time::Duration;

use saf_engine::{CommandError, CommandResult, Error, Result};
use saf_report::Problem;
use saf_rules::code::Code;

use crate::difference::Difference;
use crate::error::rollback_conflict;
use crate::state::PathState;
use crate::store::Store;
use crate::transition::Transition;
use crate::tree::{TEMP_PREFIX, Tree, join, parents_of};

const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// Changes each path back to `before`, but those that are `unsaved`. A new directory stays if it holds other files.
///
/// If there are [`conflicts`], it changes nothing and refuses with a `ROLLBACK_CONFLICT` for each. If a write fails, it
/// takes back those before it. After a kill, calling it again finishes the work.
pub fn restore(store: &Store, tree: &Tree, differences: &[Difference]) -> CommandResult<()> {
    let Some(_lock) = store.lock_work_tree(LOCK_TIMEOUT)? else {
        let problem = Problem::new(Code::WorkspaceBusy, "another process is changing this work tree");
        return Err(problem.fix("saf workspace lease").into());
    };
    let conflicts = conflicts(tree, differences)?;
    if !conflicts.is_empty() {
        return Err(CommandError::refused(conflicts.iter().map(|path| rollback_conflict(path))));
    }
    let (blobs, mut transitions) = (store.blobs(), saved(differences));
    tree.remove_temp_files(transitions.iter().map(|transition| transition.path))?;
    transitions
        .retain(|transition| !tree.observe(transition.path).is_ok_and(|found| transition.before.matches(&found)));
    if let Some(lost) = transitions.iter().find(|it| it.before.sha256().is_some_and(|hash| !blobs.is_intact(hash))) {
        let problem = Problem::new(Code::SnapshotIntegrityFailed, "its saved content is missing or altered");
        return Err(Error::with_problems([problem.at(lost.path)]).into());
    }
    transitions.sort_by_key(|transition| transition.order(0));
    for (index, transition) in transitions.iter().enumerate().rev() {
        if let Err(cause) = transition.restore(tree, blobs) {
            // A path that cannot be written again stays restored, which is no conflict for the next attempt.
            transitions[index..].iter().for_each(|transition| drop(transition.redo(tree, blobs)));
            return Err(cause);
        }
    }
    // The files are restored, so a failure here must not say that they are not.
    let _ = tree.sync(transitions.iter().map(|transition| transition.path));
    Ok(())
}

/// The paths that keep `differences` from being restored, because someone has changed them since.
/// A path that is as `before` again is no conflict.
pub fn conflicts(tree: &Tree, differences: &[Difference]) -> Result<Vec<String>> {
    let transitions = saved(differences);
    let planned: HashMap<_, _> = transitions.iter().map(|transition| (transition.path, transition.before)).collect();
    let mut conflicts = Vec::new();
    for transition in transitions {
        let found = tree.observe(transition.path)?;
        let is_restorable = transition.before.matches(&found)
            || (transition.can_restore_from(&found) && has_room(tree, transition, &found, &planned)?);
        if !is_restorable {
            conflicts.push(transition.path.to_owned());
        }
    }
    Ok(conflicts)
}

/// Whether nothing else will be in the way of the old state, once the other paths are as `planned`.
fn has_room(tree: &Tree, wanted: Transition, found: &PathState, planned: &HashMap<&str, &PathState>) -> Result<bool> {
    if *wanted.before == PathState::Absent {
        return Ok(true);
    }
    if *found == PathState::Absent {
        for parent in parents_of(wanted.path).filter(|parent| !planned.contains_key(parent)) {
            let above = tree.observe(parent)?;
            if !above.is_directory() && above != PathState::Absent {
                return Ok(false);
            }
        }
    }
    let must_be_emptied = found.is_directory() && !wanted.before.is_directory();
    let mut pending = Vec::from_iter(must_be_emptied.then(|| wanted.path.to_owned()));
    while let Some(directory) = pending.pop() {
        for (name, is_directory) in tree.list(&directory)? {
            if name.as_ref().is_some_and(|name| name.starts_with(TEMP_PREFIX)) {
                continue;
            }
            let path = name.map(|name| join(&directory, name));
            let Some(path) = path.filter(|path| planned.contains_key(path.as_str())) else { return Ok(false) };
            pending.extend(is_directory.then_some(path));
        }
    }
    Ok(true)
}

fn saved(differences: &[Difference]) -> Vec<Transition<'_>> {
    differences.iter().filter(|difference| difference.unsaved.is_none()).map(Difference::transition).collect()
}
