//! Hooks in `.git/hooks`.

use std::path::Path;

use super::error::Result;
use super::layout::Layout;
use super::names::{HOOKS, SERVER_HOOK};
use super::{files, kept, seat};

/// Present if the repository had no hooks directory, so that uninstalling leaves none.
const CREATED_MARK: &str = "hooks-directory-created";

pub fn install(layout: &Layout, hooks: &[&str], work_dir: Option<&Path>, notes: &mut Vec<String>) -> Result<()> {
    let dir = layout.standard_hooks();
    if !files::is_present(dir.path()) {
        saf_store::replace_file(&layout.state(CREATED_MARK), b"")?;
        files::create_dir(dir.path())?;
    }
    for hook in hooks {
        seat::take(&dir, hook, work_dir, notes)?;
    }
    kept::mirror_siblings(&dir)
}

pub fn uninstall(layout: &Layout, notes: &mut Vec<String>) -> Result<()> {
    let dir = layout.standard_hooks();
    if dir.path().is_symlink() {
        // It has been replaced since the install, and what it leads to is not ours to change.
        if dir.kept().exists() {
            notes.push(format!("the hooks in `{}` no longer run", layout.show(&dir.kept())));
        }
        return Ok(());
    }
    for hook in HOOKS.into_iter().chain([SERVER_HOOK]) {
        seat::leave(&dir, hook)?;
    }
    kept::dissolve(&dir, notes)?;
    if layout.state(CREATED_MARK).exists() {
        files::remove_dir_if_empty(dir.path());
    }
    files::remove(&layout.state(CREATED_MARK))
}
