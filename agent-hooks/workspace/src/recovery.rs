//! Finishes or rolls back a transaction whose process died. Only the journal and the files' hashes decide how.

use std::path::Path;

use saf_engine::{CommandResult, Result};
use saf_guard::controls::Mode;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::quote::shell;
use saf_snapshot::Tree;
use saf_snapshot::error::{refusal, rollback_conflict};
use serde::Serialize;

use crate::entry::Entry;
use crate::error::{WorkspaceResult, refuse_if_any};
use crate::journal::{Journal, Stage};
use crate::preconditions::recheck;
use crate::record::{self, When};
use crate::root::Root;
use crate::view::Transaction;
use crate::writer::Writer;
use crate::{admission, audit, checkpoint};

/// What the recovery of a transaction needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RecoveryClass {
    SafeToResumeApply,
    ValidationRequired,
    RollbackRequired,
    ManualConflict,
    AlreadyConfirmed,
    AlreadyRolledBack,
}

/// How far a transaction got, by comparing the tree with its entries.
struct Progress {
    all_as_before: bool,
    all_as_after: bool,
    /// The entries whose path holds the new state, and not the old one.
    written: Vec<Entry>,
    /// The entries whose path holds neither, because someone else has changed it.
    conflicts: Vec<Entry>,
}

impl Progress {
    fn of(tree: &Tree, journal: &Journal) -> Result<Self> {
        let mut progress = Self { all_as_before: true, all_as_after: true, written: Vec::new(), conflicts: Vec::new() };
        for entry in journal.saved() {
            let found = tree.observe(&entry.path)?;
            let (is_as_before, is_as_after) = (entry.before.matches(&found), entry.after.matches(&found));
            progress.all_as_before &= is_as_before;
            progress.all_as_after &= is_as_after;
            if !is_as_before && entry.transition().can_restore_from(&found) {
                progress.written.push(entry.clone());
            } else if !is_as_before {
                progress.conflicts.push(entry.clone());
            }
        }
        Ok(progress)
    }
}

/// The id and class of the interrupted transaction, if there is one.
pub fn unresolved(root: &Root) -> Result<Option<(String, RecoveryClass)>> {
    let Some(journal) = root.journals().interrupted()? else { return Ok(None) };
    let class = classify(root, &journal)?;
    Ok(Some((journal.id, class)))
}

pub fn class_of(root: &Root, id: &str) -> CommandResult<RecoveryClass> {
    Ok(classify(root, &find_begun(root, id)?)?)
}

fn classify(root: &Root, journal: &Journal) -> Result<RecoveryClass> {
    match journal.stage {
        Stage::Confirmed => return Ok(RecoveryClass::AlreadyConfirmed),
        Stage::RolledBack => return Ok(RecoveryClass::AlreadyRolledBack),
        _ => {}
    }
    if journal.before_command.is_some() || journal.ignored.is_some() {
        // The command was cut short, and what else it would have changed is unknown.
        return Ok(RecoveryClass::RollbackRequired);
    }
    if journal.root != root.prefix() {
        let Ok(other) = open_root_of(root, journal) else { return Ok(RecoveryClass::ManualConflict) };
        return classify(&other, journal);
    }
    let progress = Progress::of(root.tree(), journal)?;
    if !progress.conflicts.is_empty() || checkpoint::verify(root.store(), journal, &journal.entries).is_err() {
        return Ok(RecoveryClass::ManualConflict);
    }
    Ok(decide(journal.stage, journal.command.is_some(), &progress))
}

/// The class of an unfinished transaction that has no conflict and an intact checkpoint.
fn decide(stage: Stage, is_command: bool, progress: &Progress) -> RecoveryClass {
    // Until a command's transaction is `Applied`, the command may have failed, or its changes may be denied.
    let is_unchecked_command = is_command && stage == Stage::Checkpointed;
    if matches!(stage, Stage::RollingBack | Stage::RecoveryRequired) || is_unchecked_command {
        RecoveryClass::RollbackRequired
    } else if progress.all_as_after {
        RecoveryClass::ValidationRequired
    } else if progress.all_as_before && !is_command {
        RecoveryClass::SafeToResumeApply
    } else {
        RecoveryClass::RollbackRequired
    }
}

/// Goes on with an interrupted transaction, if that is safe.
pub fn resume(root: &Root, id: &str) -> WorkspaceResult<Transaction> {
    let other = open_if_other_root(root, id)?;
    let root = other.as_ref().unwrap_or(root);
    recover(root, "resume", id, |writer, journal| match classify(root, journal)? {
        RecoveryClass::AlreadyConfirmed | RecoveryClass::AlreadyRolledBack => Ok(()),
        RecoveryClass::SafeToResumeApply => {
            recheck(root, journal)?;
            admission::check_denials(root, journal)?;
            writer.write_and_confirm(journal)
        }
        RecoveryClass::ValidationRequired => writer.confirm(journal),
        RecoveryClass::RollbackRequired => {
            let problem =
                Problem::new(Code::RecoveryRequired, format!("{id} is half done, and can only be rolled back"));
            Err(problem.fix(root.command_line(&format!("recovery rollback {id}"))).into())
        }
        RecoveryClass::ManualConflict => {
            refuse_conflicts(root, id, &Progress::of(root.tree(), journal)?.conflicts)?;
            Err(Problem::new(Code::RollbackConflict, "the checkpoint is missing, linked or altered").into())
        }
    })
}

/// Rolls back an unfinished transaction, except for the paths to `keep`.
pub fn rollback(root: &Root, id: &str, keep: &[String]) -> WorkspaceResult<Transaction> {
    let other = open_if_other_root(root, id)?;
    let root = other.as_ref().unwrap_or(root);
    let keep = root.comparable_paths(keep)?;
    recover(root, "recovery_rollback", id, |writer, journal| {
        if journal.stage == Stage::RolledBack {
            return Ok(());
        }
        if journal.stage == Stage::Confirmed {
            let problem = Problem::new(Code::OperationNotPending, format!("{id} has finished"));
            return Err(problem.fix(root.command_line(&format!("rollback {id} --confirm {id}"))).into());
        }
        record::command_changes(root, journal, When::InRecovery)?;
        let Progress { mut written, mut conflicts, .. } = Progress::of(root.tree(), journal)?;
        for entries in [&mut written, &mut conflicts] {
            entries.retain(|entry| !keep.contains(&root.settings().comparable(&entry.path)));
        }
        refuse_conflicts(root, id, &conflicts)?;
        if !written.is_empty() {
            checkpoint::verify(root.store(), journal, &written)?;
        }
        writer.roll_back_interrupted(journal, &written)
    })
}

/// Takes the lock, cleans up after the dead process, and then does `act`.
fn recover(
    root: &Root,
    action: &str,
    id: &str,
    act: impl FnOnce(&Writer, &mut Journal) -> WorkspaceResult<()>,
) -> WorkspaceResult<Transaction> {
    let writer = Writer::lock_for_recovery(root)?;
    let mut journal = find_begun(root, id)?;
    let steps = || {
        root.tree().remove_temp_files(journal.paths())?;
        record::side_effects(root, &mut journal, When::InRecovery)?;
        act(&writer, &mut journal)
    };
    let outcome = steps();
    audit::conclude(root, action, &journal, outcome)
}

fn refuse_conflicts(root: &Root, id: &str, conflicts: &[Entry]) -> CommandResult<()> {
    let mut problems = Vec::from_iter(conflicts.iter().map(|entry| rollback_conflict(&entry.path)));
    // The fix names every path, so only the first problem carries it.
    if let Some(first) = problems.first_mut() {
        let keep = String::from_iter(conflicts.iter().map(|entry| format!(" --keep={}", shell(&entry.path))));
        *first = first.clone().fix(root.command_line(&format!("recovery rollback {id}{keep}")));
    }
    refuse_if_any(problems)
}

/// The transaction `id` under any root, unless it is only proposed.
fn find_begun(root: &Root, id: &str) -> CommandResult<Journal> {
    let journal = root.journals().find_under_any_root(id)?;
    if journal.stage == Stage::Proposed {
        return Err(Problem::new(Code::OperationNotCommitted, format!("{id} is only proposed")).into());
    }
    Ok(journal)
}

/// Prepares a change to the transaction `id`. If that began under another root of this work tree, the change must be
/// made there, and that root is returned. Its directory is made again if an unfinished transaction has lost it.
pub(crate) fn open_if_other_root(root: &Root, id: &str) -> CommandResult<Option<Root>> {
    admission::require_mode(root, Mode::Execute)?;
    let journal = find_begun(root, id)?;
    if journal.root == root.prefix() {
        return Ok(None);
    }
    if journal.stage.is_in_progress() {
        Tree::open(top_of_work_tree(root))?.make_parents(&journal.root)?;
    }
    open_root_of(root, &journal).map(Some)
}

fn open_root_of(root: &Root, journal: &Journal) -> CommandResult<Root> {
    let other = Root::open(&top_of_work_tree(root).join(&journal.root), root.options().clone())?;
    if other.prefix() != journal.root || !other.store().directory().exists() {
        return Err(refusal(Code::RootInvalid, &journal.root, "it is a link or a repository now; move it away"));
    }
    Ok(other)
}

fn top_of_work_tree(root: &Root) -> &Path {
    root.path().ancestors().nth(root.prefix().matches('/').count()).unwrap_or(root.path())
}

#[cfg(test)]
mod tests {
    use super::RecoveryClass::{RollbackRequired, SafeToResumeApply, ValidationRequired};
    use super::*;

    #[test]
    fn only_an_untouched_or_fully_written_transaction_can_go_on() {
        let (untouched, half, written) = ((true, false), (false, false), (false, true));
        for (stage, is_command, (all_as_before, all_as_after), expected) in [
            (Stage::Checkpointed, false, untouched, SafeToResumeApply),
            (Stage::Checkpointed, false, half, RollbackRequired),
            (Stage::Checkpointed, false, written, ValidationRequired),
            (Stage::Validated, false, written, ValidationRequired),
            (Stage::RollingBack, false, written, RollbackRequired),
            (Stage::RecoveryRequired, false, untouched, RollbackRequired),
            (Stage::Checkpointed, true, written, RollbackRequired),
            (Stage::Applied, true, written, ValidationRequired),
            (Stage::Applied, true, untouched, RollbackRequired),
        ] {
            let progress = Progress { all_as_before, all_as_after, written: Vec::new(), conflicts: Vec::new() };
            assert_eq!(decide(stage, is_command, &progress), expected, "{stage:?}, command: {is_command}");
        }
    }
}
