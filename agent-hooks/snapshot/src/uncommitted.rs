//! Lists the paths that `git status` would, nearly always without starting it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bstr::ByteSlice;
use saf_engine::Result;
use saf_repo::{IndexFile, IndexFiles, Repo, is_blob};
use saf_rules::path::RepoPath;

use crate::checkout::{Checkout, Usual, has_converting_attribute};
use crate::head::HeadEntry;
use crate::ignore::Ignore;
use crate::stat::{Kind, Stat};
use crate::tree::{Tree, parents_of};
use crate::walk::{CleanFiles, Directory, Walker};

/// The tracked and untracked paths that differ from `HEAD`, sorted. A repository inside the work tree is one path, which
/// ends in `/` if it is untracked. It writes nothing, and takes no lock.
pub fn uncommitted_paths(repo: &Repo) -> Result<Vec<RepoPath>> {
    let (index, staged) = repo.index().files(repo.objects().tree_of(repo.refs().head()?)?)?;
    let tree = repo.work_dir().and_then(|top| Tree::open(top).ok());
    let unstaged = tree.and_then(|tree| Status { repo, tree, index, checkout: Checkout::of(Some(repo)) }.unstaged());
    let paths = match unstaged {
        Some(unstaged) => staged.into_iter().map(|change| change.path).chain(unstaged).collect(),
        None => repo.work_tree().uncommitted_paths()?,
    };
    Ok(BTreeSet::from_iter(paths).into_iter().collect())
}

/// Each of its answers is `None` where only Git can tell.
struct Status<'r> {
    repo: &'r Repo,
    tree: Tree,
    index: IndexFiles,
    checkout: Checkout<'r>,
}

impl Status<'_> {
    fn unstaged(&self) -> Option<Vec<RepoPath>> {
        let walker = Walker {
            tree: &self.tree,
            index: Some(&self.index),
            prefix: "",
            store: PathBuf::new(),
            is_sparse: self.checkout.is_sparse(),
            usual: Usual::of(&self.tree, Some(&self.index), self.checkout.usual_form()),
            max_file_bytes: u64::MAX,
            clean_files: CleanFiles::ReportSince(i64::MAX),
        };
        let (tracked, ignore) = (0..self.index.count(), Ignore::of(self.repo));
        let walked = walker.walk(Directory { path: String::new(), tracked, ignore, may_convert: false }, usize::MAX)?;
        if !walked.unindexed.is_empty() || !walked.unreadable.is_empty() {
            return None;
        }
        let mut changed = Vec::new();
        for (path, found) in &walked.found {
            changed.extend(self.changes_at(path.to_str().ok()?, found.stat)?);
        }
        for (path, _) in walked.repositories.iter().filter(|(_, has_tracked_files)| !has_tracked_files) {
            match self.entry(path) {
                Some(submodule) => {
                    let head = Repo::open(&self.tree.root().join(path)).ok()?.refs().head().ok()??;
                    changed.extend((head != submodule.id).then(|| RepoPath::new(path.as_str())));
                }
                None => changed.push(RepoPath::new(format!("{path}/"))),
            }
        }
        Some(changed)
    }

    fn entry<'s>(&'s self, path: &'s str) -> Option<IndexFile<'s>> {
        self.index.starting_with(path.as_bytes()).next().filter(|file| file.path == path.as_bytes())
    }

    /// The changes for a path that the walk has found, which is `stat` now.
    fn changes_at(&self, path: &str, stat: Option<Stat>) -> Option<Vec<RepoPath>> {
        let (entry, directory) = (self.entry(path), format!("{path}/"));
        let is_watched = |file: &IndexFile| !file.skips_work_tree && !file.is_assumed_unchanged;
        let Some(stat) = stat else {
            let lost = entry.into_iter().chain(self.index.starting_with(directory.as_bytes())).filter(is_watched);
            let lost = Vec::from_iter(lost.map(|file| RepoPath::new(file.path)));
            // It may be there under another spelling of its name.
            let folds = |key| self.repo.config().boolean(key) == Some(true);
            return (lost.is_empty() || !(folds("core.ignoreCase") || folds("core.precomposeUnicode"))).then_some(lost);
        };
        let is_changed = match entry {
            Some(file) => is_watched(&file) && self.is_modified(path, &file, stat)?,
            None if stat.kind == Kind::Directory => false,
            None if self.index.starting_with(directory.as_bytes()).next().is_some() => return None,
            None => stat.kind != Kind::Special,
        };
        Some(Vec::from_iter(is_changed.then(|| RepoPath::new(path))))
    }

    fn is_modified(&self, path: &str, file: &IndexFile, stat: Stat) -> Option<bool> {
        let entry = HeadEntry { mode: file.mode, id: file.id };
        if file.is_conflicted || file.is_intended {
            return Some(true);
        }
        if stat.kind != entry.kind() {
            return None;
        }
        let has_other_mode = stat.kind == Kind::File
            && entry.is_executable() != (stat.mode & 0o100 != 0)
            && self.checkout.compares_executable_bit();
        if has_other_mode {
            return Some(true);
        }
        if stat.kind == Kind::Directory || (stat.matches(file) && stat.is_older_than(self.index.written())) {
            return Some(false);
        }
        // Git sets the size to 0 in an entry that it must not trust.
        if file.bytes != 0 && file.bytes != stat.bytes as u32 {
            return Some(true);
        }
        if stat.kind == Kind::Link {
            let target = self.tree.link_target(path).ok()?.into_os_string().into_encoded_bytes();
            return is_blob(file.id, &target[..], target.len() as u64).then_some(false);
        }
        if is_blob(file.id, self.tree.reader(path).ok()?, stat.bytes) {
            return Some(false);
        }
        let has_attribute = |parent| has_converting_attribute(&self.tree.root().join(parent).join(".gitattributes"));
        (!self.checkout.may_convert() && !parents_of(path).any(has_attribute)).then_some(true)
    }
}
