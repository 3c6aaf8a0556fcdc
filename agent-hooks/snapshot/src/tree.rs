//! The files under the root. Each directory is opened from the one above it and never through a link,
//! so a directory that is replaced by a link between a check and a write cannot lead outside the root.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cap_fs_ext::{DirExt, MetadataExt};
use cap_std::fs::{Dir, File, Metadata};
use saf_engine::{CommandResult, Result};
use saf_rules::code::Code;

use crate::error::{io_error, refusal};
use crate::fail_point::step;
use crate::parallel::map_in_parallel;
use crate::platform::{self, open};
use crate::stat::Stat;
use crate::state::{PathState, copy_hashing};

/// New content is written under this name plus a number, and then renamed. The work tree's lock keeps two processes
/// from using the same name.
pub const TEMP_PREFIX: &str = ".saf-workspace.tmp";

pub struct Tree {
    root: PathBuf,
    top: Dir,
}

/// A path's new content, under a temporary name in the same directory. Dropping it removes it, unless it was placed.
pub struct TempFile<'t> {
    tree: &'t Tree,
    parent: &'t str,
    name: String,
    is_placed: bool,
}

impl Drop for TempFile<'_> {
    fn drop(&mut self) {
        if !self.is_placed
            && let Ok(Ok(directory)) = self.tree.directory(self.parent)
        {
            let _ = directory.remove_file(&self.name);
        }
    }
}

pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The path of `name` in `directory`, which is empty for the root.
pub fn join(directory: &str, name: String) -> String {
    if directory.is_empty() { name } else { format!("{directory}/{name}") }
}

/// The directories above `path`, from the top down.
pub fn parents_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// Whether `path` is `directory`, or below it.
pub fn is_within(path: &str, directory: &str) -> bool {
    directory.is_empty() || path.strip_prefix(directory).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

impl Tree {
    pub fn open(root: &Path) -> CommandResult<Self> {
        let invalid = |why: String| refusal(Code::RootInvalid, &root.to_string_lossy(), why);
        // `components` drops a trailing `/`, which would make the system follow a link.
        let found =
            PathBuf::from_iter(root.components()).symlink_metadata().map_err(|error| invalid(error.to_string()))?;
        if !found.is_dir() {
            return Err(invalid("the root must be a real directory, and not a link".to_owned()));
        }
        let open = |root: PathBuf| Ok(Self { top: Dir::open_ambient_dir(&root, cap_std::ambient_authority())?, root });
        dunce::canonicalize(root).and_then(open).map_err(|error| invalid(error.to_string()))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Opens the directory at `path`. The inner error is the file or link in its way, or `None` if a part is missing.
    fn directory(&self, path: &str) -> io::Result<std::result::Result<Dir, Option<Metadata>>> {
        let mut directory = None;
        for name in path.split('/').filter(|name| !name.is_empty()) {
            let above = directory.as_ref().unwrap_or(&self.top);
            match above.open_dir_nofollow(name) {
                Ok(below) => directory = Some(below),
                Err(error) => {
                    let found = unless_absent(above.symlink_metadata(name))?;
                    return if found.as_ref().is_some_and(Metadata::is_dir) { Err(error) } else { Ok(Err(found)) };
                }
            }
        }
        directory.map_or_else(|| self.top.try_clone(), Ok).map(Ok)
    }

    /// Refuses a path that leads through a link, or to anything but a plain file with one link or an allowed directory.
    pub fn check_boundary(&self, path: &str, may_be_directory: bool) -> CommandResult<()> {
        let (parent, name) = split(path);
        let (found, is_last) = match self.directory(parent).map_err(io_error(path))? {
            Ok(directory) => (unless_absent(directory.symlink_metadata(name)).map_err(io_error(path))?, true),
            Err(in_the_way) => (in_the_way, false),
        };
        let (code, why) = match found {
            Some(found) if found.is_symlink() => (Code::PathSymlinkEscape, "it is a link, or leads through one"),
            Some(_) if !is_last => (Code::PathNotFile, "a part of it is not a directory"),
            Some(found) if found.is_file() && found.nlink() > 1 => {
                (Code::PathHardlinkDenied, "the file has several links")
            }
            Some(found) if !(found.is_file() || (found.is_dir() && may_be_directory)) => {
                (Code::PathNotFile, "it is not a plain file")
            }
            _ => return Ok(()),
        };
        Err(refusal(code, path, why))
    }

    /// What is at `path` now. A path that leads through a link or a file counts as absent.
    pub fn observe(&self, path: &str) -> Result<PathState> {
        let (parent, name) = split(path);
        let found = self
            .directory(parent)
            .and_then(|parent| parent.map_or(Ok(PathState::Absent), |parent| observe(&parent, name)));
        found.map_err(io_error(path))
    }

    /// `None` if `path` is absent, or leads through a link or a file.
    pub(crate) fn stat(&self, path: &str) -> io::Result<Option<Stat>> {
        let (parent, name) = split(path);
        let Ok(directory) = self.directory(parent)? else { return Ok(None) };
        Ok(unless_absent(directory.symlink_metadata(name))?.as_ref().map(Stat::of))
    }

    pub(crate) fn link_target(&self, path: &str) -> io::Result<PathBuf> {
        let (parent, name) = split(path);
        self.directory(parent)?.map_err(|_| ErrorKind::NotFound)?.read_link_contents(name)
    }

    /// When the file at `path` was created, if the system records that, and when it was last written.
    /// `None` unless it is a plain file with one link.
    pub fn times(&self, path: &str) -> Option<(Option<SystemTime>, SystemTime)> {
        let (parent, name) = split(path);
        let found = self.directory(parent).ok()?.ok()?.symlink_metadata(name).ok()?;
        let times = (found.created().ok().map(|time| time.into_std()), found.modified().ok()?.into_std());
        (found.is_file() && found.nlink() == 1).then_some(times)
    }

    pub fn reader(&self, path: &str) -> io::Result<File> {
        let (parent, name) = split(path);
        self.readers(parent)?(name)
    }

    /// Opens any number of files by their names in `directory`.
    pub(crate) fn readers(&self, directory: &str) -> io::Result<impl Fn(&str) -> io::Result<File>> {
        let directory = self.directory(directory)?.map_err(|_| ErrorKind::NotFound)?;
        Ok(move |name: &str| open(&directory, name))
    }

    /// The names in a directory, each with whether it is a directory. A name that is not UTF-8 is `None`.
    pub fn list(&self, path: &str) -> Result<Vec<(Option<String>, bool)>> {
        let list = || {
            let Ok(directory) = self.directory(path)? else { return Ok(Vec::new()) };
            let describe =
                |entry: cap_std::fs::DirEntry| Ok((entry.file_name().into_string().ok(), entry.file_type()?.is_dir()));
            directory.entries()?.map(|entry| describe(entry?)).collect::<io::Result<_>>()
        };
        list().map_err(io_error(path))
    }

    /// Changes `path` to `target` if it is still `expected`, and returns whether it did. A file gets `content`.
    pub fn swap(
        &self,
        path: &str,
        expected: &PathState,
        target: &PathState,
        content: impl Read,
    ) -> CommandResult<bool> {
        let Some((temp, file)) = self.write_temp(path, 0, target, content)? else { return Ok(false) };
        file.map_or(Ok(()), |file| file.sync_all()).map_err(io_error(path))?;
        self.place(path, expected, target, temp)
    }

    /// Writes `target` next to `path`. A file is returned open, so that the caller can sync many at once.
    /// Returns `None` if the directory is missing.
    pub fn write_temp<'t>(
        &'t self,
        path: &'t str,
        number: usize,
        target: &PathState,
        content: impl Read,
    ) -> CommandResult<Option<(TempFile<'t>, Option<File>)>> {
        let (parent, name) = split(path);
        let Ok(directory) = self.directory(parent).map_err(io_error(path))? else {
            return self.check_boundary(path, true).map(|()| None);
        };
        let temp = TempFile { tree: self, parent, name: format!("{TEMP_PREFIX}{number}"), is_placed: false };
        let file = write_temp(&directory, &temp.name, name, target, content).map_err(io_error(path))?;
        Ok(Some((temp, file)))
    }

    /// Changes `path` to `target` by renaming the synced `temp`, if it is still `expected`. Returns whether it did.
    pub fn place(
        &self,
        path: &str,
        expected: &PathState,
        target: &PathState,
        mut temp: TempFile,
    ) -> CommandResult<bool> {
        let (parent, name) = split(path);
        let Ok(directory) = self.directory(parent).map_err(io_error(path))? else {
            return self.check_boundary(path, true).map(|()| false);
        };
        temp.is_placed = place(&directory, &temp.name, name, expected, target).map_err(io_error(path))?;
        Ok(temp.is_placed)
    }

    /// Makes the directories above `path` that are missing.
    pub fn make_parents(&self, path: &str) -> CommandResult<()> {
        for parent in parents_of(path) {
            if self.observe(parent)? == PathState::Absent {
                self.swap(parent, &PathState::Absent, &PathState::Directory { mode: None }, io::empty())?;
            }
        }
        Ok(())
    }

    /// Removes the temporary files that a killed process left next to `paths`.
    pub fn remove_temp_files<'p>(&self, paths: impl Iterator<Item = &'p str>) -> Result<()> {
        self.in_parents(paths, |directory| {
            for entry in directory.entries()? {
                let name = entry?.file_name();
                if name.as_encoded_bytes().starts_with(TEMP_PREFIX.as_bytes()) {
                    directory.remove_file(name)?;
                }
            }
            Ok(())
        })
    }

    /// Syncs the directories that hold `paths`, which makes the renames in them durable.
    pub fn sync<'p>(&self, paths: impl Iterator<Item = &'p str>) -> Result<()> {
        self.in_parents(
            paths,
            |directory| if cfg!(unix) { step().and_then(|()| directory.open(".")?.sync_all()) } else { Ok(()) },
        )
    }

    fn in_parents<'p>(
        &self,
        paths: impl Iterator<Item = &'p str>,
        act: impl Fn(&Dir) -> io::Result<()> + Sync,
    ) -> Result<()> {
        let parents = Vec::from_iter(BTreeSet::from_iter(paths.map(|path| split(path).0)));
        let act = |parent: &&str| {
            self.directory(parent).and_then(|found| found.map_or(Ok(()), |found| act(&found))).map_err(io_error(parent))
        };
        map_in_parallel(&parents, act).into_iter().collect()
    }
}

fn observe(directory: &Dir, name: &str) -> io::Result<PathState> {
    Ok(match unless_absent(directory.symlink_metadata(name))? {
        None => PathState::Absent,
        Some(found) if found.is_dir() => PathState::Directory { mode: Some(platform::mode_of(&found)) },
        Some(found) if found.is_symlink() => {
            PathState::Link { target: directory.read_link_contents(name)?.to_string_lossy().into_owned() }
        }
        Some(found) if found.is_file() => {
            let (sha256, bytes) = copy_hashing(open(directory, name)?, io::sink())?;
            PathState::File { sha256, bytes, mode: platform::mode_of(&found) }
        }
        Some(_) => PathState::Special,
    })
}

fn write_temp(
    directory: &Dir,
    temp: &str,
    name: &str,
    target: &PathState,
    content: impl Read,
) -> io::Result<Option<File>> {
    step()?;
    match target {
        PathState::File { sha256, mode, .. } => {
            let mut file = platform::create_temp(directory, temp, name)?;
            step()?;
            if copy_hashing(content, &mut file)?.0 != *sha256 {
                return Err(io::Error::other("its checkpoint has been altered"));
            }
            platform::set_mode(&file, *mode).map(|()| Some(file))
        }
        PathState::Link { target } => platform::link(directory, target, temp).map(|()| None),
        _ => Ok(None),
    }
}

fn place(directory: &Dir, temp: &str, name: &str, expected: &PathState, target: &PathState) -> io::Result<bool> {
    step()?;
    // Compare at the last moment, so that an edit made in the meantime is not overwritten.
    if !expected.matches(&observe(directory, name)?) {
        return Ok(false);
    }
    match (expected, target) {
        (PathState::Directory { .. }, PathState::Directory { .. }) | (PathState::Absent, _) => {}
        (PathState::Directory { .. }, _) => directory.remove_dir(name)?,
        (_, PathState::Absent | PathState::Directory { .. }) => directory.remove_file_or_symlink(name)?,
        _ => {}
    }
    match target {
        PathState::File { .. } | PathState::Link { .. } => directory.rename(temp, directory, name)?,
        PathState::Directory { mode } => platform::make_directory(directory, name, *mode, expected.is_directory())?,
        PathState::Absent | PathState::Special | PathState::Unread { .. } => {}
    }
    step().map(|()| true)
}
