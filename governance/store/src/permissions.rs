//! The permissions of the files that saf creates. Inside a Git directory, they follow `core.sharedRepository`.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use saf_repo::Sharing;
use tempfile::NamedTempFile;

use crate::directories::Directories;
use crate::error::{Result, io_error};

/// Prefixes of the state files that can hold commands, reasons or copies of files, and so are private.
const PRIVATE_STATE: [&str; 11] = [
    "agent",
    "audit",
    "budgets",
    "forecast",
    "gaffer",
    "guard.",
    "guard-calls",
    "override",
    "requests",
    "undo",
    "workspace",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// As the umask says.
    Ordinary,
    Executable,
    /// For the owner, and the group of a shared repository.
    Private,
}

/// Creates files and directories in one place, with the permissions that they should have there.
#[derive(Clone, Copy)]
pub(crate) struct Creator {
    access: Access,
    sharing: Sharing,
}

impl Creator {
    pub fn at(path: &Path, access: Access) -> Self {
        Self { access, sharing: Sharing::at(path) }
    }

    /// For a caller that knows the repository's setting. Finding it takes longer than writing a small file.
    pub fn with(sharing: Sharing, access: Access) -> Self {
        Self { access, sharing }
    }

    /// Creates a file that does not exist yet.
    pub fn file(self, path: &Path, mut options: OpenOptions) -> io::Result<File> {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, self.widest_mode(false));
        let file = options.create_new(true).open(path)?;
        if let Some(wanted) = self.correction(&file.metadata()?) {
            allow_unsupported(file.set_permissions(wanted))?;
        }
        Ok(file)
    }

    /// Creates a file that is removed unless it is given its final name.
    pub fn draft(self, directory: &Path) -> io::Result<NamedTempFile> {
        tempfile::Builder::new().make_in(directory, |path| self.file(path, File::options().write(true).clone()))
    }

    /// Creates a directory, and those above it, unless they exist.
    pub fn directory(self, path: &Path) -> io::Result<()> {
        if path.as_os_str().is_empty() || path.is_dir() {
            return Ok(());
        }
        path.parent().map_or(Ok(()), |parent| self.directory(parent))?;
        #[cfg_attr(not(unix), expect(unused_mut, reason = "Unix only"))]
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, self.widest_mode(true));
        match builder.create(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && path.is_dir() => Ok(()),
            created => created.and_then(|()| allow_unsupported(self.correct(path))),
        }
    }

    /// Creates the directory that a file will be in. It is never private, since it may hold other files too.
    pub fn parent_of(self, path: &Path) -> io::Result<&Path> {
        let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Self { access: Access::Ordinary, ..self }.directory(directory).map(|()| directory)
    }

    fn correct(self, path: &Path) -> io::Result<()> {
        self.correction(&path.symlink_metadata()?).map_or(Ok(()), |wanted| fs::set_permissions(path, wanted))
    }

    /// Whether `found` lacks a permission that it should have.
    fn grants_more_than(self, found: &Metadata) -> bool {
        #[cfg(unix)]
        let bits = |permissions: Permissions| std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o777;
        #[cfg(not(unix))]
        let bits = |_: Permissions| 0_u32;
        self.correction(found).is_some_and(|wanted| bits(wanted) & !bits(found.permissions()) != 0)
    }

    #[cfg(unix)]
    fn widest_mode(self, is_directory: bool) -> u32 {
        let mode = if is_directory || self.access == Access::Executable { 0o777 } else { 0o666 };
        if self.access == Access::Private { mode & 0o700 } else { mode }
    }

    /// The permissions that something should have, if it has others.
    #[cfg(unix)]
    fn correction(self, found: &Metadata) -> Option<Permissions> {
        use std::os::unix::fs::PermissionsExt;
        let mode = found.permissions().mode();
        let wanted =
            if self.access == Access::Private { self.sharing.private_mode(mode) } else { self.sharing.mode(mode) };
        (wanted != mode && !found.is_symlink()).then(|| Permissions::from_mode(wanted & 0o7777))
    }

    #[cfg(not(unix))]
    fn correction(self, _found: &Metadata) -> Option<Permissions> {
        let _ = (self.access, self.sharing);
        None
    }
}

/// A file system without Unix modes, such as FAT, refuses to change those of a file that we have just created.
fn allow_unsupported(changed: io::Result<()>) -> io::Result<()> {
    match changed {
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => Ok(()),
        other => other,
    }
}

/// Makes a directory, and those above it.
pub fn create_directory(path: &Path) -> Result<()> {
    create(path, Access::Ordinary)
}

/// Like `create_directory`, but only its owner, and the group of a shared repository, may enter.
pub fn create_private_directory(path: &Path) -> Result<()> {
    create(path, Access::Private)
}

fn create(path: &Path, access: Access) -> Result<()> {
    if path.is_dir() { Ok(()) } else { Creator::at(path, access).directory(path).map_err(io_error(path)) }
}

/// Makes any number of private temporary files in one directory.
pub struct PrivateDrafts<'d> {
    directory: &'d Path,
    creator: Creator,
}

impl<'d> PrivateDrafts<'d> {
    pub fn in_directory(directory: &'d Path) -> Self {
        Self { directory, creator: Creator::at(directory, Access::Private) }
    }

    pub(crate) fn with(sharing: Sharing, directory: &'d Path) -> Self {
        Self { directory, creator: Creator::with(sharing, Access::Private) }
    }

    pub fn create(&self) -> io::Result<NamedTempFile> {
        self.creator.draft(self.directory)
    }
}

/// Checks and corrects the permissions of the state that a clone already has.
pub struct StatePermissions<'d> {
    directories: &'d Directories,
}

impl<'d> StatePermissions<'d> {
    pub(crate) fn new(directories: &'d Directories) -> Self {
        Self { directories }
    }

    /// The paths that the other users of a shared repository cannot use as they should.
    pub fn unshared_paths(&self) -> Vec<PathBuf> {
        let creator = Creator { access: Access::Private, sharing: self.directories.sharing() };
        let is_unshared = |path: &PathBuf| path.symlink_metadata().is_ok_and(|found| creator.grants_more_than(&found));
        self.paths().into_iter().map(|(path, _)| path).filter(is_unshared).collect()
    }

    /// Gives all the state the permissions that new state would get.
    pub fn correct(&self) {
        let sharing = self.directories.sharing();
        for (path, access) in self.paths() {
            // It fails for another user's file, which only they can correct.
            let _ = Creator { access, sharing }.correct(&path);
        }
    }

    /// Corrects all the state if the audit log has the wrong permissions. The log is open anyway, so this is a cheap
    /// way to notice that `core.sharedRepository` has changed.
    pub(crate) fn correct_if_log_differs(&self, log: &File, found: &Metadata) {
        let wanted = Creator { access: Access::Private, sharing: self.directories.sharing() }.correction(found);
        if wanted.is_some_and(|wanted| log.set_permissions(wanted).is_ok()) {
            self.correct();
        }
    }

    /// Every file and directory of the state, with the access that it should have.
    fn paths(&self) -> Vec<(PathBuf, Access)> {
        let worktrees = self.directories.all_worktrees();
        let mut pending = Vec::from_iter(worktrees.iter().map(|it| (it.own().to_owned(), Access::Ordinary)));
        let mut found = Vec::new();
        while let Some((path, access)) = pending.pop() {
            if !path.is_symlink()
                && let Ok(entries) = path.read_dir()
            {
                for entry in entries.flatten() {
                    let name = entry.file_name().to_string_lossy().into_owned();
                    let is_private =
                        PRIVATE_STATE.iter().any(|start| name.starts_with(start)) && !name.ends_with(".mutex");
                    pending.push((entry.path(), if is_private { Access::Private } else { access }));
                }
            }
            found.push((path, access));
        }
        found
    }
}
