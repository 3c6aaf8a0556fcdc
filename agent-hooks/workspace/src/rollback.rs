//! Takes a change back. Only a path that still holds the transaction's own bytes is restored.

use std::collections::BTreeSet;

use saf_guard::controls::Mode;
use saf_report::Problem;
use saf_rules::code::Code;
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
        journal.note_displaced();
        self.advance(journal, Stage::RollingBack)?;
        let undone = journal.entries.iter().rev().try_for_each(|entry| self.restore(entry));
        let Err(failure) = undone.and_then(|()| self.settle(journal, Stage::RolledBack)) else { return Ok(()) };

        // A path that someone else has changed meanwhile is theirs, and no part of a half-done rollback.
        let saved = journal.entries.iter().filter(|entry| !entry.is_unsaved);
        let redone = Error::gather(saved.map(|entry| self.swap(&entry.path, &entry.before, &entry.after)));
        match redone.and_then(|_| self.settle(journal, Stage::Confirmed)) {
            Ok(()) => Err(failure),
            Err(more) => Err(self.give_up(journal, Code::RollbackRecoveryFailed, more.after(failure))),
        }
    }

    /// Restores the first `reached` entries of a transaction that has failed, and returns the error to report.
    pub(crate) fn take_back(&self, journal: &mut Journal, reached: usize, failure: Error) -> Error {
        if journal.watched.is_some() {
            // What its validators changed is not known yet, and a recovery finds that out.
            return self.give_up(journal, Code::CommitRecoveryFailed, failure);
        }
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
        let must_go = found.is_directory() && entry.after.is_directory() && !entry.before.is_directory();
        if must_go && !self.tree.list(&entry.path)?.is_empty() {
            // A new directory that someone else has put a file into is theirs now.
            let why = "a directory with other files is in its place; move that away, or keep it";
            return if entry.before == State::Absent {
                Ok(())
            } else {
                Err(Error::at(Code::RollbackConflict, &entry.path, why))
            };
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
        journal.not_restored.clear();
        if stage == Stage::RolledBack {
            let is_left = |entry: &&Entry| !self.tree.observe(&entry.path).is_ok_and(|found| entry.before.is(&found));
            let left = BTreeSet::from_iter(journal.entries.iter().filter(is_left).map(|entry| entry.path.clone()));
            journal.displaced.retain(|path| !left.contains(path));
            journal.not_restored.extend(left);
        } else {
            journal.displaced.clear();
        }
        self.advance(journal, stage)
    }

    pub(crate) fn give_up(&self, journal: &mut Journal, code: Code, cause: Error) -> Error {
        let _ = self.advance(journal, Stage::RecoveryRequired);
        let keeping = |is_kept: &dyn Fn(&Problem) -> bool| {
            let paths =
                cause.problems.iter().filter(|problem| is_kept(problem)).filter_map(|problem| problem.path.as_ref());
            let keep = BTreeSet::from_iter(paths.map(|path| format!(" --keep={}", shell(path))));
            self.command_line(&format!("recovery rollback {}{}", journal.id, String::from_iter(keep)))
        };
        let is_conflict = |problem: &Problem| problem.code == Code::RollbackConflict;
        // An error of the system may pass. If it does not, keeping the path is the way out.
        let is_stuck = |problem: &Problem| {
            problem.code == Code::IoError && journal.paths().any(|path| problem.path.as_deref() == Some(path))
        };
        let mut problem =
            Problem::new(code, format!("{} could not be taken back whole", journal.id)).fix(keeping(&is_conflict));
        if cause.problems.iter().any(is_stuck) {
            problem = problem.fix(keeping(&|problem| is_conflict(problem) || is_stuck(problem)));
        }
        Error::from(problem).after(cause)
    }
}
