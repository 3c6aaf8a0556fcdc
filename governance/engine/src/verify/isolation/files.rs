//! Directory listings and symbolic links.

use std::io;
use std::path::{Path, PathBuf};

/// The paths in `directory`; none if it cannot be read.
pub fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Makes the symbolic link `link`, and the directories above it.
pub fn link(target: &Path, link: &Path) -> io::Result<()> {
    link.parent().map(std::fs::create_dir_all).transpose()?;
    #[cfg(unix)]
    let made = std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    let made = match target.is_file() {
        true => std::os::windows::fs::symlink_file(target, link),
        false => std::os::windows::fs::symlink_dir(target, link),
    };
    let cause = |error| format!("cannot link to `{}` in place of another checkout's: {error}", target.display());
    made.map_err(|error| io::Error::other(cause(error)))
}
