//! Takes snapshots of one work tree, and compares it with them.

use std::collections::HashSet;
use std::fs::File;

use saf_engine::{CommandResult, Error, Result};
use saf_repo::Repo;

use crate::checkout::Checkout;
use crate::compare::Comparison;
use crate::contents::Contents;
use crate::difference::{Committed, Differences};
use crate::head::Head;
use crate::snapshot::{Content, Extent, Limits, Record, Snapshot};
use crate::store::Store;
use crate::survey::{Source, Survey};
use crate::tree::{Tree, parents_of};

/// No blob is collected while it exists, so write the record that names the blobs before dropping it.
/// It never waits for the disk.
pub struct Scanner<'s> {
    source: Source<'s>,
    _blobs_lock: File,
}

impl<'s> Scanner<'s> {
    pub fn open(store: &'s Store, repo: &'s Repo, limits: Limits) -> CommandResult<Self> {
        let top = repo.work_dir().ok_or_else(|| Error::new("a bare repository has no work tree"))?;
        Ok(Self::new(store, Some(repo), Tree::open(top)?, limits)?)
    }

    /// For a directory that is in no repository. Nothing in it is committed or ignored.
    pub fn outside_git(store: &'s Store, tree: Tree, limits: Limits) -> Result<Self> {
        Self::new(store, None, tree, limits)
    }

    fn new(store: &'s Store, repo: Option<&'s Repo>, tree: Tree, limits: Limits) -> Result<Self> {
        let source = Source { store, repo, tree, checkout: Checkout::of(repo), prefix: String::new(), limits };
        Ok(Self { source, _blobs_lock: store.keep_blobs()? })
    }

    /// Scans only the directory `prefix`, which ends in `/`. Paths still start at the top.
    #[must_use]
    pub fn under(mut self, prefix: &str) -> Self {
        prefix.clone_into(&mut self.source.prefix);
        self
    }

    /// Saves the uncommitted content in `extent`.
    ///
    /// A `named` path may be absent, ignored or in a nested repository. No link is followed, so name a link's target
    /// too. A named directory stands for all that is in it, ignored or not, unless that is over 10,000 ignored paths.
    pub fn snapshot(&self, extent: Extent, named: &[String]) -> Result<Snapshot> {
        let source = &self.source;
        let mut contents = Contents::open(source.store, &source.tree, &source.checkout, source.limits, extent)?;
        let head = Head::current(source.repo)?;
        let Survey { found, outline, usual, verified, staged } =
            Survey::for_snapshot(source, &head, contents.cache(), extent, named)?;
        contents.set_verified(verified);
        let mut found = Vec::from_iter(found);
        let names = HashSet::<_>::from_iter(named.iter().map(String::as_str));
        let is_named = |path: &str| parents_of(path).chain([path]).any(|name| names.contains(name));
        found.sort_by_cached_key(|(path, found)| (!is_named(path), found.is_clean, found.bytes()));

        let (time, head_id, named) = (contents.time(), head.id(), named.to_vec());
        let mut snapshot =
            Snapshot { extent, named, time, head: head_id, usual, outline, staged, ..Snapshot::default() };
        for (path, found) in found {
            let entry = head.entry(&path)?;
            let seen = contents.look(&path, &found, entry, true);
            let content = match seen.in_git() {
                Some(content) => content,
                None => Content::State(contents.save(&path, &found, seen.state)?),
            };
            let is_usual =
                seen.is_committed && entry.and_then(|entry| Content::usual(entry, usual)).as_ref() == Some(&content);
            if extent == Extent::Named || !is_usual || !snapshot.outline.covers(&path) {
                snapshot.paths.insert(path, Record { content, is_committed: seen.is_committed });
            } else if found.is_clean {
                contents.forget(&path);
            }
        }
        contents.close();
        Ok(snapshot)
    }

    /// What has changed since `snapshot`, in its extent. It saves the content of both sides, copying the old one out of
    /// Git if need be, so a restore no longer depends on the repository.
    pub fn differences(&self, snapshot: &Snapshot, committed: Committed) -> Result<Differences> {
        Comparison::new(&self.source, snapshot, committed)?.run()
    }
}
