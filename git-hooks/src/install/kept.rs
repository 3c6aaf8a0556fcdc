//! The directory of hooks that saf has replaced.
//!
//! A hook there has its old name, at its old depth, among links to its old siblings. So `basename
//! $0`, `dirname $0` and relative links give what they gave before.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use saf_engine::Result;

use super::files::{self, OrCannot, Stamp};
use super::layout::{HOOKS_DIR, HooksDir};
use super::names::HOOKS;

/// Moves `file` in as `name`. An earlier hook of that name stops running, as it would have without saf.
pub fn keep(dir: &HooksDir, file: &Path, name: impl AsRef<OsStr>, notes: &mut Vec<String>) -> Result<()> {
    saf_store::create_directory(&dir.kept())?;
    let place = dir.kept().join(name.as_ref());
    if files::is_present(&place) && !files::same_content(&place, file) {
        set_aside(dir, &place, notes)?;
    }
    files::rename(file, &place)
}

/// Moves what is left back among the hooks, and removes the directory.
pub fn dissolve(dir: &HooksDir, notes: &mut Vec<String>) -> Result<()> {
    for file in files::list(&dir.kept())? {
        let place = counterpart(&file, dir.path());
        if is_mirror(&file, &place) {
            files::remove(&file)?;
        } else if files::is_present(&place) {
            set_aside(dir, &file, notes)?;
        } else {
            saf_store::create_directory(dir.path())?;
            files::rename(&file, &place)?;
        }
    }
    files::remove_dir_if_empty(&dir.kept());
    Ok(())
}

/// Gives the kept hooks a link to each file beside saf's hooks.
pub fn mirror_siblings(dir: &HooksDir) -> Result<()> {
    let kept = dir.kept();
    if !kept.is_dir() {
        return Ok(());
    }
    let slots: Vec<_> = HOOKS.iter().flat_map(|hook| dir.files_of(hook)).collect();
    for sibling in files::list(dir.path())? {
        let mirror = counterpart(&sibling, &kept);
        let is_sample = sibling.extension().is_some_and(|extension| extension == "sample");
        if !is_sample && !slots.contains(&sibling) && !files::is_present(&mirror) {
            create_mirror(&sibling, &mirror).or_cannot("create", &mirror)?;
        }
    }
    Ok(())
}

fn set_aside(dir: &HooksDir, file: &Path, notes: &mut Vec<String>) -> Result<()> {
    let place = files::unused_name(&counterpart(file, dir.path()));
    files::rename(file, &place)?;
    notes.push(format!("a newer hook took the place of `{}`, which no longer runs", dir.layout().show(&place)));
    Ok(())
}

fn counterpart(file: &Path, other_dir: &Path) -> PathBuf {
    other_dir.join(file.file_name().unwrap_or_default())
}

fn way_back(sibling: &Path) -> PathBuf {
    counterpart(sibling, &Path::new("..").join(HOOKS_DIR))
}

fn is_mirror(file: &Path, sibling: &Path) -> bool {
    let is_hard_link_or_junction = || Stamp::of(file).is_some_and(|stamp| Some(stamp) == Stamp::of(sibling));
    fs::read_link(file).is_ok_and(|target| target == way_back(sibling) || files::same_content(file, sibling))
        || (cfg!(windows) && is_hard_link_or_junction())
}

#[cfg(unix)]
fn create_mirror(sibling: &Path, mirror: &Path) -> io::Result<()> {
    // `commit-msg -> pre-commit` now leads to saf. The same link here leads to the hook that was meant.
    let alias = fs::read_link(sibling)
        .ok()
        .filter(|target| HOOKS.iter().any(|hook| Path::new(".").join(target) == Path::new(".").join(hook)));
    std::os::unix::fs::symlink(alias.unwrap_or_else(|| way_back(sibling)), mirror)
}

#[cfg(windows)]
fn create_mirror(sibling: &Path, mirror: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};

    if !sibling.is_dir() {
        return symlink_file(way_back(sibling), mirror).or_else(|_| fs::hard_link(sibling, mirror));
    }
    symlink_dir(way_back(sibling), mirror).or_else(|denied| {
        // A junction needs no privilege. The variables keep `cmd` from reading the paths as commands.
        let mut mklink = std::process::Command::new("cmd");
        std::os::windows::process::CommandExt::raw_arg(&mut mklink, r#"/D /C mklink /J "%MIRROR%" "%SIBLING%""#);
        let made = mklink.env("MIRROR", mirror).env("SIBLING", sibling).output()?;
        if made.status.success() { Ok(()) } else { Err(denied) }
    })
}
