//! The files of a work tree, as `git add` would store them.

use std::cell::{OnceCell, RefCell};
use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bstr::{BStr, BString, ByteSlice};
use gix::attrs::StateRef;
use gix::filter::plumbing::pipeline::CrlfRoundTripCheck;
use gix::index::entry::{Flags, Mode, Stat};
use gix::worktree::Stack;
use gix::worktree::stack::state::ignore::Source;

use super::attributes::{Attributes, case_of};
use super::file::{Content, EXECUTABLE, File, PLAIN, SYMLINK, directories_of, join};
use crate::config::Config;
use crate::error::{Context, Result};
use crate::id::{Id, parse_id};
use crate::objects::{LARGE_BLOB, Objects};

pub(super) const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/v1\n";

pub(super) struct Disk<'r> {
    gix: &'r gix::Repository,
    objects: &'r Objects,
    top: PathBuf,
    git_dir: PathBuf,
    /// It is slow to load, so only unusual files need it.
    index: OnceCell<Option<gix::index::File>>,
    ignore: RefCell<Option<Stack>>,
}

impl<'r> Disk<'r> {
    /// `None` if the work tree is gone.
    pub fn open(gix: &'r gix::Repository, objects: &'r Objects, top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let git_dir = match fs::metadata(&dot_git) {
            Ok(found) if found.is_dir() => dot_git,
            Ok(_) => gix::discover::path::from_gitdir_file(&dot_git).ok()?,
            // `core.worktree` and `GIT_WORK_TREE` need no `.git`.
            Err(_) if dunce::canonicalize(gix.workdir()?).is_ok_and(|own| own == top) => gix.git_dir().to_owned(),
            Err(_) => return None,
        };
        Some(Self { gix, objects, top: top.to_owned(), git_dir, index: OnceCell::new(), ignore: RefCell::default() })
    }

    pub fn path(&self, path: &BStr) -> PathBuf {
        self.top.join(path.to_path_lossy())
    }

    /// The commits that an unfinished merge has brought into the files.
    pub fn merge_heads(&self) -> Vec<Id> {
        let heads = fs::read(self.git_dir.join("MERGE_HEAD")).unwrap_or_default();
        heads.lines().filter_map(parse_id).filter(|id| self.objects.contains(*id)).collect()
    }

    /// Like Git, it follows no symlink on the way.
    pub fn metadata(&self, path: &BStr) -> Option<Metadata> {
        let stat = |path| fs::symlink_metadata(self.path(path)).ok();
        stat(path).filter(|_| directories_of(path).all(|directory| stat(directory).is_some_and(|it| it.is_dir())))
    }

    /// The names in a directory, and whether each is a directory.
    pub fn list(&self, directory: &BStr) -> impl Iterator<Item = (BString, bool)> {
        let entries = fs::read_dir(self.path(directory)).into_iter().flatten().flatten();
        let named = entries.filter_map(|entry| {
            Some((gix::path::os_string_into_bstring(entry.file_name()).ok()?, entry.file_type().ok()?.is_dir()))
        });
        named.filter(|(name, _)| name != ".git")
    }

    /// Whether Git has left out this file or directory: by a sparse checkout, or since it is still making the worktree.
    pub fn is_left_out(&self, path: &BStr) -> bool {
        let Some(index) = self.index() else { return true };
        let is_skipped = |entry: &gix::index::Entry| entry.flags.contains(Flags::SKIP_WORKTREE);
        let below = index.prefixed_entries(join(path, b"").as_bstr());
        // A sparse index has one entry for a whole directory.
        let mut above = directories_of(path).filter_map(|it| index.entry_index_by_path(join(it, b"").as_bstr()).ok());
        index.entry_by_path(path).is_some_and(is_skipped)
            || below.is_some_and(|entries| entries.iter().all(is_skipped))
            || above.next().is_some()
    }

    /// Whether `git add --all` would pass over something that is not committed.
    pub fn is_ignored(&self, path: &BStr, is_directory: bool) -> Result<bool> {
        let action = || "read the ignore rules".to_owned();
        let mut stack = self.ignore.borrow_mut();
        let stack = match &mut *stack {
            Some(stack) => stack,
            none => {
                let empty = gix::index::State::new(self.gix.object_hash());
                let own = self.gix.excludes(&empty, None, Source::WorktreeThenIdMappingIfNotSkipped);
                let rules = own.with_context(action)?.state().clone();
                none.insert(Stack::new(&self.top, rules, case_of(self.gix), Vec::new(), Vec::new()))
            }
        };
        let mode = if is_directory { Mode::DIR } else { Mode::FILE };
        let is_staged = |index: &gix::index::File| {
            index.entry_by_path(path).is_some() || index.prefixed_entries(join(path, b"").as_bstr()).is_some()
        };
        Ok(stack.at_entry(path, Some(mode), self.objects).with_context(action)?.is_excluded()
            && !self.index().is_some_and(is_staged))
    }

    /// Reads the file or symlink that has this `metadata`. `None` if it has gone since.
    pub fn read(
        &self,
        path: &BStr,
        metadata: &Metadata,
        committed: Option<&File>,
        attributes: impl FnOnce() -> Result<Attributes>,
    ) -> Result<Option<File>> {
        let (hash, place, mode) = (self.gix.object_hash(), self.path(path), self.mode(metadata, committed));
        if metadata.len() > LARGE_BLOB {
            let changed = File::too_large(hash, mode, place.as_os_str().as_encoded_bytes())?;
            return Ok(self.staged(path, mode).or(Some(changed)));
        }
        let bytes = match metadata.is_symlink() {
            true => fs::read_link(&place).map(|target| {
                gix::path::to_unix_separators_on_windows(target.as_os_str().as_encoded_bytes().as_bstr()).to_vec()
            }),
            false => fs::read(&place),
        };
        let bytes = match bytes {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| format!("read `{}`", place.display()))?,
        };
        let file = File::of_bytes(hash, mode, &bytes)?;
        if mode == SYMLINK || committed.is_some_and(|committed| committed.id == file.id) {
            return Ok(Some(file));
        }

        let attributes = attributes()?;
        let filter = attributes.get("filter");
        if let StateRef::Value(filter) = filter.as_ref() {
            if let Some(staged) = self.staged(path, mode) {
                return Ok(Some(staged));
            }
            // Its own filter would copy the file into `.git`.
            if filter.as_bstr() == "lfs" {
                return File::of_bytes(hash, mode, &lfs_pointer(bytes)?).map(Some);
            }
        }
        match self.convert(path, &bytes, committed, &attributes) {
            Some(converted) if converted != bytes => File::of_bytes(hash, mode, &converted).map(Some),
            _ => Ok(Some(file)),
        }
    }

    fn mode(&self, metadata: &Metadata, committed: Option<&File>) -> u32 {
        let is_off = |key| Config::of(self.gix).boolean(key) == Some(false);
        let seen = if gix_fs::is_executable(metadata) { EXECUTABLE } else { PLAIN };
        let committed = committed.map(|file| file.mode);
        let kept = if committed == Some(EXECUTABLE) { EXECUTABLE } else { PLAIN };
        if metadata.is_symlink() || committed == Some(SYMLINK) && is_off("core.symlinks") {
            SYMLINK
        } else if seen != kept && (cfg!(windows) || is_off("core.fileMode")) {
            kept
        } else {
            seen
        }
    }

    /// Applies the clean filter, the encoding, `ident` and the line endings. `None` if one of them fails.
    fn convert(&self, path: &BStr, bytes: &[u8], committed: Option<&File>, attributes: &Attributes) -> Option<Vec<u8>> {
        let mut options = gix::filter::Pipeline::options(self.gix).ok()?;
        options.crlf_roundtrip_check = CrlfRoundTripCheck::Skip;
        let mut filters = gix::filter::plumbing::Pipeline::new(Default::default(), self.gix.object_hash(), options);
        // Git keeps the CRLF of a file that it has stored with them.
        let mut stored = |buffer: &mut Vec<u8>| {
            let Some(Ok(Content::Bytes(bytes))) = committed.map(|file| file.content(self.objects)) else {
                return Ok(None);
            };
            *buffer = bytes.to_vec();
            Ok(Some(()))
        };
        let path = path.to_path_lossy();
        let mut output = filters.convert_to_git(bytes, &path, &mut |_, all| attributes.fill(all), &mut stored).ok()?;
        let mut converted = Vec::new();
        output.read_to_end(&mut converted).ok()?;
        Some(converted)
    }

    /// What the index has for a file that has not been touched since.
    fn staged(&self, path: &BStr, mode: u32) -> Option<File> {
        let entry = self.index()?.entry_by_path(path)?;
        let now = Stat::from_fs(&gix::index::fs::Metadata::from_path_no_follow(&self.path(path)).ok()?).ok()?;
        ((now.mtime, now.size) == (entry.stat.mtime, entry.stat.size)).then(|| File::stored(mode, entry.id))
    }

    fn index(&self) -> Option<&gix::index::File> {
        let load =
            || gix::index::File::at(self.git_dir.join("index"), self.gix.object_hash(), true, Default::default());
        self.index.get_or_init(|| load().ok()).as_ref()
    }
}

fn lfs_pointer(content: Vec<u8>) -> Result<Vec<u8>> {
    if content.is_empty() || content.starts_with_str(LFS_POINTER) {
        return Ok(content);
    }
    let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha256);
    hasher.update(&content);
    let digest = hasher.try_finalize().with_context(|| "hash a file".to_owned())?;
    Ok(format!("{LFS_POINTER}oid sha256:{digest}\nsize {}\n", content.len()).into_bytes())
}
