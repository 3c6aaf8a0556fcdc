//! Every file that Git does not ignore, before a command and after it.

use std::collections::{BTreeMap, HashSet};

use crate::journal::Journal;
use crate::risk::Operation;
use crate::state::{self, Entry, State};
use crate::{Result, Stage, Workspace};

impl Workspace {
    /// What Git ignores under the root, without a last `/`.
    pub(crate) fn ignored(&self) -> Result<Vec<String>> {
        let Some(cx) = &self.cx else { return Ok(Vec::new()) };
        let paths = cx
            .repo
            .ignored_paths()
            .map_err(saf_engine::Error::from)?
            .into_iter()
            .filter_map(|path| String::from_utf8(path).ok());
        Ok(paths.filter_map(|path| Some(path.strip_prefix(&self.prefix)?.trim_end_matches('/').to_owned())).collect())
    }

    /// What each path holds, and whether that is all: a name that is not UTF-8 cannot be recorded.
    pub(crate) fn scan(&self, ignored: &[String]) -> Result<(BTreeMap<String, State>, bool)> {
        let ignored: HashSet<_> = ignored.iter().map(String::as_str).collect();
        let (mut states, mut is_whole, mut pending) = (BTreeMap::new(), true, vec![String::new()]);
        while let Some(directory) = pending.pop() {
            let names = self.tree.list(&directory)?;
            // Another repository has ignore rules of its own.
            if !directory.is_empty() && names.iter().any(|(name, _)| name.as_deref() == Some(".git")) {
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
        Ok((states, is_whole))
    }

    /// Replaces the journal's list of all files by what has changed since, and stores the new bytes.
    pub(crate) fn record_changes(&self, journal: &mut Journal) -> Result<()> {
        // A file is not new because the command has stopped Git from ignoring it.
        let ignored = [journal.ignored.clone().unwrap_or_default(), self.ignored()?].concat();
        let (mut now, _) = self.scan(&ignored)?;
        let mut entries = Vec::new();
        for entry in &journal.entries {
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
        state::sort(&mut entries);

        let mut recorded = Journal { entries, ignored: None, ..journal.clone() };
        self.make_checkpoint(&mut recorded, journal.id.clone(), |entry| &entry.after)?;
        self.advance(&mut recorded, Stage::Checkpointed)?;
        *journal = recorded;
        Ok(())
    }
}
