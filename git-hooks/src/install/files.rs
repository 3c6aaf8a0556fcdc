//! File operations whose errors name the file.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use saf_engine::{Error, Result};
use saf_store::if_present;
use serde::{Deserialize, Serialize};

use super::names;

/// Turns an I/O error into "cannot ACTION `PATH`: cause".
pub trait OrCannot<T> {
    fn or_cannot(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> OrCannot<T> for io::Result<T> {
    fn or_cannot(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::new(format!("cannot {action} `{}`: {cause}", path.display())))
    }
}

/// Enough of a file's metadata to notice that it has changed.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    modified: Duration,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        Some(Self { size: metadata.len(), modified })
    }
}

/// Whether anything is at `path`. Unlike `Path::exists`, this counts a dangling link.
pub fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The file that Git would run for the hook at `path`.
pub fn runnable(path: &Path) -> Option<PathBuf> {
    #[cfg(unix)]
    let is_executable = |file: &fs::Metadata| std::os::unix::fs::MetadataExt::mode(file) & 0o111 != 0;
    #[cfg(not(unix))]
    let is_executable = |_: &fs::Metadata| true;
    let mut candidates = std::iter::once(path.to_owned()).chain(cfg!(windows).then(|| names::program(path)));
    candidates.find(|path| fs::metadata(path).is_ok_and(|file| file.is_file() && is_executable(&file)))
}

/// Whether both paths exist and are the same once links are resolved.
pub fn same_place(one: &Path, other: &Path) -> bool {
    matches!((fs::canonicalize(one), fs::canonicalize(other)), (Ok(one), Ok(other)) if one == other)
}

/// Whether two files have the same bytes, or two links the same target.
pub fn same_content(one: &Path, other: &Path) -> bool {
    match (fs::read_link(one), fs::read_link(other)) {
        (Ok(one), Ok(other)) => one == other,
        (Err(_), Err(_)) => matches!((fs::read(one), fs::read(other)), (Ok(one), Ok(other)) if one == other),
        _ => false,
    }
}

/// The paths in a directory, sorted; none if it is absent.
pub fn list(dir: &Path) -> Result<Vec<PathBuf>> {
    let Some(entries) = if_present(fs::read_dir(dir)).or_cannot("list", dir)? else { return Ok(Vec::new()) };
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>().or_cannot("list", dir)?;
    paths.sort();
    Ok(paths)
}

/// `path` with the suffix `.replaced-N`, for the lowest N that names no file yet.
pub fn unused_name(path: &Path) -> PathBuf {
    let mut names = (1..u32::MAX).map(|number| path.with_added_extension(format!("replaced-{number}")));
    names.find(|name| !is_present(name)).unwrap_or_else(|| path.with_added_extension("replaced"))
}

/// Replaces an executable file atomically, so that a hook that is running from the old file is not disturbed.
pub fn write_program(path: &Path, content: &[u8]) -> Result<()> {
    move_aside_on_windows(path);
    Ok(saf_store::replace_executable_file(path, content)?)
}

/// Gets `path` out of the way before it is replaced. Windows cannot replace or delete a running program, but it can
/// rename one. If the renamed file is still running, the next call deletes it.
pub fn move_aside_on_windows(path: &Path) {
    if cfg!(windows) && path.exists() {
        let retired = path.with_added_extension("retired");
        let _ = (fs::remove_file(&retired), fs::rename(path, &retired), fs::remove_file(&retired));
    }
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).or_cannot("move", from)
}

/// Removes a file or a link, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    // To Windows, a link to a directory is a directory.
    let is_directory_link = cfg!(windows) && path.is_symlink() && fs::remove_dir(path).is_ok();
    if is_directory_link { Ok(()) } else { if_present(fs::remove_file(path)).map(drop).or_cannot("remove", path) }
}

pub fn remove_dir_if_empty(path: &Path) {
    let _ = fs::remove_dir(path);
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    Ok(saf_store::replace_file(path, &serde_json::to_vec(value).map_err(Error::new)?)?)
}

/// `None` if the file is absent or damaged.
pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
