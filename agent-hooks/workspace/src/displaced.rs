//! Brings back a file that was overwritten or removed when a command's changes were rolled back.

use saf_engine::CommandResult;
use saf_rules::code::Code;
use saf_rules::quote::shell;
use saf_snapshot::PathState;
use saf_snapshot::error::{refusal, rollback_conflict};

use crate::assessment::Operation;
use crate::boundary::{is_secret_like, relative_to, secret_like_refusal};
use crate::entry::Entry;
use crate::error::WorkspaceResult;
use crate::journal::Journal;
use crate::recovery::open_if_other_root;
use crate::root::Root;
use crate::view::Transaction;
use crate::writer::Writer;
use crate::{admission, audit, checkpoint};

/// Writes a file that the rollback of `id` displaced to its own path, or `to` a new one, in a new transaction.
pub fn restore(root: &Root, id: &str, target: &str, to: Option<&str>) -> WorkspaceResult<Transaction> {
    let other = open_if_other_root(root, id)?;
    let root = other.as_ref().unwrap_or(root);
    let rolled_back = root.journals().find(id)?;
    let named = root.comparable_paths(&[target.to_owned()])?;
    let is_wanted = |entry: &&Entry| {
        named.contains(&root.settings().comparable(&entry.path)) && rolled_back.displaced.contains(&entry.path)
    };
    let Some(displaced) = rolled_back.entries.iter().find(is_wanted) else {
        return Err(refusal(Code::NotFound, target, format!("{id} has not displaced it")).into());
    };
    let writer = Writer::lock(root)?;
    checkpoint::verify(root.store(), &rolled_back, std::slice::from_ref(displaced))?;
    let entry = match to {
        Some(to) => entry_at_new_path(root, displaced, to)?,
        None => entry_in_place(root, id, displaced)?,
    };
    let mut journal = Journal { is_restore: true, ..root.journals().new_journal(vec![entry]) };
    // The guard is not asked about the file's own path. A person may have saved the file while the command ran, and
    // must get it back even if it is outside the task's scopes.
    if to.is_some() {
        admission::check_denials(root, &journal)?;
    }
    let outcome = writer.commit(&mut journal);
    audit::conclude(root, "restore", &journal, outcome)
}

fn entry_in_place(root: &Root, id: &str, Entry { path, before, after, .. }: &Entry) -> CommandResult<Entry> {
    root.tree().check_boundary(path, true)?;
    let found = root.tree().observe(path)?;
    let may_overwrite = !found.is_directory() && [&PathState::Absent, before, after].contains(&&found);
    let entry = root.risk().assessed(Entry::new(path.clone(), found, after.clone()), Operation::Write);
    let problem = match root.risk().check_not_immutable(&entry) {
        Some(problem) => problem,
        None if may_overwrite => return Ok(entry),
        None => rollback_conflict(path),
    };
    let copy = format!("./{}.displaced", path.rsplit('/').next().unwrap_or(path));
    Err(problem.fix(root.command_line(&format!("restore {id} --to {} -- {}", shell(copy), shell(path)))).into())
}

fn entry_at_new_path(root: &Root, displaced: &Entry, to: &str) -> CommandResult<Entry> {
    // A credential file must keep its name, because under another one it could be read.
    if is_secret_like(&relative_to(root.path(), &displaced.path).unwrap_or_else(|_| displaced.path.clone())) {
        return Err(secret_like_refusal(&displaced.path));
    }
    let to = root.resolve(to, false)?;
    if root.tree().observe(&to)? != PathState::Absent {
        return Err(refusal(Code::PreconditionFailed, &to, "it exists"));
    }
    Ok(root.risk().assessed(Entry::new(to, PathState::Absent, displaced.after.clone()), Operation::Write))
}
