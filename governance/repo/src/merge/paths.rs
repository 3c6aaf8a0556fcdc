//! Git's rules for what a merge does with a path: deletions, renames, and a file against a directory.
//!
//! A side is 0 for ours and 1 for theirs. Finding renames is slow, so it is done only where a version is missing.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use bstr::{BStr, BString, ByteSlice};
use saf_rules::path::RepoPath;

use super::base::{Base, merged};
use super::content::{ContentMerger, Outcome};
use super::file::{File, below, directories_of, join, split};
use super::renames::{DirectoryRename, Renames};
use super::snapshot::Snapshot;
use super::text::Lines;
use crate::config::Config;
use crate::error::Result;
use crate::objects::Objects;

pub(super) struct PathMerger<'a> {
    config: Config<'a>,
    objects: &'a Objects,
    base: &'a Base<'a>,
    sides: [&'a Snapshot<'a>; 2],
    content: ContentMerger<'a>,
    renames: [OnceCell<Renames>; 2],
    added: [OnceCell<Vec<BString>>; 2],
}

impl<'a> PathMerger<'a> {
    pub fn new(gix: &'a gix::Repository, objects: &'a Objects, base: &'a Base, sides: [&'a Snapshot; 2]) -> Self {
        let config = Config::of(gix);
        let content = ContentMerger::new(config, objects, sides[0]);
        Self { config, objects, base, sides, content, renames: Default::default(), added: Default::default() }
    }

    pub fn conflicts(&self, paths: &[RepoPath]) -> Result<BTreeMap<BString, Lines>> {
        let mut names = BTreeSet::new();
        for path in paths {
            names.extend(self.names_of(path.as_bytes())?);
        }
        let mut conflicts = BTreeMap::new();
        for name in names {
            let name = name.as_bstr();
            let (path, outcome) = match self.base.file(name)? {
                Some(base) => (name.into(), self.merge_old(name, &base)?),
                None => match self.moved_with_directory(name)? {
                    Some(moved) => (moved, Outcome::conflict_if(true)),
                    None => (name.into(), self.merge_new(name)?),
                },
            };
            if let Outcome::Conflict(lines) = outcome {
                conflicts.insert(path, lines);
            }
        }
        Ok(conflicts)
    }

    /// Where a conflict over `path` could be: under its names in the base and on both sides, or at a file that is in
    /// the way of one of them.
    fn names_of(&self, path: &BStr) -> Result<Vec<BString>> {
        let mut sources = Vec::new();
        match self.base.file(path)? {
            Some(base) if self.is_unchanged_on_a_side(path, &base)? => return Ok(Vec::new()),
            Some(_) => sources.push(path),
            None => sources.extend(self.sources_of(path)?.into_iter().flatten()),
        }
        let mut names = vec![path];
        for source in sources {
            names.push(source);
            for side in 0..2 {
                names.extend(self.target_of(side, source)?);
            }
        }
        let mut in_the_way = Vec::new();
        for name in &names {
            for side in self.sides {
                if !side.has_file(name)? {
                    for directory in directories_of(name) {
                        in_the_way.extend(side.has_file(directory)?.then_some(directory));
                    }
                }
            }
        }
        Ok(names.into_iter().chain(in_the_way).map(BString::from).collect())
    }

    fn is_unchanged_on_a_side(&self, path: &BStr, base: &File) -> Result<bool> {
        Ok(self.sides[1].file(path)?.as_ref() == Some(base) || self.sides[0].file(path)?.as_ref() == Some(base))
    }

    /// Merges a path that the base has.
    fn merge_old(&self, path: &BStr, base: &File) -> Result<Outcome> {
        if self.is_unchanged_on_a_side(path, base)? {
            return Ok(Outcome::Clean);
        }
        Ok(match [self.sides[0].file(path)?, self.sides[1].file(path)?] {
            [Some(ours), Some(theirs)] => self.content.merge(path, Some(base), [&ours, &theirs])?,
            // A rename takes the other side's change with it.
            [None, Some(_)] => Outcome::conflict_if(self.target_of(0, path)?.is_none()),
            [Some(_), None] => Outcome::conflict_if(self.target_of(1, path)?.is_none()),
            [None, None] => {
                let (Some(ours), Some(theirs)) = (self.target_of(0, path)?, self.target_of(1, path)?) else {
                    return Ok(Outcome::Clean);
                };
                let place = |name| Ok(self.moved_with_directory(name)?.unwrap_or_else(|| name.into()));
                // Git lists the old name beside the two new ones, unless a directory has taken it.
                let is_taken = self.sides[0].has_directory(path)? || self.sides[1].has_directory(path)?;
                Outcome::conflict_if(!is_taken && place(ours)? != place(theirs)?)
            }
        })
    }

    /// Merges a path that a side has added, or has renamed a file to.
    fn merge_new(&self, path: &BStr) -> Result<Outcome> {
        let mut files = [self.sides[0].file(path)?, self.sides[1].file(path)?];
        let sources = self.sources_of(path)?;
        if let ([Some(ours), Some(theirs)], [Some(source), Some(same)]) = (&files, sources)
            && source == same
        {
            return self.content.merge(path, self.base.file(source)?.as_ref(), [ours, theirs]);
        }
        let mut is_conflict = false;
        for side in 0..2 {
            let (Some(source), Some(renamed)) = (sources[side], &files[side]) else { continue };
            let Some(kept) = self.sides[1 - side].file(source)? else {
                // The other side has deleted it, or given it another name.
                is_conflict = true;
                continue;
            };
            let (base, versions) =
                (self.base.file(source)?, if side == 0 { [renamed, &kept] } else { [&kept, renamed] });
            if files[1 - side].is_some() {
                // Git merges the renamed file, and then the result with the one that has its new name.
                if let Some(merged) = merged(self.objects, base.as_ref(), versions[0], versions[1])? {
                    files[side] = Some(merged);
                }
            } else if let conflict @ Outcome::Conflict(_) = self.content.merge(path, base.as_ref(), versions)? {
                return Ok(conflict);
            }
        }
        let outcome = match files {
            [Some(ours), Some(theirs)] => self.content.merge(path, None, [&ours, &theirs])?,
            [Some(_), None] => Outcome::conflict_if(self.keeps_directory(1, path)?),
            [None, Some(_)] => Outcome::conflict_if(self.keeps_directory(0, path)?),
            [None, None] => Outcome::Clean,
        };
        Ok(outcome.or_conflict_if(is_conflict))
    }

    /// Whether the merge leaves a file of `side` in `directory`, where the other side has put a file.
    fn keeps_directory(&self, side: usize, directory: &BStr) -> Result<bool> {
        let has_directory = self.sides[side].has_directory(directory)?;
        if !has_directory || !self.base.has_directory(directory)? {
            return Ok(has_directory);
        }
        for path in self.added(side)?.iter().filter(|path| below(path.as_bstr(), directory).is_some()) {
            if self.moved_with_directory(path.as_bstr())?.is_none_or(|moved| moved == *path) {
                return Ok(true);
            }
        }
        for (path, base) in self.base.deleted_by(self.sides[1 - side])? {
            let path = path.as_bstr();
            if below(path, directory).is_some()
                && self.sides[side].file(path)?.is_some_and(|file| file != base)
                && self.target_of(1 - side, path)?.is_none()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Where Git puts a new file whose directory the other side has renamed. It stops there, for the user to confirm.
    fn moved_with_directory(&self, path: &BStr) -> Result<Option<BString>> {
        let side = match [self.sides[0].has_file(path)?, self.sides[1].has_file(path)?] {
            [true, false] => 0,
            [false, true] => 1,
            _ => return Ok(None),
        };
        for directory in self.removed_directories(1 - side, path)? {
            let (Some(rest), true) = (below(path, directory), self.is_added_to(side, directory)?) else { continue };
            match self.renames(1 - side)?.of_directory(directory) {
                DirectoryRename::None => {}
                DirectoryRename::Split => return Ok(Some(path.into())),
                // Git does not move a file into a directory that its own side has renamed.
                DirectoryRename::To(new) if self.is_renamed_directory(side, new.as_bstr())? => break,
                DirectoryRename::To(new) => return Ok(Some(join(new.as_bstr(), rest))),
            }
        }
        Ok(None)
    }

    fn is_renamed_directory(&self, side: usize, directory: &BStr) -> Result<bool> {
        Ok(self.base.has_directory(directory)?
            && !self.sides[side].has_directory(directory)?
            && matches!(self.renames(side)?.of_directory(directory), DirectoryRename::To(_)))
    }

    /// The directories of `path` that the base has and `side` lacks, the deepest first. None if Git is told not to stop
    /// at their renames.
    fn removed_directories<'p>(&self, side: usize, path: &'p BStr) -> Result<Vec<&'p BStr>> {
        let mut removed = Vec::new();
        for directory in directories_of(path) {
            if self.base.has_directory(directory)? {
                if self.sides[side].has_directory(directory)? || self.config.boolean("merge.directoryRenames").is_some()
                {
                    break;
                }
                removed.push(directory);
            }
        }
        Ok(removed)
    }

    /// Git asks where a directory has gone only if `side` has added a file right in it, or right in a directory above it
    /// that has gone too.
    fn is_added_to(&self, side: usize, directory: &BStr) -> Result<bool> {
        let mut removed = self.removed_directories(1 - side, directory)?;
        removed.push(directory);
        Ok(self.added(side)?.iter().any(|path| removed.contains(&split(path.as_bstr()).0)))
    }

    /// The file that each side has renamed to `path`, which the base lacks.
    fn sources_of(&self, path: &BStr) -> Result<[Option<&BStr>; 2]> {
        let source = |side: usize| Ok(self.renames(side)?.source_of(path));
        Ok(match [self.sides[0].has_file(path)?, self.sides[1].has_file(path)?] {
            [false, false] => [None, None],
            [true, false] => [source(0)?, None],
            [false, true] => [None, source(1)?],
            [true, true] => match source(0)? {
                // Each other work tree would have to be searched, to tell one kind of conflict from another.
                None if self.sides[1].on_disk(path).is_some() => [None, None],
                ours => [ours, source(1)?],
            },
        })
    }

    fn target_of(&self, side: usize, source: &BStr) -> Result<Option<&BStr>> {
        if self.sides[side].has_file(source)? {
            return Ok(None);
        }
        Ok(self.renames(side)?.target_of(source))
    }

    fn renames(&self, side: usize) -> Result<&Renames> {
        let matters = |source: &BStr| {
            if self.sides[1 - side].file(source)? != self.base.file(source)? {
                return Ok(true);
            }
            match self.removed_directories(side, source)?.first() {
                Some(directory) => self.is_added_to(1 - side, directory),
                None => Ok(false),
            }
        };
        once(&self.renames[side], || Renames::find(self.objects, self.base, self.sides[side], matters))
    }

    fn added(&self, side: usize) -> Result<&Vec<BString>> {
        once(&self.added[side], || self.base.added_by(self.sides[side]))
    }
}

fn once<T>(cell: &OnceCell<T>, find: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => find().map(|found| cell.get_or_init(|| found)),
    }
}
