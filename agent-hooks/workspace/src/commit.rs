//! Applies a transaction: lease, checks, checkpoint, intent, writes, validation, and then confirm or take back.

use std::collections::{BTreeSet, HashSet};

use saf_guard::controls::Mode;
use saf_report::Problem;
use saf_rules::code::Code;

use crate::journal::Journal;
use crate::state::{self, Entry, State};
use crate::{Batch, Confirm, Error, Result, Stage, Transaction, Workspace};

impl Workspace {
    pub fn commit(&self, id: &str, confirm: &Confirm) -> Result<Transaction> {
        self.require_mode(Mode::Execute)?;
        let not_pending =
            || Error::new(Code::OperationNotPending, format!("`{id}` is not a proposal that waits to be committed"));
        self.journal(id)?.ok_or_else(not_pending)?;
        let _lease = self.begin()?;
        let mut journal = self.journal(id)?.ok_or_else(not_pending)?;
        let outcome = match self.stage_of(&journal) {
            Stage::Proposed => self.recheck(&mut journal).and_then(|()| self.authorize(&journal, confirm)),
            Stage::Expired => Err(Error::new(
                Code::OperationExpired,
                "the proposal is older than `operation_ttl_ms`; propose it again",
            )),
            _ => Err(not_pending()),
        };
        journal.ceiling = Some(confirm.up_to);
        let outcome = outcome.and_then(|()| self.carry_out(&mut journal));
        self.conclude("commit", &journal, outcome)
    }

    /// Proposes and commits. If only an approval is lacking, the proposal stays for `commit`.
    pub fn apply(&self, batch: &Batch, confirm: &Confirm) -> Result<Transaction> {
        self.require_mode(Mode::Execute)?;
        let edits = self.resolve_batch(batch)?;
        let _lease = self.begin()?;
        let draft = self.draft(batch, &edits)?;
        let authorized = self.authorize(&draft.journal, confirm);
        let can_be_approved =
            |error: &Error| matches!(error.code(), Code::ApprovalRequired | Code::RollbackInsufficient);
        if let Some(denied) = authorized.as_ref().err().filter(|error| !can_be_approved(error)) {
            let _ = self.audit("apply", &draft.journal, Some(denied));
            return Err(denied.clone());
        }
        self.store_draft(&draft)?;
        let mut journal = Journal { ceiling: Some(confirm.up_to), ..draft.journal };
        let outcome = authorized.and_then(|()| self.carry_out(&mut journal));
        self.conclude("apply", &journal, outcome)
    }

    /// Takes the lease, unless an interrupted transaction comes first.
    pub(crate) fn begin(&self) -> Result<std::fs::File> {
        let lease = self.take_lease()?;
        let Some(Journal { id, root, .. }) = self.store.under_way()? else { return Ok(lease) };
        let place = if root == self.prefix { String::new() } else { format!(", under the root `./{root}`,") };
        let problem = Problem::new(Code::RecoveryRequired, format!("{id}{place} was interrupted"));
        Err(problem
            .fix(self.command_line(&format!("recovery resume {id}")))
            .fix(self.command_line(&format!("recovery rollback {id}")))
            .into())
    }

    /// Checks the boundary and the hashes again, and takes each risk from the policy of today.
    pub(crate) fn recheck(&self, journal: &mut Journal) -> Result<()> {
        self.check_boundaries(journal)?;
        Error::gather(journal.changed().map(|entry| match entry.before.is(&self.tree.observe(&entry.path)?) {
            true => Ok(()),
            false => Err(changed_since(entry)),
        }))?;
        self.check_directories(&journal.entries)?;
        for entry in &mut journal.entries {
            if let Some((operation, _)) = entry.change {
                *entry = self.assessed(entry.clone(), operation);
            }
        }
        Ok(())
    }

    pub(crate) fn check_boundaries(&self, journal: &Journal) -> Result<()> {
        let is_directory = |entry: &Entry| entry.before.is_directory() || entry.after.is_directory();
        let named = journal.changed().filter(|entry| !entry.is_side_effect);
        Error::gather(named.map(|entry| self.resolve(&entry.path, is_directory(entry)))).map(drop)
    }

    pub(crate) fn carry_out(&self, journal: &mut Journal) -> Result<()> {
        let limit = self.settings.max_checkpoint_bytes;
        if let Some(entry) = journal.entries.iter().find(|entry| entry.before.bytes() > limit) {
            return Err(Error::at(
                Code::SnapshotFailed,
                &entry.path,
                format!("it is larger than `max_checkpoint_bytes`, {limit}"),
            ));
        }
        self.add_missing_parents(journal)?;
        self.make_checkpoint(journal, journal.id.clone(), |entry| &entry.before)?;
        self.store.mark_latest(&journal.id)?;
        self.advance(journal, Stage::Checkpointed)?;
        self.write_and_finish(journal)
    }

    fn add_missing_parents(&self, journal: &mut Journal) -> Result<()> {
        let named: HashSet<_> = journal.paths().map(|path| self.settings.comparable(path)).collect();
        let written = journal.entries.iter().filter(|entry| entry.before == State::Absent).map(|entry| &entry.path);
        let parents = BTreeSet::from_iter(
            written.flat_map(|path| path.match_indices('/').map(|(end, _)| path[..end].to_owned())),
        );
        for parent in parents.into_iter().filter(|parent| !named.contains(&self.settings.comparable(parent))) {
            if self.tree.observe(&parent)? == State::Absent {
                journal.entries.push(Entry::new(parent, State::Absent, State::Directory { mode: None }));
            }
        }
        state::sort(&mut journal.entries);
        Ok(())
    }

    pub(crate) fn write_and_finish(&self, journal: &mut Journal) -> Result<()> {
        if let Err((failure, reached)) = self.write_entries(&journal.entries) {
            return Err(self.take_back(journal, reached, failure));
        }
        let synced = self.tree.sync(journal.paths());
        synced.map_err(|error| self.take_back(journal, usize::MAX, error))?;
        self.finish(journal)
    }

    /// Validates what has been written, and confirms it or takes it back.
    pub(crate) fn finish(&self, journal: &mut Journal) -> Result<()> {
        let mut confirm = || {
            self.advance(journal, Stage::Applied)?;
            self.validate(journal)?;
            self.advance(journal, Stage::Validated)?;
            self.audit(if journal.command.is_some() { "run" } else { "commit" }, journal, None)?;
            self.advance(journal, Stage::Confirmed)
        };
        confirm().map_err(|error| self.take_back(journal, usize::MAX, error))
    }
}

pub(crate) fn changed_since(entry: &Entry) -> Error {
    Error::at(Code::ConflictChangedSincePropose, &entry.path, "it has changed since the proposal")
}
