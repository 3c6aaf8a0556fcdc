//! Git's `safe.directory`: another user's repository is used only if this user has listed it.

use std::path::Path;

use gix::config::tree::Safe;

use crate::error::{Error, Result};
use crate::git::Git;

/// Fails if Git, started in `directory`, would refuse this repository because of its owner.
pub(crate) fn check_owner(
    gix: &gix::Repository,
    git_dir: &Path,
    work_dir: Option<&Path>,
    directory: &Path,
) -> Result<()> {
    let gitfile = work_dir.map(|top| top.join(".git")).filter(|path| path != git_dir);
    if work_dir.into_iter().chain([git_dir]).chain(gitfile.as_deref()).all(is_ours) {
        return Ok(());
    }
    let is_in_git_dir = dunce::canonicalize(directory).is_ok_and(|here| here.starts_with(git_dir));
    let top = work_dir.filter(|_| !is_in_git_dir).unwrap_or(git_dir);
    // What else may be listed, and where, differs between versions of Git, so Git is asked.
    let git_accepts = || Git::new(["rev-parse", "--git-dir"]).inside(directory).output();
    if is_listed_by_name(gix, top) || git_accepts()?.code == Some(0) {
        return Ok(());
    }
    Err(Error::NotOwned(top.to_owned()))
}

/// Whether the user's or the system's file lists `top` itself, or `*`. That saves each hook a process.
fn is_listed_by_name(gix: &gix::Repository, top: &Path) -> bool {
    let given = std::env::var("GIT_CONFIG_PARAMETERS").unwrap_or_default().to_lowercase();
    if given.contains("safe.directory") || std::env::var_os("GIT_CONFIG_COUNT").is_some() {
        return false;
    }
    let config = gix.config_snapshot();
    let listed = config.plumbing().strings_filter("safe.directory", Safe::directory_filter).unwrap_or_default();
    // An empty value clears the list.
    let mut in_force = listed.iter().rev().take_while(|value| !value.is_empty());
    in_force.any(|value| [b"*", top.as_os_str().as_encoded_bytes()].contains(&&value[..]))
}

/// A path that is not there has no owner to distrust.
#[cfg(unix)]
fn is_ours(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    // gix would also accept `SUDO_UID` for a user other than root, which Git does not.
    path.symlink_metadata().map_or(true, |found| found.uid() == rustix::process::geteuid().as_raw())
}

#[cfg(not(unix))]
fn is_ours(path: &Path) -> bool {
    !path.exists() || gix::sec::identity::is_path_owned_by_current_user(path).unwrap_or(false)
}
