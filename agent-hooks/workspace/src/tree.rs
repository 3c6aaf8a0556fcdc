//! The files under the root. Each directory is opened from the one above it and never through a link,
//! so one that is swapped for a link between a check and a write cannot lead outside.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cap_fs_ext::{DirExt, FollowSymlinks, MetadataExt, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, Metadata, OpenOptions};
use saf_rules::code::Code;

use crate::error::io_error;
use crate::fail_point::step;
use crate::overlap::overlapped;
use crate::state::{State, copy_hashing};
use crate::{Error, Result};

/// A new file is written under this name and a number, and then renamed. The lease keeps others from the name.
pub(crate) const DRAFT: &str = ".saf-workspace.tmp";

pub(crate) struct Tree {
    root: PathBuf,
    top: Dir,
}

/// A file's new content, beside it under another name. It is removed unless it is put in place.
pub(crate) struct Draft<'t> {
    tree: &'t Tree,
    parent: &'t str,
    name: String,
    is_placed: bool,
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if !self.is_placed
            && let Ok(Ok(directory)) = self.tree.directory(self.parent)
        {
            let _ = directory.remove_file(&self.name);
        }
    }
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

impl Tree {
    pub fn open(root: &Path) -> Result<Self> {
        let invalid = |why: String| Error::at(Code::RootInvalid, &root.to_string_lossy(), why);
        // Without a last `/`, which would follow a link.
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

    /// The directory at `path`, or else what stands in its way: nothing, a file or a link.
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

    /// Refuses a path that leads through a link, or to something that it should not.
    pub fn check_boundary(&self, path: &str, may_be_directory: bool) -> Result<()> {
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
        Err(Error::at(code, path, why))
    }

    /// What is at `path` now. Behind a link or a file there is nothing.
    pub fn observe(&self, path: &str) -> Result<State> {
        let (parent, name) = split(path);
        let found =
            self.directory(parent).and_then(|parent| parent.map_or(Ok(State::Absent), |parent| observe(&parent, name)));
        found.map_err(io_error(path))
    }

    /// When the file at `path` was made, where the system knows that, and last written. `None` if it has other names.
    pub fn times(&self, path: &str) -> Option<(Option<SystemTime>, SystemTime)> {
        let (parent, name) = split(path);
        let found = self.directory(parent).ok()?.ok()?.symlink_metadata(name).ok()?;
        let times = (found.created().ok().map(|time| time.into_std()), found.modified().ok()?.into_std());
        (found.is_file() && found.nlink() == 1).then_some(times)
    }

    pub fn reader(&self, path: &str) -> io::Result<File> {
        let (parent, name) = split(path);
        open(&self.directory(parent)?.map_err(|_| ErrorKind::NotFound)?, name)
    }

    /// The names in a directory, each with whether it is a directory. One that is not UTF-8 is `None`.
    pub fn list(&self, path: &str) -> Result<Vec<(Option<String>, bool)>> {
        let list = || {
            let Ok(directory) = self.directory(path)? else { return Ok(Vec::new()) };
            let describe =
                |entry: cap_std::fs::DirEntry| Ok((entry.file_name().into_string().ok(), entry.file_type()?.is_dir()));
            directory.entries()?.map(|entry| describe(entry?)).collect::<io::Result<_>>()
        };
        list().map_err(io_error(path))
    }

    /// Makes `path` hold `target`, a file with this `content`, if it still holds what is `expected`. Returns whether it did.
    pub fn swap(&self, path: &str, expected: &State, target: &State, content: impl Read) -> Result<bool> {
        let Some((draft, file)) = self.draft(path, 0, target, content)? else { return Ok(false) };
        file.map_or(Ok(()), |file| file.sync_all()).map_err(io_error(path))?;
        self.place(path, expected, target, draft)
    }

    /// Writes `target` beside `path`. A file is returned open, and must be synced. `None` if there is no such directory.
    pub fn draft<'t>(
        &'t self,
        path: &'t str,
        number: usize,
        target: &State,
        content: impl Read,
    ) -> Result<Option<(Draft<'t>, Option<File>)>> {
        let (parent, name) = split(path);
        let Ok(directory) = self.directory(parent).map_err(io_error(path))? else {
            return self.check_boundary(path, true).map(|()| None);
        };
        let draft = Draft { tree: self, parent, name: format!("{DRAFT}{number}"), is_placed: false };
        let file = write_draft(&directory, &draft.name, name, target, content).map_err(io_error(path))?;
        Ok(Some((draft, file)))
    }

    /// Makes `path` hold `target`, from its synced `draft`, if it still holds what is `expected`. Returns whether it did.
    pub fn place(&self, path: &str, expected: &State, target: &State, mut draft: Draft) -> Result<bool> {
        let (parent, name) = split(path);
        let Ok(directory) = self.directory(parent).map_err(io_error(path))? else {
            return self.check_boundary(path, true).map(|()| false);
        };
        draft.is_placed = place(&directory, &draft.name, name, expected, target).map_err(io_error(path))?;
        Ok(draft.is_placed)
    }

    /// Makes the directories above `path` that are missing.
    pub fn make_parents(&self, path: &str) -> Result<()> {
        for (end, _) in path.match_indices('/') {
            if self.observe(&path[..end])? == State::Absent {
                self.swap(&path[..end], &State::Absent, &State::Directory { mode: None }, io::empty())?;
            }
        }
        Ok(())
    }

    /// Removes what a killed process left half written beside `paths`.
    pub fn discard_drafts<'p>(&self, paths: impl Iterator<Item = &'p str>) -> Result<()> {
        self.in_parents(paths, |directory| {
            for entry in directory.entries()? {
                let name = entry?.file_name();
                if name.as_encoded_bytes().starts_with(DRAFT.as_bytes()) {
                    directory.remove_file(name)?;
                }
            }
            Ok(())
        })
    }

    /// Waits until the disk has the names of `paths`.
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
        overlapped(&parents, act).into_iter().collect()
    }
}

fn open(directory: &Dir, name: &str) -> io::Result<File> {
    // A pipe that was put there would never answer.
    directory.open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))
}

fn observe(directory: &Dir, name: &str) -> io::Result<State> {
    Ok(match unless_absent(directory.symlink_metadata(name))? {
        None => State::Absent,
        Some(found) if found.is_dir() => State::Directory { mode: Some(platform::mode_of(&found)) },
        Some(found) if found.is_symlink() => {
            State::Link { target: directory.read_link_contents(name)?.to_string_lossy().into_owned() }
        }
        Some(found) if found.is_file() => {
            let (sha256, bytes) = copy_hashing(open(directory, name)?, io::sink())?;
            State::File { sha256, bytes, mode: platform::mode_of(&found) }
        }
        Some(_) => State::Special,
    })
}

fn write_draft(
    directory: &Dir,
    draft: &str,
    name: &str,
    target: &State,
    content: impl Read,
) -> io::Result<Option<File>> {
    step()?;
    match target {
        State::File { sha256, mode, .. } => {
            let mut file = platform::create_draft(directory, draft, name)?;
            step()?;
            if copy_hashing(content, &mut file)?.0 != *sha256 {
                return Err(io::Error::other("its checkpoint has been altered"));
            }
            platform::set_mode(&file, *mode).map(|()| Some(file))
        }
        State::Link { target } => platform::link(directory, target, draft).map(|()| None),
        _ => Ok(None),
    }
}

fn place(directory: &Dir, draft: &str, name: &str, expected: &State, target: &State) -> io::Result<bool> {
    // As late as can be, so that an edit made meanwhile is seen.
    step()?;
    if !expected.is(&observe(directory, name)?) {
        return Ok(false);
    }
    match (expected, target) {
        (State::Directory { .. }, State::Directory { .. }) | (State::Absent, _) => {}
        (State::Directory { .. }, _) => directory.remove_dir(name)?,
        (_, State::Absent | State::Directory { .. }) => directory.remove_file_or_symlink(name)?,
        _ => {}
    }
    match target {
        State::File { .. } | State::Link { .. } => directory.rename(draft, directory, name)?,
        State::Directory { mode } => platform::make_directory(directory, name, *mode, expected.is_directory())?,
        State::Absent | State::Special => {}
    }
    step().map(|()| true)
}

pub(crate) use self::platform::storable;

#[cfg(unix)]
mod platform {
    use cap_std::fs::{DirBuilder, DirBuilderExt, MetadataExt, OpenOptionsExt, Permissions, PermissionsExt};

    use super::{Dir, File, Metadata, OpenOptions, io};

    /// `mode`, as far as this system can keep it.
    pub fn storable(mode: u32) -> u32 {
        mode & 0o7777
    }

    pub fn mode_of(found: &Metadata) -> u32 {
        storable(found.mode())
    }

    pub fn create_draft(directory: &Dir, draft: &str, name: &str) -> io::Result<File> {
        let draft = directory.open_with(draft, OpenOptions::new().write(true).create_new(true).mode(0o600))?;
        if let Ok(replaced) = directory.symlink_metadata(name) {
            // Only root may give a file away, and only root would otherwise take one.
            let _ = std::os::unix::fs::fchown(&draft, Some(replaced.uid()), Some(replaced.gid()));
        }
        Ok(draft)
    }

    pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
        file.set_permissions(Permissions::from_mode(mode))
    }

    pub fn link(directory: &Dir, target: &str, draft: &str) -> io::Result<()> {
        directory.symlink_contents(target, draft)
    }

    pub fn make_directory(directory: &Dir, name: &str, mode: Option<u32>, exists: bool) -> io::Result<()> {
        if !exists {
            directory.create_dir_with(name, DirBuilder::new().mode(mode.unwrap_or(0o777)))?;
        }
        mode.map_or(Ok(()), |mode| set_mode(&super::open(directory, name)?, mode))
    }
}

#[cfg(not(unix))]
mod platform {
    use super::{Dir, DirExt, File, Metadata, OpenOptions, io};

    /// `mode`, as far as this system can keep it: whether the file is read-only.
    pub fn storable(mode: u32) -> u32 {
        if mode & 0o200 == 0 { 0o444 } else { 0o644 }
    }

    pub fn mode_of(found: &Metadata) -> u32 {
        if found.permissions().readonly() { 0o444 } else { 0o644 }
    }

    pub fn create_draft(directory: &Dir, draft: &str, _name: &str) -> io::Result<File> {
        directory.open_with(draft, OpenOptions::new().write(true).create_new(true))
    }

    pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
        let mut permissions = file.metadata()?.permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        file.set_permissions(permissions)
    }

    pub fn link(directory: &Dir, target: &str, draft: &str) -> io::Result<()> {
        DirExt::symlink(directory, target, draft)
    }

    pub fn make_directory(directory: &Dir, name: &str, _mode: Option<u32>, exists: bool) -> io::Result<()> {
        if exists { Ok(()) } else { directory.create_dir(name) }
    }
}
