//! Whether a worktree's file merges with that of each party.

use std::cell::OnceCell;
use std::time::Instant;

use bstr::ByteSlice;
use saf_engine::Result;
use saf_engine::landed::edits;
use saf_repo::{Conflict, MergeDriver};
use saf_rules::forecast::{Contact, Edits};
use saf_rules::path::RepoPath;

use crate::lines::{Line, Lines};
use crate::parties::{Parties, Party, goes_beyond, is_unlanded};
use crate::versions::{Version, Versions, is_directory};

/// With more parties than this for one file, a merge is repeated only if the hunks touch in a new way.
const ALWAYS_MERGED: usize = 4;

pub struct Comparer<'a> {
    pub lines: &'a Lines<'a>,
    pub me: &'a Line,
    pub deadline: Option<Instant>,
    /// The last file that an agent has deleted and not committed. A new file may be such a file, renamed.
    pub last_deleted: Option<String>,
}

pub struct Outcome<'a> {
    pub party: &'a Line,
    /// The name by which the party has changed the file.
    pub path: RepoPath,
    /// `None` if it merges. It may be empty if the caller has said that it knows of a conflict.
    pub conflicts: Option<Vec<Conflict>>,
    /// Whether the clone has the party's version. Otherwise a conflict of lines is not found.
    pub is_fetched: bool,
}

pub struct Comparison<'a> {
    pub outcomes: Vec<Outcome<'a>>,
    /// Whether there was time for every party.
    pub is_complete: bool,
}

/// The worktree's own file.
struct Own<'a> {
    versions: Versions<'a>,
    version: Version,
    edits: OnceCell<Option<(Edits, MergeDriver)>>,
}

impl<'a> Comparer<'a> {
    /// There is no outcome unless the worktree has a change to `path` that has not landed, or `has_just_landed`.
    pub fn compare(
        &self,
        path: &RepoPath,
        has_just_landed: bool,
        knows_of_conflict: impl Fn(&Line) -> bool,
    ) -> Result<Comparison<'a>> {
        let Self { lines, me, deadline, .. } = *self;
        let mut comparison = Comparison { outcomes: Vec::new(), is_complete: true };
        if lines.all.len() == 1 && lines.is_complete && me.work.fork == lines.protected.tip {
            return Ok(comparison);
        }
        let versions = Versions::new(lines, path.clone());
        let own = Own { version: versions.of(me)?, versions, edits: OnceCell::new() };
        if !has_just_landed && !is_unlanded(lines, me, &own.version) {
            return Ok(comparison);
        }
        let others = self.other_names(&own);
        for versions in [&own.versions].into_iter().chain(&others) {
            let Parties { mut found, is_complete } = Parties::find(lines, me, versions, deadline);
            comparison.is_complete &= is_complete;
            let is_above = path.as_bytes().starts_with(&[versions.path.as_bytes(), &b"/"[..]].concat());
            found.retain(|party| {
                let is_no_directory = !is_directory(&party.version.committed.new);
                let is_apart = || has_just_landed || goes_beyond(lines, me, party.line, path);
                (!is_above || is_no_directory || party.version.uncommitted.is_some())
                    && !comparison.outcomes.iter().any(|known| std::ptr::eq(known.party, party.line))
                    && (own.version.uncommitted.is_some() || is_apart())
            });
            for party in &found {
                let has_many = found.len() > ALWAYS_MERGED;
                if has_many && deadline.is_some_and(|deadline| Instant::now() > deadline) {
                    comparison.is_complete = false;
                    break;
                }
                let is_fetched = versions.is_fetched(&party.version);
                let conflicts = if is_fetched && versions.path == *path {
                    self.merge_if_need_be(&own, party, has_many, knows_of_conflict(party.line))
                } else {
                    self.merge(&own, party)
                };
                let Ok(conflicts) = conflicts else { continue };
                // The protected branch has this worktree's own commits, squashed.
                let is_own = std::ptr::eq(party.line, &lines.protected)
                    && party.version.committed.new == own.version.committed.new;
                if conflicts.is_some() || !(is_own || is_above) {
                    let path = versions.path.clone();
                    comparison.outcomes.push(Outcome { party: party.line, path, conflicts, is_fetched });
                }
            }
        }
        Ok(comparison)
    }

    /// A new file meets the changes to the file that it was renamed from, a file in place of its new directory,
    /// and the rename of its old directory.
    fn other_names(&self, own: &Own) -> Vec<Versions<'a>> {
        let (Self { lines, me, .. }, path) = (self, &own.versions.path);
        if own.version.committed.old.is_some() {
            return Vec::new();
        }
        let former = (self.last_deleted.is_some() || me.work.deletes_a_file()).then(|| self.former_name(own)).flatten();
        let parents =
            path.as_bytes().rfind_iter("/").map(|at| Versions::new(lines, RepoPath::new(&path.as_bytes()[..at])));
        let is_new =
            |it: &Versions| it.between(me.work.fork, me.work.fork).is_ok_and(|it| !is_directory(&it.committed.old));
        let parents = parents.enumerate().take_while(|(depth, it)| *depth == 0 || is_new(it)).map(|(_, it)| it);
        former.map(|former| Versions::new(lines, former)).into_iter().chain(parents).collect()
    }

    /// The search reads the whole work tree. So it is not repeated for an edit, unless the file doubles or halves.
    fn former_name(&self, own: &Own) -> Option<RepoPath> {
        let (Self { lines, me, last_deleted, .. }, path) = (self, &own.versions.path);
        let size = me.files()?.top.join(path.as_bytes().to_path_lossy()).symlink_metadata().ok()?.len();
        let key = ("former name", &me.key, me.tip, last_deleted, path.as_bytes(), size.checked_ilog2());
        let find = || lines.merger.former_name(me.work.fork, me.side(true), path);
        let former = lines.memo.get_or_find(key, || find().map(|name| name.map(|name| name.as_bytes().to_vec())));
        former.ok()?.map(RepoPath::new)
    }

    fn merge(&self, own: &Own, party: &Party) -> Result<Option<Vec<Conflict>>> {
        let (ours, theirs) = (self.me.side(true), party.line.side(true));
        let mut paths = vec![own.versions.path.clone(), party.version.committed.path.clone()];
        paths.dedup();
        let conflicts = self.lines.merger.conflicts(ours, theirs, &paths)?;
        Ok(Some(conflicts).filter(|conflicts| !conflicts.is_empty()))
    }

    fn merge_if_need_be(
        &self,
        own: &Own,
        party: &Party,
        has_many: bool,
        knows_of_conflict: bool,
    ) -> Result<Option<Vec<Conflict>>> {
        let Some(contacts) = self.contacts(own, party) else { return Ok(None) };
        if !has_many {
            return self.merge(own, party);
        }
        let (rough, exact) = (contacts.map(|it| it.rough), contacts.map(|it| it.exact));
        let key = ("merges", own.versions.path.as_bytes(), &own.version.committed.old, party.version.hash(), rough);
        // The answer is the contacts with which it merged, or `None` for a conflict.
        match self.lines.memo.get::<Option<[u64; 2]>>(key) {
            Some(Some(known)) if known == exact => Ok(None),
            Some(None) if knows_of_conflict => Ok(Some(Vec::new())),
            _ => self.merge(own, party).inspect(|it| self.lines.memo.set(key, &it.is_none().then_some(exact))),
        }
    }

    /// What the merge depends on in the worktree's file: where its hunks touch the party's, and where they touch what the
    /// protected branch did between their two forks. `None` if it is sure to be clean.
    fn contacts(&self, own: &Own, party: &Party) -> Option<[Contact; 2]> {
        let (Lines { repo, memo, merger, .. }, ours, theirs) = (self.lines, &own.version, &party.version);
        let whole_file = Some([Contact { rough: ours.hash(), exact: 0 }; 2]);
        let read = || Some((own.versions.edits(ours)?, merger.driver(self.me.side(true), &own.versions.path).ok()?));
        let (Some((own_edits, driver)), Some(their_edits)) = (own.edits.get_or_init(read), own.versions.edits(theirs))
        else {
            return whole_file;
        };
        match driver {
            MergeDriver::Union | MergeDriver::AlwaysClean => return None,
            MergeDriver::Binary => return whole_file,
            // The merge starts from the shared commit, and the hunks from the forks.
            MergeDriver::Text if self.me.work.shares_a_commit_with(&party.line.work) => return whole_file,
            MergeDriver::Text => {}
        }
        let with_party = own_edits.contact(&their_edits);
        if ours.committed.old == theirs.committed.old {
            return with_party.map(|contact| [contact, Contact::default()]);
        }
        match edits(repo, memo, ours.committed.old.as_ref(), theirs.committed.old.as_ref()) {
            Some(between) => Some([with_party, own_edits.contact(&between)].map(Option::unwrap_or_default)),
            None => whole_file,
        }
    }
}
