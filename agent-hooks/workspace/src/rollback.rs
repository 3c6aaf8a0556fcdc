//! Takes a change back. Only a path that still holds the transaction's own bytes is restored.

use saf_guard::controls::Mode;
use saf_rules::problem::{Code, Problem};
use saf_rules::quote::shell;

use crate::journal::Journal;
use crate::state::{Entry, State};
use crate::{Confirm, Error, Result, Stage, Transaction, Workspace};

pub(crate) fn conflict(entry: &Entry) -> Problem {
    Problem::new(Code::RollbackConflict, "it has been changed since, and stays as it is").at(&entry.path)
}

impl Workspace {
    /// Undoes a confirmed transaction, or changes nothing.
    pub fn rollback(&self, id: &str, confirm: &Confirm) -> Result<Transaction> {
        self.require_mode(Mode::Execute)?;
        let never =
            || Error::new(Code::OperationNotCommitted, format!("`{id}` was never committed, or has been collected"));
        self.journal(id)?.ok_or_else(never)?;
        let _lease = self.begin()?;
        let mut journal = self.journal(id)?.ok_or_else(never)?;
        let outcome = match (journal.was_confirmed, journal.stage) {
            (false, _) => Err(never()),
            (true, Stage::RolledBack) => Ok(()),
            (true, _) if journal.entries.is_empty() => self.advance(&mut journal, Stage::RolledBack),
            (true, _) => self.check_rollback(&journal, confirm).and_then(|()| self.undo(&mut journal)),
        };
        self.conclude("rollback", &journal, outcome)
    }

    fn check_rollback(&self, journal: &Journal, confirm: &Confirm) -> Result<()> {
        // A command may have put a file where a directory was, or removed a link.
        if journal.command.is_none() {
            self.check_boundaries(journal)?;
        }
        self.check_denials(journal)?;
        let all = Confirm { up_to: confirm.up_to, ..Confirm::paths(journal.paths()) };
        let unconfirmed =
            self.unconfirmed(journal, if confirm.paths.contains(&journal.id) { &all } else { confirm }, |_| true);
        if !unconfirmed.is_empty() {
            let fix = self.command_line(&format!("rollback {0} --confirm {0}", journal.id));
            return Error::unless_empty(unconfirmed.into_iter().map(|problem| problem.fix(&fix)).collect());
        }
        self.verify_checkpoint(journal, &journal.entries)?;
        let mut conflicts = Vec::new();
        for entry in journal.entries.iter().filter(|entry| !entry.is_unsaved) {
            if !entry.after.is(&self.tree.observe(&entry.path)?) {
                conflicts.push(conflict(entry));
            }
        }
        Error::unless_empty(conflicts)
    }

    fn undo(&self, journal: &mut Journal) -> Result<()> {
        self.audit("rollback", journal, None)?;
        self.store.mark_latest(&journal.id)?;
        self.advance(journal, Stage::RollingBack)?;
        let undone = journal.entries.iter().rev().try_for_each(|entry| self.restore(entry));
        let Err(failure) = undone.and_then(|()| self.settle(journal, Stage::RolledBack)) else { return Ok(()) };

        // A path that someone else has changed meanwhile is theirs, and no part of a half-done rollback.
        let redone =
            Error::gather(journal.entries.iter().map(|entry| self.swap(&entry.path, &entry.before, &entry.after)));
        match redone.and_then(|_| self.settle(journal, Stage::Confirmed)) {
            Ok(()) => Err(failure),
            Err(more) => Err(self.give_up(journal, Code::RollbackRecoveryFailed, more.after(failure))),
        }
    }

    /// Restores the first `reached` entries of a transaction that has failed, and returns the error to report.
    pub(crate) fn take_back(&self, journal: &mut Journal, reached: usize, failure: Error) -> Error {
        journal.note_displaced();
        // If the journal cannot be written, the hashes still tell a recovery how far this got.
        let _ = self.advance(journal, Stage::RollingBack);
        let restored = Error::gather(journal.entries.iter().take(reached).rev().map(|entry| self.restore(entry)));
        match restored.and_then(|_| self.settle(journal, Stage::RolledBack)) {
            Ok(()) => failure,
            Err(more) => self.give_up(journal, Code::CommitRecoveryFailed, failure.after(more)),
        }
    }

    /// Brings one path back to what it was before, if it is not that already.
    pub(crate) fn restore(&self, entry: &Entry) -> Result<()> {
        let found = self.tree.observe(&entry.path)?;
        if entry.is_unsaved || entry.before.is(&found) {
            return Ok(());
        }
        // A new directory that someone else has put a file into is theirs now.
        if entry.before == State::Absent
            && found.is_directory()
            && entry.after.is_directory()
            && !self.tree.list(&entry.path)?.is_empty()
        {
            return Ok(());
        }
        if entry.after == State::Absent && found == State::Absent {
            self.tree.make_parents(&entry.path)?;
        }
        match entry.after.is(&found) && self.swap(&entry.path, &entry.after, &entry.before)? {
            true => Ok(()),
            false => Err(conflict(entry).into()),
        }
    }

    pub(crate) fn settle(&self, journal: &mut Journal, stage: Stage) -> Result<()> {
        self.tree.sync(journal.paths())?;
        self.advance(journal, stage)
    }

    pub(crate) fn give_up(&self, journal: &mut Journal, code: Code, cause: Error) -> Error {
        let _ = self.advance(journal, Stage::RecoveryRequired);
        let conflicts = cause.problems.iter().filter(|problem| problem.code == Code::RollbackConflict);
        let keep = String::from_iter(
            conflicts.filter_map(|problem| Some(format!(" --keep={}", shell(problem.path.as_ref()?)))),
        );
        let problem = Problem::new(code, format!("{} could not be taken back whole", journal.id));
        Error::from(problem.fix(self.command_line(&format!("recovery rollback {}{keep}", journal.id)))).after(cause)
    }
}
