//! The files that a merge starts from. Where there are several merge bases, Git merges those first.

use std::collections::BTreeSet;

use bstr::{BStr, BString, ByteSlice};

use super::file::File;
use super::snapshot::Snapshot;
use super::text;
use crate::diff;
use crate::error::Result;
use crate::id::Id;
use crate::merge_bases::MergeBases;
use crate::objects::Objects;

pub(super) struct Base<'r> {
    objects: &'r Objects,
    bases: MergeBases<'r>,
    commits: Vec<Id>,
}

impl<'r> Base<'r> {
    pub fn at(objects: &'r Objects, bases: MergeBases<'r>, commit: Id) -> Self {
        Self { objects, bases, commits: vec![commit] }
    }

    /// For two sides with these parents. `None` if they have no commit in common.
    pub fn between(objects: &'r Objects, bases: MergeBases<'r>, ours: &[Id], theirs: &[Id]) -> Result<Option<Self>> {
        let mut commits = Vec::new();
        for parent in ours {
            for found in bases.of(*parent, theirs)? {
                if !commits.contains(&found) {
                    commits.push(found);
                }
            }
        }
        Ok((!commits.is_empty()).then_some(Self { objects, bases, commits }))
    }

    pub fn file(&self, path: &BStr) -> Result<Option<File>> {
        self.file_in(&self.commits, path)
    }

    fn file_in(&self, commits: &[Id], path: &BStr) -> Result<Option<File>> {
        let [newest, older @ ..] = commits else { return Ok(None) };
        let theirs = File::in_tree(self.objects, self.objects.tree_of(Some(*newest))?, path)?;
        let ours = self.file_in(older, path)?;
        if older.is_empty() || ours == theirs {
            return Ok(theirs);
        }
        let base = self.file_in(&self.bases.of(*newest, older)?, path)?;
        Ok(match (ours, theirs) {
            (ours, theirs) if ours == base => theirs,
            (ours, theirs) if theirs == base => ours,
            (Some(ours), Some(theirs)) => merged(self.objects, base.as_ref(), &ours, &theirs)?.or(base),
            _ => base,
        })
    }

    pub fn has_directory(&self, path: &BStr) -> Result<bool> {
        let tree = self.objects.tree_of(self.commits.first().copied())?;
        Ok(self.objects.entry_at(tree, path)?.is_some_and(|entry| entry.is_tree()))
    }

    /// The files that `side` lacks, in order.
    pub fn deleted_by(&self, side: &Snapshot) -> Result<Vec<(BString, File)>> {
        let mut deleted = Vec::new();
        for path in self.candidates(side, false, side.missing()?)? {
            if !side.has_file(path.as_bstr())? {
                deleted.extend(self.file(path.as_bstr())?.map(|file| (path, file)));
            }
        }
        Ok(deleted)
    }

    /// The paths of the files that only `side` has, in order.
    pub fn added_by(&self, side: &Snapshot) -> Result<Vec<BString>> {
        let mut added = Vec::new();
        for path in self.candidates(side, true, side.uncommitted()?)? {
            if side.has_file(path.as_bstr())? && self.file(path.as_bstr())?.is_none() {
                added.push(path);
            }
        }
        Ok(added)
    }

    /// The paths that the commits of `side` add, or else delete, together with `uncommitted`.
    fn candidates(&self, side: &Snapshot, is_added: bool, uncommitted: Vec<BString>) -> Result<BTreeSet<BString>> {
        let mut paths = BTreeSet::from_iter(uncommitted);
        for commit in &self.commits {
            for change in diff::between_trees(self.objects, self.objects.tree_of(Some(*commit))?, side.tree())? {
                let absent = if is_added { &change.old } else { &change.new };
                if absent.is_none() {
                    paths.insert(change.path.as_bytes().into());
                }
            }
        }
        Ok(paths)
    }
}

/// The file that goes into a further merge, with markers around any conflict. `None` unless all three are text.
pub(super) fn merged(objects: &Objects, base: Option<&File>, ours: &File, theirs: &File) -> Result<Option<File>> {
    if !ours.is_regular() || !theirs.is_regular() {
        return Ok(None);
    }
    let mode = if base.is_some_and(|base| base.mode == ours.mode) { theirs.mode } else { ours.mode };
    let base = base.filter(|base| base.is_regular()).map(|base| base.content(objects)).transpose()?;
    let contents = [ours.content(objects)?, theirs.content(objects)?];
    let texts = (base.as_ref().map_or(Some(&[][..]), |base| base.text()), contents[0].text(), contents[1].text());
    let (Some(base), Some(a), Some(b)) = texts else { return Ok(None) };
    File::of_bytes(ours.id.kind(), mode, &text::with_markers(base, a, b)).map(Some)
}
