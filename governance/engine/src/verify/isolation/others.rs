//! The repository's other work trees, and where their files are in the checkout under test.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use saf_repo::{Git, Id, Repo};

use crate::Result;

pub struct OtherCheckouts {
    /// The checkout under test, which has the files of `commit`.
    pub ours: PathBuf,
    pub commit: Id,
    pub tops: Vec<PathBuf>,
    /// They are kept open so that each index is read only once.
    opened: RefCell<HashMap<PathBuf, Option<Repo>>>,
}

/// The tops of all the repository's work trees.
pub fn tops(repo: &Repo) -> Result<Vec<PathBuf>> {
    let listed = repo.worktrees().list()?.into_iter().map(|(top, _)| top).chain(repo.work_dir().map(Path::to_owned));
    Ok(listed.flat_map(dunce::canonicalize).collect())
}

impl OtherCheckouts {
    pub fn new(repo: &Repo, ours: &Path, commit: Id) -> Result<Self> {
        let mut tops = tops(repo)?;
        tops.retain(|top| top != ours);
        Ok(Self { ours: ours.to_owned(), commit, tops, opened: RefCell::default() })
    }

    /// The other checkout that `path` leads into, and the path relative to its top.
    pub fn locate(&self, path: &Path) -> Option<(&Path, PathBuf)> {
        // The path may exist only on the branch under test, so only its longest existing ancestor is resolved.
        let real =
            path.ancestors().find_map(|it| Some(dunce::canonicalize(it).ok()?.join(path.strip_prefix(it).ok()?)))?;
        let top = self.tops.iter().filter(|top| real.starts_with(top)).max_by_key(|top| top.as_os_str().len())?;
        // Ours may lie inside another, as under `.claude/worktrees/`.
        if real.starts_with(&self.ours) && self.ours.starts_with(top) {
            return None;
        }
        Some((top, real.strip_prefix(top).ok()?.components().collect()))
    }

    /// Our own version of `path`, if that is part of the project in another checkout, even if the branch
    /// has deleted it. An untracked file there, such as a virtual environment, has none.
    pub fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        let (top, inside) = self.locate(path)?;
        let ours = PathBuf::from_iter(self.ours.components().chain(inside.components()));
        let is_tracked = || {
            let name = inside.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            let mut opened = self.opened.borrow_mut();
            let repo = opened.entry(top.to_owned()).or_insert_with(|| Repo::open(top).ok());
            repo.as_ref().is_some_and(|repo| repo.index().is_tracked(name.as_bytes()).unwrap_or(false))
        };
        (!inside.starts_with(".git") && (ours.exists() || is_tracked())).then_some(ours)
    }

    /// Whether the checkout at `top` has exactly the files under test, as in a CI job. Testing it is then fine.
    pub fn has_the_same_files(&self, top: &Path) -> bool {
        let lists_nothing = |args: &[&str]| Git::new(args).inside(top).run().is_ok_and(|listed| listed.is_empty());
        lists_nothing(&["--no-optional-locks", "diff", "--name-only", &self.commit.to_string(), "--"])
            && lists_nothing(&["ls-files", "--others", "--exclude-standard"])
    }
}
