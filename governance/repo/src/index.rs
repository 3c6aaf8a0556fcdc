//! The index, which holds the next commit. `GIT_INDEX_FILE` is honoured.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::rc::Rc;

use bstr::ByteSlice;
use gix::index::entry::Flags;
use gix::objs::Kind;
use saf_rules::change::Change;
use saf_rules::path::RepoPath;

use crate::diff;
use crate::error::{Context, Result};
use crate::id::Id;
use crate::index_files::IndexFiles;
use crate::objects::{Commit, Objects};

pub struct Index<'r> {
    gix: &'r gix::Repository,
    objects: &'r Objects,
}

/// A file that is marked `assume-unchanged` or `skip-worktree`.
pub struct UnwatchedFile {
    pub path: RepoPath,
    pub id: Id,
    /// Git's own commands then leave the file alone.
    pub skips_work_tree: bool,
}

impl<'r> Index<'r> {
    pub(crate) fn new(gix: &'r gix::Repository, objects: &'r Objects) -> Self {
        Self { gix, objects }
    }

    /// What a commit of the index would change in the tree `base`.
    pub fn diff(&self, base: Id) -> Result<Vec<Change>> {
        let path = self.gix.index_path();
        if !path.exists() {
            return diff::between_trees(self.objects, base, self.objects.empty_tree());
        }
        let file = gix::index::File::at(path, base.kind(), true, Default::default());
        diff::tree_to_index(self.objects, base, &*file.with_context(|| "read the index".to_owned())?)
    }

    /// All its entries, and how they differ from the tree `base`.
    pub fn files(&self, base: Id) -> Result<(IndexFiles, Vec<Change>)> {
        let file = gix::index::File::at_or_default(self.gix.index_path(), base.kind(), true, Default::default());
        let file = file.with_context(|| "read the index".to_owned())?;
        let staged = diff::tree_to_index(self.objects, base, &file)?;
        Ok((IndexFiles::new(file), staged))
    }

    /// Whether Git has built the index for this one commit, as under `commit -a` and `commit PATH`.
    pub fn is_temporary(&self) -> bool {
        self.gix.index_path().extension().is_some_and(|extension| extension == "lock")
    }

    /// Whether the index has `path`, or anything under it.
    pub fn is_tracked(&self, path: &[u8]) -> Result<bool> {
        let Some(index) = self.gix.try_index().with_context(|| "read the index".to_owned())? else { return Ok(false) };
        let below = [path, b"/"].concat();
        Ok(index.entry_index_by_path(path.as_bstr()).is_ok() || index.prefixed_entries(below.as_bstr()).is_some())
    }

    /// The files that `git status` does not look at.
    pub fn unwatched(&self) -> Result<Vec<UnwatchedFile>> {
        let index = self.gix.index_or_empty().with_context(|| "read the index".to_owned())?;
        let flagged =
            index.entries().iter().filter(|it| it.flags.intersects(Flags::ASSUME_VALID | Flags::SKIP_WORKTREE));
        let file = |entry: &gix::index::Entry| UnwatchedFile {
            path: RepoPath::new(entry.path(&index).as_bytes()),
            id: entry.id,
            skips_work_tree: entry.flags.contains(Flags::SKIP_WORKTREE),
        };
        Ok(flagged.map(file).collect())
    }

    /// The commit that Git will most likely make of the index, which is not stored.
    /// An amend, a signature or another committer gives it another id. `None` if Git has not written its tree yet.
    pub fn next_commit(&self, parent: Id, message: &[u8]) -> Result<Option<Rc<Commit>>> {
        let [name, email, date] = ["NAME", "EMAIL", "DATE"].map(|part| std::env::var(format!("GIT_AUTHOR_{part}")));
        let (Ok(name), Ok(email), Ok(date), Some(tree)) = (name, email, date, self.staged_tree()) else {
            return Ok(None);
        };
        let who = format!("{name} <{email}> {}", date.trim_start_matches('@'));
        let data =
            [format!("tree {tree}\nparent {parent}\nauthor {who}\ncommitter {who}\n\n").as_bytes(), message].concat();
        let id =
            gix::objs::compute_hash(parent.kind(), Kind::Commit, &data).with_context(|| "hash a commit".to_owned())?;
        self.objects.parse_commit(id, &data).map(Some)
    }

    /// The root of the index's `TREE` extension. That follows the entries, which are most of the file and not needed.
    fn staged_tree(&self) -> Option<Id> {
        let mut index = File::open(self.gix.index_path()).ok()?;
        let size = index.metadata().ok()?.len();
        [size / 16, size / 4, size].into_iter().find_map(|length| {
            let mut tail = Vec::new();
            index.seek(SeekFrom::Start(size - length)).and_then(|_| index.read_to_end(&mut tail)).ok()?;
            // After the extension's name and size come the root's empty path, its counts in one line, and its id.
            let root = tail.rfind_iter("TREE").find_map(|at| tail.get(at + 8..)?.strip_prefix(b"\0"))?;
            let (_, id) = root.split_once_str("\n").filter(|(counts, _)| !counts.starts_with(b"-"))?;
            Id::try_from(id.get(..self.gix.object_hash().len_in_bytes())?).ok()
        })
    }
}
