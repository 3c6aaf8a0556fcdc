//! What one line of work has at a path.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::path::Path;
use std::rc::Rc;

use bstr::ByteSlice;
use saf_engine::landed::edits;
use saf_engine::{Error, Result};
use saf_repo::{Id, IndexFile, IndexFiles, WorktreeHead, edits_between, parse_id};
use saf_rules::change::{Change, Entry};
use saf_rules::forecast::Edits;
use saf_rules::hash::quick_hash;
use saf_rules::path::RepoPath;
use saf_snapshot::may_convert;

use crate::lines::{Line, Lines};

/// A larger file is judged by its size and time.
const MAX_READ_BYTES: u64 = 8 << 20;
const DIRECTORY: u32 = 0o040_000;

pub struct Version {
    /// From the fork to the tip. The two sides may be the same, and may be directories.
    pub committed: Change,
    pub uncommitted: Option<Uncommitted>,
}

pub struct Uncommitted {
    hash: u64,
    /// With Git's line endings. `None` if it is gone, very large or no plain file.
    content: Option<Vec<u8>>,
}

impl Version {
    pub fn has_committed_change(&self) -> bool {
        // That a directory has other content now is no change to a file of its name.
        let Change { old, new, .. } = &self.committed;
        old != new && !(is_directory(old) && is_directory(new))
    }

    /// It changes whenever the file does.
    pub fn hash(&self) -> u64 {
        quick_hash((&self.committed.old, &self.committed.new, self.uncommitted.as_ref().map(|it| it.hash)))
    }
}

pub fn is_directory(entry: &Option<Entry>) -> bool {
    entry.as_ref().is_some_and(|entry| entry.mode == DIRECTORY)
}

/// Reads the versions of one path. Most lines of work have the same, so it reads each only once.
pub struct Versions<'a> {
    lines: &'a Lines<'a>,
    pub path: RepoPath,
    entries: RefCell<HashMap<Id, Option<Entry>>>,
    blobs: RefCell<HashMap<Id, Rc<Vec<u8>>>>,
}

impl<'a> Versions<'a> {
    pub fn new(lines: &'a Lines<'a>, path: RepoPath) -> Self {
        Self { lines, path, entries: RefCell::default(), blobs: RefCell::default() }
    }

    /// Whether the commits of `line` may have changed it, or have made a directory of it.
    pub fn may_be_committed_in(&self, line: &Line) -> bool {
        line.work.may_change(self.path.as_bytes()) || line.work.may_change(&[self.path.as_bytes(), &b"/"[..]].concat())
    }

    pub fn of(&self, line: &Line) -> Result<Version> {
        let tip = if self.may_be_committed_in(line) { line.tip } else { line.work.fork };
        let mut version = self.between(line.work.fork, tip)?;
        if let Some(worktree) = line.files()
            && line
                .uncommitted
                .as_ref()
                .is_none_or(|paths| paths.contains(&self.path) || is_directory(&version.committed.new))
        {
            version.uncommitted = self.uncommitted(worktree, &version.committed.new)?;
        }
        Ok(version)
    }

    pub fn between(&self, old: Id, new: Id) -> Result<Version> {
        let committed = Change { path: self.path.clone(), old: self.entry(old)?, new: self.entry(new)? };
        Ok(Version { committed, uncommitted: None })
    }

    /// The hunks from the fork to `version`; `None` unless both are text.
    pub fn edits(&self, version: &Version) -> Option<Edits> {
        let (Lines { repo, memo, .. }, Change { old, new, .. }) = (self.lines, &version.committed);
        let Some(file) = &version.uncommitted else { return edits(repo, memo, old.as_ref(), new.as_ref()) };
        let (old, content) = (old.as_ref().filter(|old| old.is_file())?, file.content.as_ref()?);
        let find = || self.blob(old).map(|blob| edits_between(&blob, content));
        memo.get_or_find(("uncommitted edits", old, file.hash), find).ok()?
    }

    /// `false` if a partial clone has left a side of `version` on its remote.
    pub fn is_fetched(&self, version: &Version) -> bool {
        let sides = [&version.committed.old, &version.committed.new].into_iter().flatten();
        let mut blobs = sides.filter(|entry| entry.is_file()).filter_map(|entry| parse_id(&entry.id));
        !self.lines.is_partial_clone || !blobs.any(|id| self.lines.repo.objects().is_promised(id))
    }

    fn entry(&self, commit: Id) -> Result<Option<Entry>> {
        if let Some(known) = self.entries.borrow().get(&commit) {
            return Ok(known.clone());
        }
        let find = || self.lines.repo.objects().entry_in(commit, &self.path);
        let entry = self.lines.memo.get_or_find(("entry", commit, self.path.as_bytes()), find)?;
        self.entries.borrow_mut().insert(commit, entry.clone());
        Ok(entry)
    }

    fn blob(&self, entry: &Entry) -> Result<Rc<Vec<u8>>> {
        let id = parse_id(&entry.id).ok_or_else(|| Error::new("a tree names no object"))?;
        if let Some(known) = self.blobs.borrow().get(&id) {
            return Ok(known.clone());
        }
        let blob = Rc::new(self.lines.repo.objects().blob(id)?);
        self.blobs.borrow_mut().insert(id, blob.clone());
        Ok(blob)
    }

    /// `None` if the worktree has its `committed` version.
    fn uncommitted(&self, worktree: &WorktreeHead, committed: &Option<Entry>) -> Result<Option<Uncommitted>> {
        let name = self.path.as_bytes().to_path_lossy();
        let file = worktree.top.join(&name);
        let has_directory = is_directory(committed);
        let committed = committed.as_ref().filter(|entry| entry.mode != DIRECTORY);
        let other = |what: &str| Some(Uncommitted { hash: quick_hash(what), content: None });
        let found = match (file.symlink_metadata(), committed) {
            (Ok(found), _) => found,
            (Err(error), _) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Err(Error::new(error));
            }
            (Err(_), None) => return Ok(other("deleted").filter(|_| has_directory)),
            (Err(_), Some(_)) => return Ok(other("deleted").filter(|_| !self.is_left_out(worktree))),
        };
        if found.is_dir() {
            return Ok(other("directory").filter(|_| committed.is_some_and(|entry| entry.mode != Entry::SUBMODULE)));
        }
        let Some(mut content) = read(&file, &found)? else {
            let is_clean = committed.is_some_and(|entry| self.is_clean_in_index(worktree, &file, &found, entry));
            return Ok(other(&saf_store::stamp(&file)).filter(|_| !is_clean));
        };
        if let Some(entry) = committed.filter(|entry| entry.mode != Entry::SUBMODULE) {
            let blob = self.blob(entry)?;
            if content == *blob {
                return Ok(other("mode").filter(|_| self.has_other_mode(&found, entry)));
            }
            if may_convert(self.lines.repo, &worktree.top, &name) {
                let has_other_endings = content.contains_str("\r\n") && !blob.contains_str("\r\n");
                if has_other_endings {
                    content = content.replace("\r\n", "\n");
                }
                if content == *blob || self.is_clean_in_index(worktree, &file, &found, entry) {
                    return Ok(None);
                }
            }
        }
        Ok(Some(Uncommitted { hash: quick_hash(&content), content: found.is_file().then_some(content) }))
    }

    fn has_other_mode(&self, found: &Metadata, entry: &Entry) -> bool {
        #[cfg(unix)]
        let differs = (std::os::unix::fs::MetadataExt::mode(found) ^ entry.mode) & 0o100 != 0;
        #[cfg(not(unix))]
        let differs = false;
        differs
            && found.is_file()
            && entry.is_file()
            && self.lines.repo.config().boolean("core.fileMode") != Some(false)
    }

    /// Whether a sparse checkout does without the file.
    fn is_left_out(&self, worktree: &WorktreeHead) -> bool {
        let path = self.path.as_bytes();
        // A sparse index has one entry for a directory that is left out.
        let mut names = path.find_iter("/").map(|at| &path[..=at]).chain([path]);
        let skips = |index: IndexFiles| names.any(|name| find(&index, name).is_some_and(|it| it.skips_work_tree));
        worktree.git_dir.join("info/sparse-checkout").exists() && worktree.index().is_ok_and(skips)
    }

    /// Whether Git last saw the file as it is, and as `entry`. Only Git knows what a filter, such as LFS, makes of it.
    fn is_clean_in_index(&self, worktree: &WorktreeHead, file: &Path, found: &Metadata, entry: &Entry) -> bool {
        let index = worktree.git_dir.join("index");
        if found.modified().ok() > index.metadata().and_then(|index| index.modified()).ok() {
            return false;
        }
        let modified = found.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        let modified = modified.and_then(|time| i64::try_from(time.as_nanos()).ok());
        let find = || {
            worktree.index().map(|index| {
                find(&index, self.path.as_bytes()).is_some_and(|seen| {
                    (seen.bytes, Some(seen.modified), Some(seen.id))
                        == (found.len() as u32, modified, parse_id(&entry.id))
                })
            })
        };
        let key = ("clean", file, found.len(), modified, entry, saf_store::stamp(index));
        self.lines.memo.get_or_find(key, find).unwrap_or(false)
    }
}

fn find<'i>(index: &'i IndexFiles, path: &'i [u8]) -> Option<IndexFile<'i>> {
    index.starting_with(path).next().filter(|file| file.path == path)
}

/// What Git would store, before any conversion. `None` for a very large file, or one such as a pipe.
fn read(file: &Path, found: &Metadata) -> Result<Option<Vec<u8>>> {
    if found.is_symlink() {
        return Ok(Some(file.read_link().map_err(Error::new)?.into_os_string().into_encoded_bytes()));
    }
    (found.is_file() && found.len() <= MAX_READ_BYTES).then(|| std::fs::read(file).map_err(Error::new)).transpose()
}
