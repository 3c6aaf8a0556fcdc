//! Finishes a transaction whose process died. What to do comes from the journal and the hashes alone.

use std::path::Path;

use saf_guard::controls::Mode;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::quote::shell;
use serde::Serialize;

use crate::journal::Journal;
use crate::rollback::conflict;
use crate::state::Entry;
use crate::tree::Tree;
use crate::{Error, Result, Stage, Transaction, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    SafeToResumeApply,
    ValidationRequired,
    RollbackRequired,
    ManualConflict,
    AlreadyConfirmed,
    AlreadyRolledBack,
}

/// Where each path stands.
struct Survey<'j> {
    all_as_before: bool,
    all_as_intended: bool,
    /// Those that are as intended, and were not so before.
    written: Vec<&'j Entry>,
    /// Those that are neither.
    foreign: Vec<&'j Entry>,
}

impl Workspace {
    /// The transaction that was interrupted, if one was. One whose process still holds the lease was not.
    pub(crate) fn interrupted(&self) -> Result<Option<Journal>> {
        let is_held = self.store.lease_is_held();
        Ok(self
            .store
            .under_way()?
            .filter(|journal| journal.stage == Stage::RecoveryRequired || !(is_held || self.store.lease_is_held())))
    }

    pub fn unresolved(&self) -> Result<Vec<(String, Class)>> {
        self.interrupted()?.iter().map(|journal| Ok((journal.id.clone(), self.classify(journal)?))).collect()
    }

    pub fn recovery_class(&self, id: &str) -> Result<Class> {
        self.classify(&self.find_begun(id)?)
    }

    /// Goes on with an interrupted transaction, if that is safe.
    pub fn resume(&self, id: &str) -> Result<Transaction> {
        if let Some(other) = self.owner_of(id)? {
            return other.resume(id);
        }
        self.recover("resume", id, |journal| match self.classify(journal)? {
            Class::AlreadyConfirmed | Class::AlreadyRolledBack => Ok(()),
            Class::SafeToResumeApply => {
                self.recheck(journal)?;
                self.check_denials(journal)?;
                self.write_and_finish(journal)
            }
            Class::ValidationRequired => self.finish(journal),
            Class::RollbackRequired => {
                let problem =
                    Problem::new(Code::RecoveryRequired, format!("{id} is half done, and can only be rolled back"));
                Err(problem.fix(self.command_line(&format!("recovery rollback {id}"))).into())
            }
            Class::ManualConflict => {
                self.refuse_conflicts(journal, &self.survey(journal)?.foreign)?;
                Err(Error::new(Code::RollbackConflict, "the checkpoint is missing, linked or altered"))
            }
        })
    }

    /// Restores an unfinished transaction, but for the paths to `keep` as they are.
    pub fn recovery_rollback(&self, id: &str, keep: &[String]) -> Result<Transaction> {
        if let Some(other) = self.owner_of(id)? {
            return other.recovery_rollback(id, keep);
        }
        let keep = self.named(keep)?;
        self.recover("recovery_rollback", id, |journal| {
            match journal.stage {
                Stage::RolledBack => return Ok(()),
                Stage::Confirmed => {
                    let problem = Problem::new(Code::OperationNotPending, format!("{id} has finished"));
                    return Err(problem.fix(self.command_line(&format!("rollback {id} --confirm {id}"))).into());
                }
                _ if journal.ignored.is_some() => self.record_changes(journal, true)?,
                _ => {}
            }
            let Survey { mut written, mut foreign, .. } = self.survey(journal)?;
            for entries in [&mut written, &mut foreign] {
                entries.retain(|entry| !keep.contains(&self.settings.comparable(&entry.path)));
            }
            self.refuse_conflicts(journal, &foreign)?;
            if !written.is_empty() {
                self.verify_checkpoint(journal, written.iter().copied())?;
            }
            let written = Vec::from_iter(written.into_iter().cloned());
            journal.note_displaced();
            self.audit("recovery_rollback", journal, None)?;
            self.advance(journal, Stage::RollingBack)?;
            let restored = Error::gather(written.iter().rev().map(|entry| self.restore(entry)));
            let settled = restored.and_then(|_| self.settle(journal, Stage::RolledBack));
            settled.map_err(|cause| self.give_up(journal, Code::RollbackRecoveryFailed, cause))
        })
    }

    /// The workspace of the root under which `id` began, if that is another. A root that has gone is made again.
    pub(crate) fn owner_of(&self, id: &str) -> Result<Option<Self>> {
        self.require_mode(Mode::Execute)?;
        let journal = self.find_begun(id)?;
        if journal.root == self.prefix {
            return Ok(None);
        }
        if journal.stage.is_under_way() {
            Tree::open(self.top())?.make_parents(&journal.root)?;
        }
        self.open_root_of(&journal).map(Some)
    }

    fn top(&self) -> &Path {
        self.tree.root().ancestors().nth(self.prefix.matches('/').count()).unwrap_or(self.tree.root())
    }

    fn open_root_of(&self, journal: &Journal) -> Result<Self> {
        let other = Self::open(&self.top().join(&journal.root), self.options.clone())?;
        match other.prefix == journal.root && other.store.directory.exists() {
            true => Ok(other),
            false => Err(Error::at(Code::RootInvalid, &journal.root, "it is a link or a repository now; move it away")),
        }
    }

    fn recover(&self, action: &str, id: &str, act: impl FnOnce(&mut Journal) -> Result<()>) -> Result<Transaction> {
        self.require_mode(Mode::Execute)?;
        self.find_begun(id)?;
        let _lease = self.take_lease()?;
        let mut journal = self.find_begun(id)?;
        let outcome = self
            .tree
            .discard_drafts(journal.paths())
            .and_then(|()| self.record_side_effects(&mut journal, true))
            .and_then(|()| act(&mut journal));
        self.conclude(action, &journal, outcome)
    }

    fn find_begun(&self, id: &str) -> Result<Journal> {
        match self.find_under_any_root(id)? {
            Journal { stage: Stage::Proposed, .. } => {
                Err(Error::new(Code::OperationNotCommitted, format!("{id} is only proposed")))
            }
            journal => Ok(journal),
        }
    }

    fn classify(&self, journal: &Journal) -> Result<Class> {
        match journal.stage {
            Stage::Confirmed => return Ok(Class::AlreadyConfirmed),
            Stage::RolledBack => return Ok(Class::AlreadyRolledBack),
            // Nobody knows what a command that was cut short meant to do.
            _ if journal.ignored.is_some() => return Ok(Class::RollbackRequired),
            _ if journal.root != self.prefix => {
                return self.open_root_of(journal).map_or(Ok(Class::ManualConflict), |other| other.classify(journal));
            }
            _ => {}
        }
        let survey = self.survey(journal)?;
        Ok(if !survey.foreign.is_empty() || self.verify_checkpoint(journal, &journal.entries).is_err() {
            Class::ManualConflict
        } else if matches!(journal.stage, Stage::RollingBack | Stage::RecoveryRequired) {
            Class::RollbackRequired
        } else if survey.all_as_intended && (journal.command.is_none() || journal.stage != Stage::Checkpointed) {
            Class::ValidationRequired
        } else if survey.all_as_before && journal.command.is_none() {
            Class::SafeToResumeApply
        } else {
            Class::RollbackRequired
        })
    }

    fn survey<'j>(&self, journal: &'j Journal) -> Result<Survey<'j>> {
        let mut survey =
            Survey { all_as_before: true, all_as_intended: true, written: Vec::new(), foreign: Vec::new() };
        for entry in journal.entries.iter().filter(|entry| !entry.is_unsaved) {
            let found = self.tree.observe(&entry.path)?;
            let (as_before, as_intended) = (entry.before.is(&found), entry.after.is(&found));
            survey.all_as_before &= as_before;
            survey.all_as_intended &= as_intended;
            if !as_before {
                if as_intended { &mut survey.written } else { &mut survey.foreign }.push(entry);
            }
        }
        Ok(survey)
    }

    fn refuse_conflicts(&self, journal: &Journal, foreign: &[&Entry]) -> Result<()> {
        let keep = String::from_iter(foreign.iter().map(|entry| format!(" --keep={}", shell(&entry.path))));
        let fix = || self.command_line(&format!("recovery rollback {}{keep}", journal.id));
        Error::unless_empty(
            foreign
                .iter()
                .enumerate()
                .map(|(index, entry)| if index == 0 { conflict(entry).fix(fix()) } else { conflict(entry) })
                .collect(),
        )
    }
}
