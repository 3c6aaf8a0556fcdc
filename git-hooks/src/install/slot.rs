//! Which of one hook's files saf must be in order to run, and taking and leaving that slot.

use std::path::{Path, PathBuf};

use saf_engine::Result;

use super::files;
use super::layout::HooksDir;
use super::names::{self, LEGACY};
use super::{hook_file, kept, managers};

/// The file that saf must be, given the hook that Git starts.
///
/// saf sits beneath pre-commit and prek. Above them, their next install would move saf over the
/// user's `.legacy` hook, and they would then run twice.
fn of(started: &Path) -> PathBuf {
    if managers::runs_legacy(started) { started.with_extension(LEGACY) } else { started.to_owned() }
}

/// The file through which saf runs as `hook`, if there is one.
pub fn held(dir: &HooksDir, hook: &str) -> Option<PathBuf> {
    let slot = of(&dir.path().join(hook));
    // On Windows, `NAME` hides `NAME.exe`.
    Some(if files::is_present(&slot) { slot } else { names::program(&slot) }).filter(|file| hook_file::is_ours(file))
}

/// Whether Git would start saf as `hook` from this directory.
pub fn runs_saf(dir: &HooksDir, hook: &str) -> bool {
    (cfg!(unix) && hook_file::is_current(dir, &dir.path().join(hook)))
        || held(dir, hook).is_some_and(|file| hook_file::is_current(dir, &file))
}

/// Makes saf run as `hook`, and keeps what ran before.
pub fn take(dir: &HooksDir, hook: &str, work_dir: Option<&Path>, notes: &mut Vec<String>) -> Result<()> {
    let started = dir.path().join(hook);
    if held(dir, hook).is_none() && !dir.forwards() && managers::calls_saf(&started, hook, work_dir) {
        notes.push(format!("the existing {hook} hook calls `saf hook {hook}`, and is left as it is"));
        return leave(dir, hook, notes);
    }
    let slot = of(&started);
    let ours = names::program(&slot);
    for file in dir.files_of(hook).iter().filter(|file| files::is_present(file)) {
        if hook_file::is_ours(file) {
            if *file != ours {
                remove(dir, file, notes)?;
            }
        } else if *file == slot {
            kept::keep(dir, file, hook, notes)?;
        } else if slot == started {
            // A manager would move saf's file over this one.
            kept::keep(dir, file, file.file_name().unwrap_or_default(), notes)?;
        }
    }
    if !hook_file::is_current(dir, &ours) {
        hook_file::create(dir, &ours)?;
    }

    if slot != started {
        notes.push(format!("the existing {hook} hook still runs, and runs saf as `{}`", dir.layout().show(&slot)));
    }
    if let Some(previous) = files::runnable(&dir.kept().join(hook)) {
        notes.push(format!("the existing {hook} hook still runs, from `{}`", dir.layout().show(&previous)));
    }
    Ok(())
}

/// Removes saf's files for `hook`. The kept hook goes where a manager has moved them, as it would have.
pub fn leave(dir: &HooksDir, hook: &str, notes: &mut Vec<String>) -> Result<()> {
    let (started, previous) = (dir.path().join(hook), dir.kept().join(hook));
    if files::same_content(&previous, &started) && files::runnable(&started).is_some() {
        files::remove(&previous)?;
    }
    for file in dir.files_of(hook).iter().filter(|file| hook_file::is_ours(file)) {
        remove(dir, file, notes)?;
        let place = if *file == names::program(&started) { &started } else { file };
        if files::is_present(&previous) && !files::is_present(place) {
            files::rename(&previous, place)?;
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
