//! Merges whole commits. The result may be published, so it must be the very tree that the user's Git would make.
//!
//! gix merges changes that do not meet. Git merges the rest, because its diffs, its renames and the place where it
//! looks for attributes vary with its version, and gix's differ from them all.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use bstr::{BStr, ByteSlice};
use gix::merge::blob;
use gix::worktree::stack::state::attributes::Source;
use saf_rules::change::Change;
use saf_rules::path::RepoPath;

use super::file::directories_of;
use crate::diff;
use crate::error::{Error, Result};
use crate::git::GitRunner;
use crate::id::{Id, parse_id};
use crate::objects::Objects;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergedTree {
    Clean(Id),
    /// Git names no path for some conflicts, such as a directory that is renamed to two places.
    Conflicts(Vec<RepoPath>),
}

pub(super) struct TreeMerger<'r> {
    gix: &'r gix::Repository,
    runner: &'r GitRunner,
    objects: &'r Objects,
    settings: &'static [&'static str],
}

impl<'r> TreeMerger<'r> {
    pub fn new(gix: &'r gix::Repository, runner: &'r GitRunner, objects: &'r Objects) -> Self {
        Self { gix, runner, objects, settings: &[] }
    }

    pub fn ignore_directory_renames(&mut self) {
        self.settings = &["-c", "merge.directoryRenames=false"];
    }

    /// Merges two commits whose merge bases are `bases`.
    pub fn merge(&self, bases: &[Id], ours: Id, theirs: Id) -> Result<MergedTree> {
        if let [base] = *bases
            && let Some(tree) = self.merge_if_independent(base, ours, theirs)?
        {
            return Ok(MergedTree::Clean(tree));
        }
        Ok(self.merge_with_git(ours, theirs)?.1)
    }

    /// Merges two commits as if `base` were their merge base.
    pub fn merge_from(&self, base: Id, ours: Id, theirs: Id) -> Result<MergedTree> {
        if let Some(tree) = self.merge_if_independent(base, ours, theirs)? {
            return Ok(MergedTree::Clean(tree));
        }
        // Git 2.39 has no `--merge-base`, so it gets a history of three commits.
        let copy = |commit, parents: &[Id]| self.objects.write_commit(self.tree(commit)?, parents, "", 0);
        let root = copy(base, &[])?;
        Ok(self.merge_with_git(copy(ours, &[root])?, copy(theirs, &[root])?)?.1)
    }

    /// Git's merge, and its tree with any conflict markers.
    pub fn merge_with_git(&self, ours: Id, theirs: Id) -> Result<(Id, MergedTree)> {
        // Git names paths from where it runs. With a relative `GIT_DIR`, as in a server's hook, it must stay there.
        let may_move = std::env::var_os("GIT_DIR").is_none_or(|directory| Path::new(&directory).is_absolute());
        let top = self.gix.workdir().filter(|_| may_move).and_then(|top| dunce::canonicalize(top).ok());
        let git = self.runner.git(top.iter().flat_map(|top| ["-C".as_ref(), top.as_os_str()])).args(self.settings);
        let merge = git.args(["merge-tree", "--write-tree", "--allow-unrelated-histories"]);
        let merge = merge.args(["--no-messages", "--name-only", "-z"]);
        let output = merge.args([ours.to_string(), theirs.to_string()]).output()?;
        let mut fields = output.stdout.split_str(b"\0").filter(|field| !field.is_empty());
        match (output.code, fields.next().and_then(parse_id)) {
            (Some(0), Some(tree)) => Ok((tree, MergedTree::Clean(tree))),
            (Some(1), Some(tree)) => Ok((tree, MergedTree::Conflicts(fields.map(RepoPath::new).collect()))),
            _ => Err(Error::Failed { action: format!("merge {ours} and {theirs}"), cause: output.complaint }),
        }
    }

    fn tree(&self, commit: Id) -> Result<Id> {
        self.objects.tree_of(Some(commit))
    }

    fn merge_if_independent(&self, base: Id, ours: Id, theirs: Id) -> Result<Option<Id>> {
        let [base, ours, theirs] = [self.tree(base)?, self.tree(ours)?, self.tree(theirs)?];
        if base == ours {
            return Ok(Some(theirs));
        }
        if base == theirs || ours == theirs {
            return Ok(Some(ours));
        }
        let our_changes = diff::between_trees(self.objects, base, ours)?;
        let their_changes = diff::between_trees(self.objects, base, theirs)?;
        if self.meets(&our_changes, &their_changes, theirs)? || self.meets(&their_changes, &our_changes, ours)? {
            return Ok(None);
        }
        // gix sees neither the objects of a push in progress nor those that a partial clone lacks.
        Ok(self.merge_with_gix(base, ours, theirs).ok())
    }

    /// Whether one of `changes` may clash with `others`, or be moved by a rename among them.
    fn meets(&self, changes: &[Change], others: &[Change], other_tree: Id) -> Result<bool> {
        let by_path: HashMap<&BStr, &Change> = others.iter().map(|other| (other.path.as_bytes(), other)).collect();
        // A path that both have deleted may be one that they have renamed.
        let differs = |change: &Change, other: &Change| change.new.is_none() || change.new != other.new;
        if changes.iter().any(|it| by_path.get(it.path.as_bytes()).is_some_and(|other| differs(it, other))) {
            return Ok(true);
        }
        let added_to = directories_above(changes.iter().filter(|change| change.old.is_none()));
        let deleted_from = directories_above(others.iter().filter(|other| other.new.is_none()));
        for directory in added_to {
            if by_path.contains_key(directory)
                || deleted_from.contains(directory) && self.objects.entry_at(other_tree, directory)?.is_none()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// No content is merged and no rename matters, so it needs neither the index nor any attribute.
    fn merge_with_gix(&self, base: Id, ours: Id, theirs: Id) -> gix::Result<Id> {
        let (gix, hash) = (self.gix, self.gix.object_hash());
        let attributes = gix.attributes_only(&gix::index::State::new(hash), Source::IdMapping)?.detach();
        let mut diffs = gix::diff::resource_cache(gix, Default::default(), attributes.clone(), Default::default())?;
        let filters = gix::filter::plumbing::Pipeline::new(Default::default(), hash, Default::default());
        let pipeline = blob::Pipeline::new(Default::default(), filters, Default::default());
        let mut blobs = blob::Platform::new(pipeline, Default::default(), attributes, Vec::new(), Default::default());
        let mut merged = gix::merge::plumbing::tree(
            &base,
            &ours,
            &theirs,
            Default::default(),
            gix,
            |content| Ok(gix.write_blob(content)?.detach()),
            &mut Default::default(),
            &mut diffs,
            &mut blobs,
            Default::default(),
            gix::merge::plumbing::tree::Options { rewrites: None, ..Default::default() },
        )?;
        merged.tree.write(|tree| Ok(gix.write_object(tree)?.detach()))
    }
}

fn directories_above<'c>(changes: impl Iterator<Item = &'c Change>) -> HashSet<&'c BStr> {
    changes.flat_map(|change| directories_of(change.path.as_bytes())).collect()
}
