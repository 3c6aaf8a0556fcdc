//! What differs between Unix and Windows in reading and writing a path.

use std::io;
use std::path::Path;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, Metadata, OpenOptions};

pub use self::system::*;

pub fn open(directory: &Dir, name: &str) -> io::Result<File> {
    // Without `nonblock`, opening a pipe that has replaced the file would wait forever.
    directory.open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))
}

#[cfg(unix)]
mod system {
    use cap_std::fs::{DirBuilder, DirBuilderExt, MetadataExt, OpenOptionsExt, Permissions, PermissionsExt};

    use super::{Dir, File, Metadata, OpenOptions, Path, io};

    /// The part of `mode` that this system stores.
    pub fn supported_mode(mode: u32) -> u32 {
        mode & 0o7777
    }

    pub fn mode_of(found: &Metadata) -> u32 {
        supported_mode(found.mode())
    }

    /// How many bytes this process could write in `directory`; `None` if the system does not say.
    pub fn free_bytes(directory: &Path) -> Option<u64> {
        if rustix::fs::access(directory, rustix::fs::Access::WRITE_OK).is_err() {
            return Some(0);
        }
        let disk = rustix::fs::statvfs(directory).ok().filter(|disk| disk.f_blocks > 0)?;
        let blocks = if rustix::process::geteuid().is_root() { disk.f_bfree } else { disk.f_bavail };
        Some(blocks.saturating_mul(disk.f_frsize))
    }

    /// The size of the largest file that this process may write, if there is a limit.
    pub fn max_file_bytes() -> Option<u64> {
        rustix::process::getrlimit(rustix::process::Resource::Fsize).current
    }

    pub fn create_temp(directory: &Dir, temp: &str, name: &str) -> io::Result<File> {
        let temp = directory.open_with(temp, OpenOptions::new().write(true).create_new(true).mode(0o600))?;
        if let Ok(replaced) = directory.symlink_metadata(name) {
            // Keep the owner of the replaced file. Only root may do that, so a failure is ignored.
            let _ = std::os::unix::fs::fchown(&temp, Some(replaced.uid()), Some(replaced.gid()));
        }
        Ok(temp)
    }

    pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
        file.set_permissions(Permissions::from_mode(mode))
    }

    pub fn link(directory: &Dir, target: &str, temp: &str) -> io::Result<()> {
        directory.symlink_contents(target, temp)
    }

    pub fn make_directory(directory: &Dir, name: &str, mode: Option<u32>, exists: bool) -> io::Result<()> {
        if !exists {
            directory.create_dir_with(name, DirBuilder::new().mode(mode.unwrap_or(0o777)))?;
        }
        let Some(mode) = mode else { return Ok(()) };
        match super::open(directory, name) {
            // Its owner may change the mode of a directory that they cannot read.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                directory.set_permissions(name, Permissions::from_mode(mode))
            }
            opened => set_mode(&opened?, mode),
        }
    }
}

#[cfg(not(unix))]
mod system {
    use cap_fs_ext::DirExt;

    use super::{Dir, File, Metadata, OpenOptions, Path, io};

    /// The part of `mode` that this system stores: whether the file is read-only.
    pub fn supported_mode(mode: u32) -> u32 {
        if mode & 0o200 == 0 { 0o444 } else { 0o644 }
    }

    pub fn mode_of(found: &Metadata) -> u32 {
        if found.permissions().readonly() { 0o444 } else { 0o644 }
    }

    pub fn free_bytes(_directory: &Path) -> Option<u64> {
        None
    }

    pub fn max_file_bytes() -> Option<u64> {
        None
    }

    pub fn create_temp(directory: &Dir, temp: &str, _name: &str) -> io::Result<File> {
        directory.open_with(temp, OpenOptions::new().write(true).create_new(true))
    }

    pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
        let mut permissions = file.metadata()?.permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        file.set_permissions(permissions)
    }

    pub fn link(directory: &Dir, target: &str, temp: &str) -> io::Result<()> {
        DirExt::symlink(directory, target, temp)
    }

    pub fn make_directory(directory: &Dir, name: &str, _mode: Option<u32>, exists: bool) -> io::Result<()> {
        if exists { Ok(()) } else { directory.create_dir(name) }
    }
}
