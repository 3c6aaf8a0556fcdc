//! Takes a checkout's files and index from one commit to another, and keeps what is uncommitted there.
//!
//! Git works on a copy of the index, so a kill leaves no `index.lock`. The update can be planned and made again from any
//! point at which it was killed, since a file that has the new content merges with it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use saf_engine::{Context, Error, Result};
use saf_repo::{Git, Id, MergedTree, parse_id, poll};
use saf_rules::change::{Change, Entry};
use saf_rules::path::RepoPath;
use tempfile::TempDir;

use super::uncommitted::Uncommitted;

/// An editor's `git status` holds the index for a moment.
const INDEX_TIMEOUT: Duration = Duration::from_secs(2);

pub struct FileUpdate<'c> {
    cx: &'c Context,
    index: IndexCopy<'c>,
    /// The trees of the files, before and after.
    pub files: [Id; 2],
    /// The tree of the index afterwards.
    staged: Id,
}

/// The update, or the paths whose uncommitted content is in its way.
pub type Planned<'c> = std::result::Result<FileUpdate<'c>, Vec<RepoPath>>;

impl<'c> FileUpdate<'c> {
    /// Changes nothing.
    pub fn plan(cx: &'c Context, from: Id, to: Id, uncommitted: &Uncommitted) -> Result<Planned<'c>> {
        let (repo, index) = (cx.repo(), IndexCopy::of(cx)?);
        let trees = [repo.objects().commit(from)?.tree, repo.objects().commit(to)?.tree];
        let changes = repo.diff_trees(trees[0], trees[1])?;
        let changed = HashSet::<_>::from_iter(changes.iter().map(|change| repo.work_tree_path(&change.path)));
        let dirty = HashSet::<_>::from_iter(uncommitted.all().iter().map(|dirty| &dirty.path));
        let unwatched = HashSet::<_>::from_iter(repo.index().unwatched()?.into_iter().map(|file| file.path));
        let (mut in_the_way, mut shared) = (Vec::new(), Vec::new());
        for Change { path, old, new } in changes.iter().filter(|change| !is_submodule(change)) {
            let file = repo.work_tree_path(path);
            // Where names ignore case, a file that is being renamed seems to be at its new name already.
            let is_renamed = || changed.iter().any(|it| *it != file && it.as_os_str().eq_ignore_ascii_case(&file));
            let is_there = old.is_none() && is_file(&file) && !is_renamed();
            // Git would overwrite an ignored file unasked.
            let is_blocked = match old {
                None if is_there => differs(cx, &file, new.as_ref())?,
                None => is_occupied(cx.work_dir()?, &file, &changed),
                Some(old) => unwatched.contains(path) && differs(cx, &file, Some(old))?,
            };
            if is_blocked {
                in_the_way.push(path.clone());
            } else if is_there || dirty.contains(path) {
                shared.push(path.clone());
            }
        }
        if !in_the_way.is_empty() {
            return Ok(Err(in_the_way));
        }
        if shared.is_empty() {
            return Ok(Ok(Self { cx, index, files: trees, staged: trees[1] }));
        }
        let staged = index.write_tree()?;
        index.on_paths(&["update-index", "--add", "--remove", "--replace"], &shared)?;
        let files = index.write_tree()?;
        let merge = |tree| repo.merger().commits(Some(from), repo.objects().write_commit(tree, &[from], "", 0)?, to);
        Ok(match (merge(staged)?, merge(files)?) {
            (MergedTree::Clean(staged), MergedTree::Clean(new)) => Ok(Self { cx, index, files: [files, new], staged }),
            (MergedTree::Conflicts(paths), _) | (_, MergedTree::Conflicts(paths)) => Err(paths),
        })
    }

    /// Returns false if someone else has written the index meanwhile. The update must then be planned again.
    pub fn apply(self, lock: &File) -> Result<bool> {
        let [old, new] = self.files.map(|tree| tree.to_string());
        let read_tree = || self.index.git(["read-tree", "--no-recurse-submodules", "-m"]);
        let check_out = || read_tree().args(["-u", &old, &new]).holding(lock).in_own_process_group().run();
        if check_out().is_err() {
            // Git takes a file whose time has changed for an edited one.
            self.index.git(["update-index", "-q", "--refresh"]).output()?;
            check_out()?;
        }
        if self.staged != self.files[1] {
            read_tree().args(["-i", &new, &self.staged.to_string()]).run()?;
        }
        self.index
            .install()
            .map_err(|error| Error::new(format!("cannot write {}: {error}", lock_of(self.cx).display())))
    }

    pub fn is_index_locked(cx: &Context) -> bool {
        lock_of(cx).exists()
    }

    /// After a kill, writes the files that Git had removed or begun to write on its way between these trees.
    pub fn mend_torn_files(cx: &Context, [old, new]: [Id; 2]) -> Result<()> {
        // A lock of Git's that is held for long has another index in it.
        let next = fs::read(next_index(cx)).unwrap_or_default();
        let is_ours = || fs::read(lock_of(cx)).is_ok_and(|lock| next.starts_with(&lock));
        if matches!(poll(INDEX_TIMEOUT, || Ok((!is_ours()).then_some(()))), Ok(None)) {
            let _ = fs::remove_file(lock_of(cx));
        }
        let blob = |id: &str| parse_id(id).and_then(|id| cx.repo().objects().blob(id).ok()).unwrap_or_default();
        let is_torn = |change: &Change| {
            let Some(new) = change.new.as_ref().filter(|_| !is_submodule(change)) else { return false };
            let file = cx.repo().work_tree_path(&change.path);
            let Ok(content) = fs::read(&file) else { return file.symlink_metadata().is_err() };
            blob(&new.id).starts_with(&content) && change.old.as_ref().is_none_or(|old| blob(&old.id) != content)
        };
        let torn = Vec::from_iter(cx.repo().diff_trees(old, new)?.into_iter().filter(is_torn).map(|it| it.path));
        let index = IndexCopy::of(cx)?;
        index.git(["read-tree", &new.to_string()]).run()?;
        // Without `--force` it would leave a part of a file. With it, it would remove a file that has a directory's name.
        let torn = torn.into_iter().filter(|path| !cx.repo().work_tree_path(path).ancestors().skip(1).any(is_file));
        index.on_paths(&["checkout-index", "--force"], &Vec::from_iter(torn))
    }
}

pub fn is_submodule(change: &Change) -> bool {
    change.new.as_ref().or(change.old.as_ref()).is_some_and(|it| it.mode == Entry::SUBMODULE)
}

fn is_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| !found.is_dir())
}

/// Whether `file` is a regular one with other content than `entry`. It may be a secret, so it is not stored.
fn differs(cx: &Context, file: &Path, entry: Option<&Entry>) -> Result<bool> {
    if !file.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Ok(false);
    }
    let id = cx.repo().git(["hash-object", "--"]).args([file]).inside(cx.work_dir()?).run()?;
    Ok(entry.is_none_or(|entry| entry.id.as_bytes() != id.trim()))
}

/// Whether adding `file` would destroy a file above or below it that is not among the `changed` ones.
fn is_occupied(top: &Path, file: &Path, changed: &HashSet<PathBuf>) -> bool {
    fn has_others(path: &Path, changed: &HashSet<PathBuf>) -> bool {
        match is_file(path) {
            true => !changed.contains(path),
            false => fs::read_dir(path).into_iter().flatten().flatten().any(|it| has_others(&it.path(), changed)),
        }
    }
    let above = file.ancestors().skip(1).take_while(|directory| *directory != top).find(|directory| is_file(directory));
    has_others(above.unwrap_or(file), changed)
}

fn lock_of(cx: &Context) -> PathBuf {
    cx.repo().git_dir().join("index.lock")
}

fn next_index(cx: &Context) -> PathBuf {
    cx.repo().git_dir().join("index.saf")
}

struct IndexCopy<'c> {
    cx: &'c Context,
    directory: TempDir,
    original: Vec<u8>,
}

impl<'c> IndexCopy<'c> {
    fn of(cx: &'c Context) -> Result<Self> {
        let copy = || {
            let directory = tempfile::tempdir()?;
            copy_with_time(&cx.repo().git_dir().join("index"), &directory.path().join("index"))?;
            io::Result::Ok(Self { cx, original: fs::read(directory.path().join("index"))?, directory })
        };
        copy().map_err(|error| Error::new(format!("cannot copy the index: {error}")))
    }

    fn path(&self) -> PathBuf {
        self.directory.path().join("index")
    }

    /// It runs in the user's directory, which Git then does not remove.
    fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Git {
        self.cx.repo().git(args).env("GIT_INDEX_FILE", self.path())
    }

    fn on_paths(&self, command: &[&str], paths: &[RepoPath]) -> Result<()> {
        let input = bstr::concat(paths.iter().map(|path| [path.as_bytes().as_bytes(), b"\0"].concat()));
        let git = self.cx.repo().git(command).args(["-z", "--stdin"]).inside(self.cx.work_dir()?);
        Ok(git.env("GIT_INDEX_FILE", self.path()).input(input).run().map(drop)?)
    }

    fn write_tree(&self) -> Result<Id> {
        parse_id(self.git(["write-tree"]).run()?.trim()).ok_or_else(|| Error::new("Git gave no id for the index"))
    }

    /// Makes the copy the index, unless that has changed. The lock is made whole and goes by the rename, which is the
    /// only slow step and which a kill does not interrupt.
    fn install(&self) -> io::Result<bool> {
        let (index, next, lock) = (self.cx.repo().git_dir().join("index"), next_index(self.cx), lock_of(self.cx));
        // One that a kill has left may be a link to the index.
        saf_store::if_present(fs::remove_file(&next))?;
        copy_with_time(&self.path(), &next)?;
        // Some file systems have no links.
        let copy = |_| File::create_new(&lock).and_then(|_| copy_with_time(&next, &lock));
        let take_lock = || match fs::hard_link(&next, &lock).or_else(copy) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(None),
            taken => taken.map(Some),
        };
        poll(INDEX_TIMEOUT, take_lock)?.ok_or(ErrorKind::AlreadyExists)?;
        let replaced = match fs::read(&index) {
            Ok(present) if present == self.original => fs::rename(&lock, &index).map(|()| true),
            read => read.map(|_| false),
        };
        if !matches!(replaced, Ok(true)) {
            fs::remove_file(&lock)?;
        }
        fs::remove_file(&next).and(replaced)
    }
}

/// Git trusts an entry's times only if they are older than the index.
fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let time = from.metadata()?.modified()?;
    fs::copy(from, to)?;
    File::options().write(true).open(to)?.set_modified(time)
}
