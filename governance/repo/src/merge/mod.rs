//! Merges in memory, with the result that Git would have.
//!
//! `trees` merges whole commits. The rest answers for single paths, and can read a work tree: `snapshot` reads one
//! side, `base` the merge base, `paths` follows Git's rules for names, and `content` those for one file.

mod attributes;
mod base;
mod content;
mod disk;
mod edits;
mod file;
mod histogram;
mod paths;
mod renames;
mod snapshot;
mod text;
mod trees;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use saf_rules::path::RepoPath;

use self::base::Base;
use self::content::ContentMerger;
pub use self::content::Driver as MergeDriver;
pub use self::edits::edits_between;
use self::paths::PathMerger;
use self::renames::Renames;
use self::snapshot::Snapshot;
pub use self::trees::MergedTree;
use self::trees::TreeMerger;
use crate::config::Config;
use crate::error::Result;
use crate::git::GitRunner;
use crate::id::Id;
use crate::merge_bases::MergeBases;
use crate::objects::Objects;

/// One side of a merge.
#[derive(Clone, Copy, Debug)]
pub struct Side<'a> {
    pub commit: Id,
    /// The top of a worktree of this clone that has `commit` checked out. Its files count, committed or not.
    pub work_tree: Option<&'a Path>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// As Git would list it among the unmerged paths, but for the `~BRANCH` of a file that it moves out of the way.
    pub path: RepoPath,
    /// The first and last line of each conflict in our file, from 1. Empty if the conflict is not one of lines.
    pub lines: Vec<(u32, u32)>,
}

/// It reads each file of a work tree once. So keep one for many questions, and make a new one to see later changes.
pub struct Merger<'r> {
    gix: &'r gix::Repository,
    objects: &'r Objects,
    bases: MergeBases<'r>,
    trees: TreeMerger<'r>,
    snapshots: RefCell<HashMap<SideKey, Rc<Snapshot<'r>>>>,
}

type SideKey = (Id, Option<PathBuf>);

impl<'r> Merger<'r> {
    pub(crate) fn new(
        gix: &'r gix::Repository,
        runner: &'r GitRunner,
        objects: &'r Objects,
        bases: MergeBases<'r>,
    ) -> Self {
        Self { gix, objects, bases, trees: TreeMerger::new(gix, runner, objects), snapshots: RefCell::default() }
    }

    /// The conflicts that merging the two sides would have in `paths`, under any name that a rename gives them. It
    /// writes nothing to the repository. Unrelated histories have none.
    pub fn conflicts(&self, ours: Side, theirs: Side, paths: &[RepoPath]) -> Result<Vec<Conflict>> {
        let (ours, theirs) = (self.snapshot(ours)?, self.snapshot(theirs)?);
        let Some(base) = Base::between(self.objects, self.bases, &ours.parents(), &theirs.parents())? else {
            return Ok(Vec::new());
        };
        let merger = PathMerger::new(self.gix, self.objects, &base, [&ours, &theirs]);
        let found = self.objects.without_fetching(|| merger.conflicts(paths))?;
        Ok(found.into_iter().map(|(path, lines)| Conflict { path: RepoPath::new(path), lines }).collect())
    }

    /// The driver that the attributes of `ours` give `path`.
    pub fn driver(&self, ours: Side, path: &RepoPath) -> Result<MergeDriver> {
        ContentMerger::new(Config::of(self.gix), self.objects, &*self.snapshot(ours)?).driver(path.as_bytes())
    }

    /// The name in the commit `base` of the file that `side` has renamed to `path`.
    pub fn former_name(&self, base: Id, side: Side, path: &RepoPath) -> Result<Option<RepoPath>> {
        let (base, side) = (Base::at(self.objects, self.bases, base), self.snapshot(side)?);
        if base.file(path.as_bytes())?.is_some() || !side.has_file(path.as_bytes())? {
            return Ok(None);
        }
        let renames = self.objects.without_fetching(|| Renames::find(self.objects, &base, &side, |_| Ok(true)))?;
        Ok(renames.source_of(path.as_bytes()).map(RepoPath::new))
    }

    /// Merges the commits `ours` and `theirs`, from the commit `base` or else from their merge base. A clean result is
    /// stored.
    pub fn commits(&self, base: Option<Id>, ours: Id, theirs: Id) -> Result<MergedTree> {
        match base {
            Some(base) => self.trees.merge_from(base, ours, theirs),
            None => self.trees.merge(&self.bases.of(ours, &[theirs])?, ours, theirs),
        }
    }

    /// Has [`Self::commits`] leave a new file where it is, though the other side has renamed its directory. Git's
    /// default is a conflict.
    #[must_use]
    pub fn ignoring_directory_renames(mut self) -> Self {
        self.trees.ignore_directory_renames();
        self
    }

    /// The tree that `git merge` leaves, conflict markers and all.
    pub(crate) fn with_markers(&self, ours: Id, theirs: Id) -> Result<Id> {
        Ok(self.trees.merge_with_git(ours, theirs)?.0)
    }

    fn snapshot(&self, side: Side) -> Result<Rc<Snapshot<'r>>> {
        let key = (side.commit, side.work_tree.map(Path::to_owned));
        if let Some(known) = self.snapshots.borrow().get(&key) {
            return Ok(known.clone());
        }
        let snapshot = Rc::new(Snapshot::new(self.gix, self.objects, side.commit, side.work_tree)?);
        self.snapshots.borrow_mut().insert(key, snapshot.clone());
        Ok(snapshot)
    }
}
