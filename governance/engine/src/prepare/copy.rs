//! Copies ignored files from one work tree into another.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use saf_rules::path::RepoPath;
use saf_store::if_present;

use crate::{Context, Error, Result};

/// Each file is made in this private directory and then moved, so that nobody sees it unfinished or with a wider mode.
/// It is in the checkout, since a file cannot be moved to another file system.
const STAGING: &str = ".saf-copying";

/// Copies those of `paths` that `checkout` lacks and that Git ignores there too, and returns them.
pub fn copy_ignored(mut paths: Vec<RepoPath>, from: &Path, checkout: &Context) -> Result<Vec<RepoPath>> {
    let (repo, to) = (checkout.repo(), checkout.work_dir()?);
    paths.retain(|path| is_vacant(to, path) && !repo.index().is_tracked(path.as_bytes()).unwrap_or(true));
    if paths.is_empty() {
        return Ok(paths);
    }
    let _lock = saf_store::lock(&checkout.local().own_directory().join("copy.mutex"))?;
    let unwritable = |error| Error::new(format!("cannot write to `{}`: {error}", to.display()));
    let copier = Copier::new(from, to).map_err(unwritable)?;
    let (first, mut rest): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| ignores_its_directory(from, path));
    let mut copied = copier.copy_all(first)?;
    let ignored = repo.work_tree().ignored(&Vec::from_iter(rest.iter().map(|path| path.as_bytes().to_vec())))?;
    rest.retain(|path| ignored.contains(path.as_bytes().as_bytes()));
    copied.extend(copier.copy_all(rest)?);
    Ok(copied)
}

/// Whether nothing is at `path`, and no file or link is in the place of a directory above it.
fn is_vacant(top: &Path, path: &RepoPath) -> bool {
    let mut place = top.to_owned();
    for name in path.as_bytes().to_path_lossy().iter() {
        place.push(name);
        match place.symlink_metadata() {
            Ok(found) if found.is_dir() => {}
            Ok(_) => return false,
            Err(error) => return error.kind() == ErrorKind::NotFound,
        }
    }
    false
}

/// Tools put a `.gitignore` with `*` into what they make, such as a virtual environment. Until that has been copied,
/// nothing beside it is ignored.
fn ignores_its_directory(top: &Path, path: &RepoPath) -> bool {
    let ignores_all = |content: Vec<u8>| content.lines().rfind(|line| !line.is_empty()) == Some(b"*");
    let place = top.join(path.as_bytes().to_path_lossy());
    path.as_bytes().ends_with(b"/.gitignore") && !place.is_symlink() && fs::read(place).is_ok_and(ignores_all)
}

struct Copier<'a> {
    from: &'a Path,
    to: &'a Path,
    staging: PathBuf,
}

impl<'a> Copier<'a> {
    fn new(from: &'a Path, to: &'a Path) -> io::Result<Self> {
        let staging = to.join(STAGING);
        if_present(fs::remove_dir_all(&staging))?;
        #[cfg_attr(not(unix), expect(unused_mut, reason = "Unix only"))]
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.create(&staging)?;
        let copier = Self { from, to, staging };
        // Git must not see what a kill leaves here.
        fs::write(copier.staging.join(".gitignore"), "*\n")?;
        Ok(copier)
    }

    fn copy_all(&self, paths: Vec<RepoPath>) -> Result<Vec<RepoPath>> {
        let mut copied = Vec::new();
        for path in paths {
            if self.copy(&path).map_err(|error| Error::new(format!("cannot copy `{path}`: {error}")))? {
                copied.push(path);
            }
        }
        Ok(copied)
    }

    /// Returns false if the file has gone, or its place has been taken.
    fn copy(&self, path: &RepoPath) -> io::Result<bool> {
        let (relative, draft) = (path.as_bytes().to_path_lossy(), self.staging.join("draft"));
        if if_present(duplicate(&self.from.join(&relative), &draft))?.is_none() {
            return Ok(false);
        }
        if !is_vacant(self.to, path) {
            return fs::remove_file(draft).map(|()| false);
        }
        relative.parent().map_or(Ok(()), |directory| self.make_directory(directory))?;
        fs::rename(draft, self.to.join(relative)).map(|()| true)
    }

    /// A directory keeps its mode too, since that may be all that protects its files.
    fn make_directory(&self, relative: &Path) -> io::Result<()> {
        if self.to.join(relative).is_dir() {
            return Ok(());
        }
        relative.parent().map_or(Ok(()), |parent| self.make_directory(parent))?;
        #[cfg_attr(not(unix), expect(unused_mut, reason = "Unix only"))]
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt, MetadataExt};
            builder.mode(self.from.join(relative).metadata()?.mode() & 0o777 | 0o700);
        }
        builder.create(self.to.join(relative))
    }
}

impl Drop for Copier<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.staging);
    }
}

fn duplicate(source: &Path, draft: &Path) -> io::Result<()> {
    let metadata = source.symlink_metadata()?;
    if metadata.is_symlink() {
        let target = fs::read_link(source)?;
        #[cfg(unix)]
        return std::os::unix::fs::symlink(target, draft);
        #[cfg(windows)]
        return match source.is_dir() {
            true => std::os::windows::fs::symlink_dir(target, draft),
            false => std::os::windows::fs::symlink_file(target, draft),
        };
    }
    reflink_copy::reflink_or_copy(source, draft)?;
    // With a new date, a build would take another checkout's output for newer than this one's sources.
    let _ = File::open(draft).and_then(|file| file.set_modified(metadata.modified()?));
    Ok(())
}
