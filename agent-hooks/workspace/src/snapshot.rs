//! Every file that Git does not ignore, before a command and after it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::journal::{CHECKPOINTS, Journal};
use crate::risk::Operation;
use crate::state::{self, Entry, State};
use crate::{Level, Result, Stage, Workspace};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub entries: Vec<Entry>,
    /// What Git ignores, and the nested repositories.
    pub ignored: Vec<String>,
}

struct Scan {
    states: BTreeMap<String, State>,
    repositories: Vec<String>,
    /// A name that is not UTF-8 cannot be recorded.
    is_whole: bool,
}

impl Workspace {
    /// What Git ignores under the root, without a last `/`.
    pub(crate) fn ignored(&self) -> Result<Vec<String>> {
        let Some(cx) = &self.cx else { return Ok(Vec::new()) };
        let paths = cx
            .repo()
            .work_tree()
            .ignored_paths()
            .map_err(saf_engine::CommandError::from)?
            .into_iter()
            .filter_map(|path| String::from_utf8(path).ok());
        Ok(paths.filter_map(|path| Some(path.strip_prefix(&self.prefix)?.trim_end_matches('/').to_owned())).collect())
    }

    /// Also returns whether all of it can be checkpointed.
    pub(crate) fn snapshot(&self) -> Result<(Snapshot, bool)> {
        let ignored = self.ignored()?;
        let Scan { states, repositories, is_whole } = self.scan(&ignored)?;
        let entries = Vec::from_iter(states.into_iter().map(|(path, state)| Entry {
            is_unsaved: state.bytes() > self.settings.max_checkpoint_bytes,
            ..Entry::new(path, state.clone(), state)
        }));
        let is_whole = is_whole && !entries.iter().any(|entry| entry.is_unsaved);
        Ok((Snapshot { entries, ignored: [ignored, repositories].concat() }, is_whole))
    }

    fn scan(&self, ignored: &[String]) -> Result<Scan> {
        let mut repositories = Vec::new();
        let ignored: HashSet<_> = ignored.iter().map(String::as_str).collect();
        let (mut states, mut is_whole, mut pending) = (BTreeMap::new(), true, vec![String::new()]);
        while let Some(directory) = pending.pop() {
            let names = self.tree.list(&directory)?;
            // Another repository has ignore rules of its own.
            if !directory.is_empty() && names.iter().any(|(name, _)| name.as_deref() == Some(".git")) {
                repositories.push(directory);
                continue;
            }
            for (name, is_directory) in names {
                is_whole &= name.is_some();
                let path = name.map(|name| if directory.is_empty() { name } else { format!("{directory}/{name}") });
                if let Some(path) = path
                    .filter(|path| !ignored.contains(path.as_str()) && !self.rules.is_reserved(self.tree.root(), path))
                {
                    pending.extend(is_directory.then(|| path.clone()));
                    states.insert(path.clone(), self.tree.observe(&path)?);
                }
            }
        }
        states.retain(|_, state| !matches!(state, State::Special | State::Absent));
        Ok(Scan { states, repositories, is_whole })
    }

    /// Replaces the journal's list of all files by what has changed since, and stores the new bytes.
    pub(crate) fn record_changes(&self, journal: &mut Journal, was_interrupted: bool) -> Result<()> {
        let ignored = journal.ignored.as_deref().unwrap_or_default();
        let entries = self.changes_since(&journal.entries, ignored, journal, was_interrupted)?;
        let mut recorded = Journal { entries, ignored: None, ..journal.clone() };
        recorded.note_unsaved();
        self.make_checkpoint(&mut recorded, journal.id.clone(), |entry| &entry.after)?;
        self.advance(&mut recorded, Stage::Checkpointed)?;
        *journal = recorded;
        Ok(())
    }

    pub(crate) fn changes_since(
        &self,
        all: &[Entry],
        ignored: &[String],
        journal: &Journal,
        was_interrupted: bool,
    ) -> Result<Vec<Entry>> {
        // A file is not new because the command has stopped Git from ignoring it.
        let ignored_now = self.ignored()?;
        let Scan { states: mut now, repositories, .. } = self.scan(&[ignored, &ignored_now].concat())?;
        let mut entries = Vec::new();
        for entry in all {
            let after = now.remove(&entry.path).map_or_else(|| self.tree.observe(&entry.path), Ok)?;
            entries.extend((after != entry.before).then(|| Entry { after, ..entry.clone() }));
        }
        entries.extend(now.into_iter().map(|(path, after)| Entry::new(path, State::Absent, after)));
        for entry in &mut entries {
            let is_only_directory =
                [&entry.before, &entry.after].iter().all(|state| state.is_directory() || **state == State::Absent);
            if !is_only_directory {
                *entry = self.assessed(
                    entry.clone(),
                    if entry.after == State::Absent { Operation::Delete } else { Operation::Write },
                );
            }
        }
        self.spare_only_copies(&mut entries, journal);
        for entry in entries.iter_mut().filter(|entry| was_interrupted && self.is_later_edit(&entry.path)) {
            entry.is_unsaved = true;
        }
        // What the command's own ignore rules hide is in plain sight once they are rolled back.
        let mut hidden = BTreeSet::new();
        if entries.iter().any(|entry| entry.path.rsplit('/').next() == Some(".gitignore")) {
            hidden.extend(ignored_now);
            all.iter().for_each(|known| _ = hidden.remove(&known.path));
            let old = HashSet::<_>::from_iter(ignored.iter().map(Path::new));
            hidden.retain(|path| !Path::new(path).ancestors().any(|above| old.contains(above)));
        }
        for path in repositories.into_iter().map(|directory| directory + "/.git").chain(hidden) {
            let after = self.tree.observe(&path)?;
            entries.push(Entry { is_unsaved: true, ..Entry::new(path, State::Absent, after) });
        }
        state::sort(&mut entries);
        Ok(entries)
    }

    /// A file that was moved from where the checkpoint does not reach must outlive a rollback.
    fn spare_only_copies(&self, entries: &mut [Entry], journal: &Journal) {
        let hashes = |side: fn(&Entry) -> Option<&str>| {
            HashSet::<_>::from_iter(entries.iter().filter_map(side).map(str::to_owned))
        };
        let known = hashes(|entry| entry.before.sha256());
        let stored = hashes(|entry| entry.after.sha256().filter(|_| !entry.is_unsaved));
        // The file system's clock, which is coarser than the process's.
        let manifest = journal.checkpoint.as_ref().and_then(|(id, _)| self.store.file(CHECKPOINTS, id).metadata().ok());
        let started = manifest.and_then(|found| found.modified().ok()).unwrap_or(SystemTime::UNIX_EPOCH);
        for entry in entries {
            let is_denied = entry.change.as_ref().is_some_and(|(_, risk)| risk.level == Level::Deny);
            if entry.before.sha256().is_some_and(|sha256| stored.contains(sha256)) {
                // However large it is, it can be brought back from its new name's blob.
                entry.is_unsaved = false;
            } else if entry.before == State::Absent
                && !is_denied
                && entry.after.sha256().is_some_and(|it| !known.contains(it))
            {
                let times = self.tree.times(&entry.path);
                entry.is_unsaved = matches!(times, Some((Some(made), written)) if made.max(written) < started);
            }
        }
    }

    /// Whether the file was written after the interrupted command had ended.
    pub(crate) fn is_later_edit(&self, path: &str) -> bool {
        let times = self.tree.times(path).zip(self.store.end_of_command());
        times.is_some_and(|((_, written), end)| end < written && written <= SystemTime::now())
    }
}
