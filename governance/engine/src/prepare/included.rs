//! Finds the ignored files that `.worktreeinclude` names.

use std::fs::FileType;
use std::io::{self, ErrorKind};
use std::path::Path;

use bstr::ByteSlice;
use saf_repo::Repo;
use saf_rules::include::Includes;
use saf_rules::path::RepoPath;

use crate::{Error, Result};

/// The files and symbolic links in the work tree at `top`, in order. No link is followed, and no other repository or
/// worktree is entered.
pub fn find(includes: &Includes, top: &Path) -> Result<Vec<RepoPath>> {
    if includes.is_empty() {
        return Ok(Vec::new());
    }
    let mut pending = Vec::new();
    // Git names an ignored directory without looking into it.
    for listed in Repo::open(top)?.work_tree().ignored_paths()? {
        let path = listed.strip_suffix(b"/").unwrap_or(&listed);
        pending.extend(top.join(path.to_path_lossy()).symlink_metadata().map(|it| (path.to_vec(), it.file_type())));
    }
    let mut found = Vec::new();
    while let Some((path, kind)) = pending.pop() {
        let is_named = includes.names(&path, kind.is_dir());
        if is_named && (kind.is_file() || kind.is_symlink()) {
            found.push(RepoPath::new(path));
        } else if kind.is_dir() && (is_named || includes.reaches_into(&path)) {
            match entries(top, &path) {
                Ok(entries) => pending.extend(entries),
                // One that was only to be searched may be another user's, such as a container's volume.
                Err(error) if !is_named || error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(Error::new(format!("cannot read `{}`: {error}", RepoPath::new(path)))),
            }
        }
    }
    found.sort();
    Ok(found)
}

fn entries(top: &Path, directory: &[u8]) -> io::Result<Vec<(Vec<u8>, FileType)>> {
    let mut found = Vec::new();
    for entry in top.join(directory.to_path_lossy()).read_dir()? {
        let entry = entry?;
        if entry.file_name() == ".git" {
            return Ok(Vec::new());
        }
        found.push(([directory, b"/", entry.file_name().as_encoded_bytes()].concat(), entry.file_type()?));
    }
    Ok(found)
}
