//! Rolls back a confirmed transaction, if every path still holds what it wrote.

use saf_engine::CommandResult;
use saf_guard::controls::Mode;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_snapshot::error::rollback_conflict;

use crate::confirm::Confirm;
use crate::error::{WorkspaceResult, refuse_if_any};
use crate::journal::{Journal, Stage};
use crate::preconditions::check_boundaries;
use crate::root::Root;
use crate::view::Transaction;
use crate::writer::Writer;
use crate::{admission, audit, checkpoint};

/// Undoes all of a confirmed transaction, or changes nothing.
pub fn rollback(root: &Root, id: &str, confirm: &Confirm) -> WorkspaceResult<Transaction> {
    admission::require_mode(root, Mode::Execute)?;
    let not_committed =
        || Problem::new(Code::OperationNotCommitted, format!("`{id}` was never committed, or has been collected"));
    // Look before locking too, so that a wrong id neither waits nor creates the state directory.
    root.journals().load(id)?.ok_or_else(not_committed)?;
    let writer = Writer::lock(root)?;
    let mut journal = root.journals().load(id)?.ok_or_else(not_committed)?;
    let outcome = if !journal.was_confirmed {
        Err(not_committed().into())
    } else if journal.stage == Stage::RolledBack {
        Ok(())
    } else if journal.entries.is_empty() {
        root.journals().advance(&mut journal, Stage::RolledBack).map_err(Into::into)
    } else {
        check(root, &journal, confirm).map_err(Into::into).and_then(|()| writer.roll_back(&mut journal))
    };
    audit::conclude(root, "rollback", &journal, outcome)
}

fn check(root: &Root, journal: &Journal, confirm: &Confirm) -> CommandResult<()> {
    // A command's entries need not pass this: it may have replaced a directory by a file, or removed a link.
    if journal.command.is_none() {
        check_boundaries(root, journal)?;
    }
    admission::check_denials(root, journal)?;

    // In a rollback, every path needs a confirmation, whatever its level.
    let all_paths = Confirm { up_to: confirm.up_to, ..Confirm::paths(journal.paths()) };
    let confirm = if confirm.paths.contains(&journal.id) { &all_paths } else { confirm };
    let unconfirmed = confirm.unconfirmed(root, journal.changed());
    if !unconfirmed.is_empty() {
        let fix = root.command_line(&format!("rollback {0} --confirm {0}", journal.id));
        return refuse_if_any(unconfirmed.into_iter().map(|problem| problem.fix(&fix)));
    }

    checkpoint::verify(root.store(), journal, &journal.entries)?;
    let mut conflicts = Vec::new();
    for entry in journal.saved() {
        if !entry.after.matches(&root.tree().observe(&entry.path)?) {
            conflicts.push(rollback_conflict(&entry.path));
        }
    }
    refuse_if_any(conflicts)
}
