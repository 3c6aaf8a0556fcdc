//! Turns a batch into a transaction, without touching the tree.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};

use saf_guard::controls::Mode;
use saf_rules::code::Code;
use serde::Serialize;

use crate::error::io_error;
use crate::journal::Journal;
use crate::risk::Operation;
use crate::state::{self, Entry, State, copy_hashing};
use crate::tree::storable;
use crate::{Batch, Content, Edit, Error, Result, Transaction, Workspace};

#[derive(Clone, Debug, Serialize)]
pub struct Proposal {
    #[serde(flatten)]
    pub transaction: Transaction,
    pub expires_at_ms: u64,
    pub diff: String,
}

/// A transaction that is not stored yet, and where the new bytes of each path are.
pub(crate) struct Draft<'b> {
    pub journal: Journal,
    sources: HashMap<String, Source<'b>>,
}

enum Source<'b> {
    Given(&'b Content),
    MovedFrom(String),
}

/// An edit whose paths have passed the boundary.
pub(crate) struct Resolved<'b> {
    path: String,
    to: Option<String>,
    edit: &'b Edit,
    expected_sha256: Option<&'b str>,
}

impl Workspace {
    pub fn propose_write(&self, path: &str, bytes: impl Into<Vec<u8>>) -> Result<Proposal> {
        self.propose(&Batch::of(path, Edit::WriteFile(Content::Bytes(bytes.into()))))
    }

    /// Stores the batch and the present hashes, for `commit`.
    pub fn propose(&self, batch: &Batch) -> Result<Proposal> {
        let (draft, proposal) = self.prepare(batch)?;
        self.store_draft(&draft)?;
        self.audit("propose", &draft.journal, None).map(|()| proposal)
    }

    /// The same, with nothing stored.
    pub fn preview(&self, batch: &Batch) -> Result<Proposal> {
        Ok(self.prepare(batch)?.1)
    }

    fn prepare<'b>(&self, batch: &'b Batch) -> Result<(Draft<'b>, Proposal)> {
        self.require_mode(Mode::Plan)?;
        let draft = self.draft(batch, &self.resolve_batch(batch)?)?;
        self.check_denials(&draft.journal)?;
        let mut diff = String::new();
        for entry in &draft.journal.entries {
            let show = || {
                let before: Box<dyn Read> = match entry.before.sha256() {
                    Some(_) => Box::new(self.tree.reader(&entry.path)?),
                    None => Box::new(io::empty()),
                };
                let after = draft.sources.get(&entry.path).map(|source| source.open(&self.tree)).transpose()?;
                crate::diff::of(entry, before, after.unwrap_or_else(|| Box::new(io::empty())))
            };
            diff += &show().map_err(io_error(&entry.path))?;
        }
        // It has not expired while it was being made, however short its life.
        let transaction = Transaction { stage: draft.journal.stage, ..self.view(&draft.journal) };
        let expires_at_ms = draft.journal.expires_at_ms;
        Ok((draft, Proposal { transaction, expires_at_ms, diff }))
    }

    pub(crate) fn resolve_batch<'b>(&self, batch: &'b Batch) -> Result<Vec<Resolved<'b>>> {
        if batch.edits.is_empty() || !batch.validate.iter().all(crate::Validator::is_sound) {
            return Err(Error::new(
                Code::BatchInvalid,
                "a batch needs an edit, and each validation `argv` and a timeout from 1 up",
            ));
        }
        let resolved = Error::gather(batch.edits.iter().map(|(path, edit, expected)| {
            let path = self.resolve(path, matches!(edit, Edit::CreateDirectory | Edit::DeleteDirectory))?;
            let to = if let Edit::MoveFile { to } = edit { Some(self.resolve(to, false)?) } else { None };
            Ok(Resolved { path, to, edit, expected_sha256: expected.as_deref() })
        }))?;
        let mut used = HashSet::new();
        let paths = resolved.iter().flat_map(|edit| [&edit.path].into_iter().chain(&edit.to));
        let twice = paths.filter(|path| !used.insert(self.settings.comparable(path)));
        Error::gather::<()>(
            twice.map(|path| Err(Error::at(Code::BatchInvalid, path, "the batch uses this path twice"))),
        )?;
        Ok(resolved)
    }

    pub(crate) fn draft<'b>(&self, batch: &Batch, edits: &[Resolved<'b>]) -> Result<Draft<'b>> {
        let mut sources = HashMap::new();
        let mut entries = Error::gather(edits.iter().map(|edit| self.entries_of(edit, &mut sources)))?.concat();
        state::sort(&mut entries);
        self.check_directories(&entries)?;
        let journal = Journal { validate: batch.validate.clone(), ..self.new_journal(entries) };
        Ok(Draft { journal, sources })
    }

    fn entries_of<'b>(&self, resolved: &Resolved<'b>, sources: &mut HashMap<String, Source<'b>>) -> Result<Vec<Entry>> {
        let Resolved { path, to, edit, expected_sha256 } = resolved;
        let unmet = |path: &str, why: &str| Err(Error::at(Code::PreconditionFailed, path, why));
        let before = self.tree.observe(path)?;
        if expected_sha256
            .is_some_and(|expected| before.sha256().is_none_or(|real| !real.eq_ignore_ascii_case(expected)))
        {
            return unmet(path, "it does not have the expected SHA-256");
        }
        let entry =
            |path: &String, before, after, operation| self.assessed(Entry::new(path.clone(), before, after), operation);
        let (after, operation) = match (edit, &before) {
            (Edit::CreateFile(_) | Edit::CreateDirectory, State::File { .. } | State::Directory { .. }) => {
                return unmet(path, "it exists");
            }
            (Edit::CreateFile(content) | Edit::WriteFile(content), _)
            | (Edit::ReplaceFile(content), State::File { .. }) => {
                let hashed = content.reader().and_then(|reader| copy_hashing(reader, io::sink()));
                let (sha256, bytes) = hashed.map_err(io_error(format_args!("the new content of {path}")))?;
                let mode = if let State::File { mode, .. } = before {
                    mode
                } else {
                    storable(self.settings.mode().unwrap_or(0o600))
                };
                sources.insert(path.clone(), Source::Given(content));
                (State::File { sha256, bytes, mode }, Operation::Write)
            }
            (Edit::CreateDirectory, _) => (State::Directory { mode: None }, Operation::Write),
            (Edit::DeleteFile, State::File { .. }) | (Edit::DeleteDirectory, State::Directory { .. }) => {
                (State::Absent, Operation::Delete)
            }
            (Edit::MoveFile { .. }, State::File { .. }) => (State::Absent, Operation::Move),
            (Edit::DeleteDirectory, State::File { .. }) => return unmet(path, "it is not a directory"),
            _ => return unmet(path, "it does not exist"),
        };
        let mut entries = vec![entry(path, before.clone(), after, operation)];
        if let Some(to) = to {
            if self.tree.observe(to)? != State::Absent {
                return unmet(to, "it exists");
            }
            sources.insert(to.clone(), Source::MovedFrom(path.clone()));
            entries.push(entry(to, State::Absent, before, Operation::Move));
        }
        Ok(entries)
    }

    /// Nothing may be put below a file or into a directory that goes, and that directory must then be empty.
    pub(crate) fn check_directories(&self, entries: &[Entry]) -> Result<()> {
        let after: HashMap<_, _> =
            entries.iter().map(|entry| (self.settings.comparable(&entry.path), &entry.after)).collect();
        let after = |path: &str| after.get(&self.settings.comparable(path)).copied();
        let checked = entries.iter().map(|Entry { path, before, after: own, .. }| {
            let mut above = path.match_indices('/').filter_map(|(end, _)| Some((&path[..end], after(&path[..end])?)));
            match above.find(|(_, state)| *own != State::Absent && !state.is_directory()) {
                Some((parent, State::Absent)) => {
                    return Err(Error::at(Code::PreconditionFailed, parent, "it would not be empty"));
                }
                Some((parent, _)) => {
                    return Err(Error::at(Code::BatchInvalid, path, format!("the batch makes `{parent}` a file")));
                }
                None => {}
            }
            let goes = |name: Option<String>| {
                name.is_some_and(|name| after(&format!("{path}/{name}")) == Some(&State::Absent))
            };
            if before.is_directory() && !self.tree.list(path)?.into_iter().all(|(name, _)| goes(name)) {
                return Err(Error::at(Code::PreconditionFailed, path, "it would not be empty"));
            }
            Ok(())
        });
        Error::gather(checked).map(drop)
    }

    pub(crate) fn store_draft(&self, Draft { journal, sources }: &Draft) -> Result<()> {
        let _lock = self.store.lock_blobs(false)?;
        let new = journal
            .entries
            .iter()
            .filter_map(|entry| Some((entry.after.sha256()?, (&entry.path, sources.get(&entry.path)?))));
        let (new, tree) = (Vec::from_iter(new), &self.tree);
        match self.store.blobs.save(&new, |(_, source)| source.open(tree)) {
            Ok(None) => self.store.save(journal),
            Ok(Some((path, _))) => {
                Err(Error::at(Code::PreconditionFailed, path, "its new content changed while it was read"))
            }
            Err(error) => Err(Error::new(Code::SnapshotFailed, format!("the new content cannot be stored: {error}"))),
        }
    }
}

impl Source<'_> {
    fn open(&self, tree: &crate::tree::Tree) -> io::Result<Box<dyn Read + '_>> {
        match self {
            Self::Given(content) => content.reader(),
            Self::MovedFrom(path) => Ok(Box::new(tree.reader(path)?)),
        }
    }
}
