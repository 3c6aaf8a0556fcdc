//! `hooks.before-saf/`, which holds the previous hooks: those that saf's files replaced. saf runs them from there.
//!
//! A hook there keeps its name and its depth, and the directory has a link to every other file in `hooks/`. So
//! `basename $0`, `dirname $0` and relative links work as before.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use saf_engine::Result;

use super::files::{self, OrCannot, Stamp};
use super::layout::{HOOKS_DIR, HooksDir};
use super::names::HOOKS;

/// Moves `file` into the directory as `name`. A different hook that is there under that name stops running, just as it
/// would have been overwritten without saf.
pub fn save(dir: &HooksDir, file: &Path, name: impl AsRef<OsStr>, notes: &mut Vec<String>) -> Result<()> {
    saf_store::create_directory(&dir.previous_hooks_dir())?;
    let destination = dir.previous_hooks_dir().join(name.as_ref());
    if files::is_present(&destination) && !files::same_content(&destination, file) {
        set_aside(dir, &destination, notes)?;
    }
    files::rename(file, &destination)
}

/// Moves the remaining previous hooks back into `dir`, and removes their directory.
pub fn restore_all(dir: &HooksDir, notes: &mut Vec<String>) -> Result<()> {
    for file in files::list(&dir.previous_hooks_dir())? {
        let destination = same_name_in(&file, dir.path());
        if is_sibling_link(&file, &destination) {
            files::remove(&file)?;
        } else if files::is_present(&destination) {
            set_aside(dir, &file, notes)?;
        } else {
            saf_store::create_directory(dir.path())?;
            files::rename(&file, &destination)?;
        }
    }
    files::remove_dir_if_empty(&dir.previous_hooks_dir());
    Ok(())
}

/// Links each other file of `dir` into the directory of previous hooks, which may refer to those files.
pub fn link_siblings(dir: &HooksDir) -> Result<()> {
    let previous_dir = dir.previous_hooks_dir();
    if !previous_dir.is_dir() {
        return Ok(());
    }
    let hook_files: Vec<_> = HOOKS.iter().flat_map(|hook| dir.files_of(hook)).collect();
    for sibling in files::list(dir.path())? {
        let link = same_name_in(&sibling, &previous_dir);
        let is_sample = sibling.extension().is_some_and(|extension| extension == "sample");
        if !is_sample && !hook_files.contains(&sibling) && !files::is_present(&link) {
            link_sibling(&sibling, &link).or_cannot("create", &link)?;
        }
    }
    Ok(())
}

/// Renames a hook that no longer runs to `NAME.replaced-N` in `dir`.
fn set_aside(dir: &HooksDir, file: &Path, notes: &mut Vec<String>) -> Result<()> {
    let destination = files::unused_name(&same_name_in(file, dir.path()));
    files::rename(file, &destination)?;
    notes.push(format!("a newer hook took the place of `{}`, which no longer runs", dir.layout().show(&destination)));
    Ok(())
}

fn same_name_in(file: &Path, other_dir: &Path) -> PathBuf {
    other_dir.join(file.file_name().unwrap_or_default())
}

fn relative_target(sibling: &Path) -> PathBuf {
    same_name_in(sibling, &Path::new("..").join(HOOKS_DIR))
}

/// Whether `file` is a link that `link_siblings` made for `sibling`.
fn is_sibling_link(file: &Path, sibling: &Path) -> bool {
    let is_hard_link_or_junction = || Stamp::of(file).is_some_and(|stamp| Some(stamp) == Stamp::of(sibling));
    fs::read_link(file).is_ok_and(|target| target == relative_target(sibling) || files::same_content(file, sibling))
        || (cfg!(windows) && is_hard_link_or_junction())
}

#[cfg(unix)]
fn link_sibling(sibling: &Path, link: &Path) -> io::Result<()> {
    // A link such as `commit-msg -> pre-commit` now leads to saf's hook. A copy of that link in this directory leads to
    // the previous hook, as its author meant.
    let alias = fs::read_link(sibling)
        .ok()
        .filter(|target| HOOKS.iter().any(|hook| Path::new(".").join(target) == Path::new(".").join(hook)));
    std::os::unix::fs::symlink(alias.unwrap_or_else(|| relative_target(sibling)), link)
}

#[cfg(windows)]
fn link_sibling(sibling: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};

    if !sibling.is_dir() {
        return symlink_file(relative_target(sibling), link).or_else(|_| fs::hard_link(sibling, link));
    }
    symlink_dir(relative_target(sibling), link).or_else(|denied| {
        // A junction needs no privilege. The variables keep `cmd` from reading the paths as commands.
        let mut mklink = std::process::Command::new("cmd");
        std::os::windows::process::CommandExt::raw_arg(&mut mklink, r#"/D /C mklink /J "%MIRROR%" "%SIBLING%""#);
        let made = mklink.env("MIRROR", link).env("SIBLING", sibling).output()?;
        if made.status.success() { Ok(()) } else { Err(denied) }
    })
}
