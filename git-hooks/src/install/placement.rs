//! Installs and removes saf's file for one hook, in cooperation with the hook managers that also want that name.

use std::path::{Path, PathBuf};

use saf_engine::Result;

use super::files;
use super::layout::HooksDir;
use super::names::{self, LEGACY};
use super::{hook_file, managers, previous};

/// Where saf's file must go, given the file that Git starts.
///
/// If pre-commit or prek is installed, saf becomes `NAME.legacy`, which they run. If saf took `NAME` instead, their
/// next install would move saf over the user's own `.legacy` hook, and they would run twice.
fn file_for_saf(started: &Path) -> PathBuf {
    if managers::runs_legacy(started) { started.with_extension(LEGACY) } else { started.to_owned() }
}

/// The file through which saf runs as `hook`, if there is one.
pub fn saf_file(dir: &HooksDir, hook: &str) -> Option<PathBuf> {
    let location = file_for_saf(&dir.path().join(hook));
    // On Windows, `NAME` hides `NAME.exe`.
    Some(if files::is_present(&location) { location } else { names::program(&location) })
        .filter(|file| hook_file::is_ours(file))
}

/// Whether Git would start saf as `hook` from this directory.
pub fn runs_saf(dir: &HooksDir, hook: &str) -> bool {
    (cfg!(unix) && hook_file::is_current(dir, &dir.path().join(hook)))
        || saf_file(dir, hook).is_some_and(|file| hook_file::is_current(dir, &file))
}

/// Makes saf run as `hook`. The hook that was there becomes the previous hook, which saf runs.
pub fn install(dir: &HooksDir, hook: &str, work_dir: Option<&Path>, notes: &mut Vec<String>) -> Result<()> {
    let started = dir.path().join(hook);
    if saf_file(dir, hook).is_none() && !dir.forwards() && managers::calls_saf(&started, hook, work_dir) {
        notes.push(format!("the existing {hook} hook calls `saf hook {hook}`, and is left as it is"));
        return uninstall(dir, hook, notes);
    }
    let location = file_for_saf(&started);
    let saf_path = names::program(&location);
    for file in dir.files_of(hook).iter().filter(|file| files::is_present(file)) {
        if hook_file::is_ours(file) {
            if *file != saf_path {
                remove(dir, file, notes)?;
            }
        } else if *file == location {
            previous::save(dir, file, hook, notes)?;
        } else if location == started {
            // This is `NAME.legacy` or the like. A manager that is installed later would rename saf's file over it.
            previous::save(dir, file, file.file_name().unwrap_or_default(), notes)?;
        }
    }
    if !hook_file::is_current(dir, &saf_path) {
        hook_file::create(dir, &saf_path)?;
    }

    if location != started {
        notes.push(format!("the existing {hook} hook still runs, and runs saf as `{}`", dir.layout().show(&location)));
    }
    if let Some(saved) = files::runnable(&dir.previous_hooks_dir().join(hook)) {
        notes.push(format!("the existing {hook} hook still runs, from `{}`", dir.layout().show(&saved)));
    }
    Ok(())
}

/// Removes saf's files for `hook`, and puts the previous hook in their place. If a manager has renamed saf's file, the
/// previous hook gets that name, as it would have without saf.
pub fn uninstall(dir: &HooksDir, hook: &str, notes: &mut Vec<String>) -> Result<()> {
    let (started, saved) = (dir.path().join(hook), dir.previous_hooks_dir().join(hook));
    if files::same_content(&saved, &started) && files::runnable(&started).is_some() {
        files::remove(&saved)?;
    }
    for file in dir.files_of(hook).iter().filter(|file| hook_file::is_ours(file)) {
        remove(dir, file, notes)?;
        let place = if *file == names::program(&started) { &started } else { file };
        if files::is_present(&saved) && !files::is_present(place) {
            files::rename(&saved, place)?;
        }
    }
    Ok(())
}

/// Removes a file of saf's. Lines that were appended to it stay, as a hook of their own.
fn remove(dir: &HooksDir, file: &Path, notes: &mut Vec<String>) -> Result<()> {
    let appended = hook_file::appended(file);
    if appended.is_empty() {
        return files::remove(file);
    }
    notes.push(format!("the lines that were added to saf's hook are left in `{}`", dir.layout().show(file)));
    files::write_program(file, &[b"#!/bin/sh\n", &appended[..]].concat())
}
