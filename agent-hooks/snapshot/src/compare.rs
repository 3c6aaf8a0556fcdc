//! Compares the files with a snapshot of them.

use std::collections::{BTreeSet, HashSet};

use bstr::ByteSlice;
use saf_engine::Result;

use crate::contents::Contents;
use crate::difference::{Committed, Difference, Differences, Unsaved};
use crate::error::io_error;
use crate::head::{Head, HeadEntry};
use crate::snapshot::{Content, Extent, Record, Snapshot};
use crate::stat::{Kind, nanoseconds};
use crate::state::PathState;
use crate::survey::{Source, Survey, is_plain};
use crate::tree::parents_of;
use crate::walk::Found;

/// The state of a file of which nothing is known.
const UNKNOWN: PathState = PathState::Unread { bytes: 0, mode: 0, identity: (0, 0) };

/// A path that may have changed.
struct Candidate {
    path: String,
    before: Record,
    found: Found,
    old_entry: Option<HeadEntry>,
    new_entry: Option<HeadEntry>,
}

pub(crate) struct Comparison<'c> {
    source: &'c Source<'c>,
    snapshot: &'c Snapshot,
    committed: Committed,
    old_head: Head<'c>,
    new_head: Head<'c>,
    now: Survey,
    contents: Contents<'c>,
}

impl<'c> Comparison<'c> {
    pub fn new(source: &'c Source<'c>, snapshot: &'c Snapshot, committed: Committed) -> Result<Self> {
        let contents = Contents::open(source.store, &source.tree, &source.checkout, source.limits, snapshot.extent)?;
        let (old_head, new_head) = (Head::at(source.repo, snapshot.head.as_deref()), Head::current(source.repo)?);
        let now = Survey::since(source, &new_head, snapshot)?;
        Ok(Self { source, snapshot, committed, old_head, new_head, now, contents })
    }

    pub fn run(mut self) -> Result<Differences> {
        let mut candidates = self.candidates()?;
        // If not all can be saved, edits go before new files, which are often a build's.
        candidates.sort_by_key(|it| (it.before.content.is_absent(), it.before.is_committed, it.found.bytes()));
        let is_same_directory = |it: &Candidate| {
            it.old_entry == it.new_entry && it.old_entry.is_some_and(|entry| entry.kind() == Kind::Directory)
        };
        let (directories, others): (Vec<_>, Vec<_>) = candidates.into_iter().partition(is_same_directory);
        let mut paths = Vec::new();
        for candidate in others {
            paths.extend(self.compare(candidate, self.committed)?);
        }
        // A directory that a sparse checkout left out is committed either way. It counts if it was made for a change.
        let parents = HashSet::<_>::from_iter(paths.iter().flat_map(|it| parents_of(&it.path)).map(str::to_owned));
        for candidate in directories {
            let committed = if parents.contains(&candidate.path) { Committed::Include } else { self.committed };
            paths.extend(self.compare(candidate, committed)?);
        }
        self.mark_moved_files(&mut paths);
        paths.extend(self.unrestorable()?);
        paths.sort_by(|a, b| a.path.cmp(&b.path));

        let is_new = |path: &&String| self.before(path).is_some_and(|before| before.content.is_absent());
        let new_ignored = self.now.outline.ignored.iter().filter(is_new).cloned().collect();
        let staged = self.now.staged.into_iter();
        let new_staged = staged.filter(|(path, blob)| self.snapshot.staged.get(path) != Some(blob)).collect();
        self.contents.close();
        Ok(Differences { paths, new_ignored, new_staged })
    }

    fn candidates(&self) -> Result<Vec<Candidate>> {
        let mut pending = BTreeSet::from_iter(self.snapshot.paths.keys().chain(self.now.found.keys()).cloned());
        if let (Extent::WorkTree, Some(repo), Some(new)) =
            (self.snapshot.extent, self.source.repo, self.new_head.tree())
        {
            let old = self.old_head.tree().unwrap_or(repo.objects().empty_tree());
            // If the old tree has been pruned, the files that the walk found to be written must do.
            for change in repo.diff_trees(old, new).unwrap_or_default() {
                let Ok(path) = change.path.as_bytes().to_str() else { continue };
                pending.extend(parents_of(path).chain([path]).map(str::to_owned));
            }
        }
        // A directory comes before its paths, so one that is added here has not had its turn.
        let mut candidates = Vec::new();
        while let Some(path) = pending.pop_first() {
            let is_wanted = path.starts_with(&self.source.prefix) && is_plain(&path);
            let Some(before) = self.before(&path).filter(|_| is_wanted) else { continue };
            let (old_entry, new_entry) = (self.old_head.entry(&path).unwrap_or(None), self.new_head.entry(&path)?);
            let Some(found) = self.found(&path, new_entry) else { continue };
            let is_directory = found.stat.is_some_and(|stat| stat.kind == Kind::Directory);
            if self.snapshot.extent == Extent::WorkTree && before.content.is_directory() != is_directory {
                pending.extend(self.old_head.children(&path).unwrap_or_default());
                pending.extend(self.new_head.children(&path)?);
            }
            candidates.push(Candidate { path, before, found, old_entry, new_entry });
        }
        Ok(candidates)
    }

    /// What the snapshot says of `path`. `None` if it did not look there.
    fn before(&self, path: &str) -> Option<Record> {
        let snapshot = self.snapshot;
        if let Some(record) = snapshot.paths.get(path) {
            return Some(record.clone());
        }
        let record = |state, is_committed| Some(Record { content: Content::State(state), is_committed });
        let entry = self.old_head.entry(path);
        let is_untracked = matches!(entry, Ok(None));
        let mut above = parents_of(path).filter_map(|parent| snapshot.paths.get(parent));
        if let Some(in_the_way) = above.find(|above| !above.content.is_directory()) {
            return record(PathState::Absent, is_untracked || in_the_way.is_committed);
        }
        match entry {
            _ if !snapshot.outline.covers(path) => None,
            Ok(Some(entry)) if snapshot.extent == Extent::WorkTree => match Content::usual(entry, snapshot.usual) {
                Some(content) => Some(Record { content, is_committed: true }),
                None => record(self.link_in_git(entry).unwrap_or(UNKNOWN), true),
            },
            Ok(_) => record(PathState::Absent, is_untracked),
            Err(_) => record(UNKNOWN, true),
        }
    }

    fn link_in_git(&self, entry: HeadEntry) -> Option<PathState> {
        let target = String::from_utf8(self.source.repo?.objects().blob(entry.id).ok()?).ok()?;
        Some(PathState::Link { target })
    }

    /// What is at `path` now. `None` if that cannot be seen.
    fn found(&self, path: &str, entry: Option<HeadEntry>) -> Option<Found> {
        if let Some(found) = self.now.found.get(path) {
            return Some(*found);
        }
        let stat = self.source.tree.stat(path).ok()?;
        let is_clean = match stat {
            // The walk would have found a tracked file that is not clean.
            Some(_) => self.snapshot.extent == Extent::WorkTree && entry.is_some() && self.now.outline.covers(path),
            // A sparse checkout leaves out whole directories.
            None => parents_of(path).filter_map(|it| self.now.found.get(it)).any(|it| it.stat.is_none() && it.is_clean),
        };
        Some(Found { stat, is_clean })
    }

    fn compare(&mut self, candidate: Candidate, committed: Committed) -> Result<Option<Difference>> {
        let Candidate { path, before, found, old_entry, new_entry } = candidate;
        let Record { content, is_committed: was_committed } = before;
        // Git does not see a mode or a line ending change, so that counts though both sides are committed.
        let is_by_git =
            old_entry != new_entry || content.is_absent() || found.stat.is_none() || content == Content::State(UNKNOWN);
        let skips_if_committed = committed == Committed::Skip && was_committed && is_by_git;
        let is_same_unread = found.stat.is_some_and(|stat| content.state() == Some(&stat.unread()));
        if is_same_unread || (skips_if_committed && found.is_clean) {
            return Ok(None);
        }
        let seen = self.contents.look(&path, &found, new_entry, content.is_absent());
        let is_same = content.state() == Some(&seen.state)
            || (old_entry == new_entry && seen.in_git().as_ref() == Some(&content));
        if is_same || (skips_if_committed && seen.is_committed) {
            return Ok(None);
        }
        let before = match (content, self.source.repo.zip(old_entry)) {
            (Content::State(state), _) => state,
            (Content::InGit { mode, form }, Some((repo, entry))) => self
                .contents
                .save_from_git(repo.objects(), entry, mode, form)
                .map_err(io_error(&path))?
                .unwrap_or(UNKNOWN),
            (Content::InGit { .. }, None) => UNKNOWN,
        };
        let holds_nothing = |state: &PathState| matches!(state, PathState::Absent | PathState::Special);
        if before == seen.state || (holds_nothing(&before) && holds_nothing(&seen.state)) {
            return Ok(None);
        }
        let after = self.contents.save(&path, &found, seen.state)?;
        let lost_unseen_files = before.is_directory() && !after.is_directory() && !self.snapshot.outline.covers(&path);
        let unsaved = if before.is_unread() || before == PathState::Special || lost_unseen_files {
            Some(Unsaved::Before)
        } else {
            after.is_unread().then_some(Unsaved::After)
        };
        Ok(Some(Difference { path, before, after, was_committed, is_committed: seen.is_committed, unsaved }))
    }

    /// A new file that is older than the snapshot was moved here. Unless its old path gets it back, a restore would
    /// remove the only copy.
    fn mark_moved_files(&self, differences: &mut [Difference]) {
        let old_hashes =
            HashSet::<_>::from_iter(differences.iter().filter_map(|it| it.before.sha256()).map(str::to_owned));
        for difference in differences.iter_mut().filter(|difference| difference.before == PathState::Absent) {
            if difference.after.sha256().is_none_or(|sha256| !old_hashes.contains(sha256))
                && let Some((Some(created), written)) = self.source.tree.times(&difference.path)
                && nanoseconds(created.max(written)) < self.snapshot.time
            {
                difference.unsaved = Some(Unsaved::MovedHere);
            }
        }
    }

    /// The nested repositories that were made or removed, and the changes to paths that are not UTF-8.
    fn unrestorable(&self) -> Result<Vec<Difference>> {
        let (old, new) = (&self.snapshot.outline, &self.now.outline);
        let mut differences = Vec::new();
        let mut add = |path, before, after, why| {
            if before != after {
                let unsaved = Some(why);
                differences.push(Difference {
                    path,
                    before,
                    after,
                    was_committed: false,
                    is_committed: false,
                    unsaved,
                });
            }
        };
        for directory in old.repositories.symmetric_difference(&new.repositories) {
            let path = format!("{directory}/.git");
            let after = self.source.tree.observe(&path)?;
            if new.repositories.contains(directory) && old.covers(directory) {
                add(path, PathState::Absent, after, Unsaved::Repository);
            } else if after == PathState::Absent {
                add(path, UNKNOWN, after, Unsaved::Repository);
            }
        }
        for path in BTreeSet::from_iter(old.other_names.keys().chain(new.other_names.keys())) {
            let [before, after] = [old, new].map(|it| it.other_names.get(path).cloned().unwrap_or(PathState::Absent));
            add(path.clone(), before, after, Unsaved::Name);
        }
        Ok(differences)
    }
}
