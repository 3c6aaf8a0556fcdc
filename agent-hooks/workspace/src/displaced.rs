//! Brings back the bytes that a command's rollback took away.

use saf_rules::code::Code;
use saf_rules::quote::shell;

use crate::journal::Journal;
use crate::risk::Operation;
use crate::rollback::conflict;
use crate::state::{Entry, State};
use crate::{Error, Result, Transaction, Workspace};

impl Workspace {
    /// Writes them to their own path, or `to` a new one, as a transaction of its own.
    /// They may be a person's, saved while the command ran, so a task's scopes do not keep them from their own path.
    pub fn restore_displaced(&self, id: &str, target: &str, to: Option<&str>) -> Result<Transaction> {
        if let Some(other) = self.owner_of(id)? {
            return other.restore_displaced(id, target, to);
        }
        let (displacing, named) = (self.find(id)?, self.named(&[target.to_owned()])?);
        let is_wanted = |entry: &&Entry| {
            named.contains(&self.settings.comparable(&entry.path)) && displacing.displaced.contains(&entry.path)
        };
        let displaced = displacing.entries.iter().find(is_wanted);
        let displaced =
            displaced.ok_or_else(|| Error::at(Code::NotFound, target, format!("{id} has not displaced it")))?;
        let _lease = self.begin()?;
        self.verify_checkpoint(&displacing, [displaced])?;
        let entry = match to {
            Some(to) => self.restoring_elsewhere(displaced, to)?,
            None => self.restoring_in_place(id, displaced)?,
        };
        let mut journal = Journal { is_restore: true, ..self.new_journal(vec![entry]) };
        if to.is_some() {
            self.check_denials(&journal)?;
        }
        let outcome = self.carry_out(&mut journal);
        self.conclude("restore", &journal, outcome)
    }

    fn restoring_in_place(&self, id: &str, Entry { path, before, after, .. }: &Entry) -> Result<Entry> {
        self.tree.check_boundary(path, true)?;
        let found = self.tree.observe(path)?;
        let is_free = !found.is_directory() && [&State::Absent, before, after].contains(&&found);
        let entry = self.assessed(Entry::new(path.clone(), found, after.clone()), Operation::Write);
        let Some(refusal) = self.immutability(&entry).or_else(|| (!is_free).then(|| conflict(&entry))) else {
            return Ok(entry);
        };
        let copy = format!("./{}.displaced", path.rsplit('/').next().unwrap_or(path));
        Err(refusal.fix(self.command_line(&format!("restore {id} --to {} -- {}", shell(copy), shell(path)))).into())
    }

    fn restoring_elsewhere(&self, displaced: &Entry, to: &str) -> Result<Entry> {
        // Under another name, a credential file could be read.
        if let Err(error) = self.rules.check(self.tree.root(), &displaced.path)
            && error.code() == Code::PathSecretLike
        {
            return Err(error);
        }
        let to = self.resolve(to, false)?;
        match self.tree.observe(&to)? {
            State::Absent => {
                Ok(self.assessed(Entry::new(to, State::Absent, displaced.after.clone()), Operation::Write))
            }
            _ => Err(Error::at(Code::PreconditionFailed, &to, "it exists")),
        }
    }
}
