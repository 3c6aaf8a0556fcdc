//! Makes Git run saf as its hooks, while the existing hooks keep running. `docs/hooks.md` describes the result.
//!
//! saf is installed in two ways:
//!
//! - As hook files, which every Git runs. They go into `.git/hooks` if Git looks there. Any other hooks directory may
//!   be tracked or shared, so saf leaves it alone, and points Git at a directory of its own that forwards to it.
//! - As configured hooks, which only a newer Git runs, but which other tools do not overwrite.

mod configured;
pub(crate) mod files;
pub(crate) mod forward_target;
mod hook_file;
pub(crate) mod hooks_path;
mod include;
mod inspect;
pub(crate) mod layout;
pub(crate) mod managers;
pub(crate) mod names;
pub(crate) mod placement;
pub(crate) mod previous;
mod program;

use std::path::{Path, PathBuf};

use saf_engine::{Error, Result};
use saf_repo::Repo;

pub use self::configured::write_checks_alone;
use self::hooks_path::{ConfigScope, HooksPath};
pub use self::inspect::{Inspection, can_be_displaced, forwards, inspect, is_installed, why_inactive};
use self::layout::{HooksDir, Layout};
use self::names::WORKTREE_CONFIG;
pub use self::names::{HOOKS, SERVER_HOOK};

/// This file records that saf created `.git/hooks`, so that uninstalling removes the directory again.
const CREATED_MARKER: &str = "hooks-directory-created";

/// Installs the hooks for every worktree, or in a bare repository `pre-receive`. Returns notes for the user.
pub fn install(repo: &Repo) -> Result<Vec<String>> {
    install_from(repo, Some(program::source(&Layout::new(repo.common_dir()))?))
}

/// Reinstalls the hooks if another tool has replaced them, in a clone that has had `saf init`. Returns whether it did.
/// When all is in place this starts no process, so the guard can call it before every action.
pub fn restore(repo: &Repo) -> Result<bool> {
    let layout = Layout::new(repo.common_dir());
    if repo.work_dir().is_none() || !is_installed(repo) || inspect::looks_complete(repo, &layout) {
        return Ok(false);
    }
    if HooksPath::read(repo.git_dir())?.effective().is_some_and(|setting| setting.scope == ConfigScope::Command) {
        return Err(Error::new("no file can outrank a `core.hooksPath` in the environment"));
    }
    // Replace the copy of the program only if it is damaged: it may be built for another machine that shares `.git`.
    let source = if program::why_damaged(&layout).is_some() { Some(program::source(&layout)?) } else { None };
    install_from(repo, source)?;
    Ok(true)
}

/// Reinstalls the hooks if the installed saf has been upgraded. An error is ignored, since [`inspect`] reports what is
/// left wrong.
pub fn follow_upgrade(repo: &Repo) {
    if let Some(source) = program::upgraded_source(&Layout::new(repo.common_dir())) {
        let _ = install_from(repo, Some(source));
    }
}

/// Puts the hooks and the configuration back as they were. Returns notes for the user.
pub fn uninstall(repo: &Repo) -> Result<Vec<String>> {
    let layout = Layout::new(repo.common_dir());
    let _lock = layout.lock()?;
    let mut notes = Vec::new();
    configured::uninstall(repo, &layout, &[&HOOKS[..], &[SERVER_HOOK]].concat())?;
    stop_forwarding(repo, &layout, &mut notes)?;
    uninstall_from_standard_directory(&layout, &mut notes)?;
    program::uninstall(&layout, &mut notes)?;
    Ok(notes)
}

/// Installs the hooks. With a `source`, it also copies the program from there.
fn install_from(repo: &Repo, source: Option<PathBuf>) -> Result<Vec<String>> {
    let layout = Layout::new(repo.common_dir());
    let _lock = layout.lock()?;
    let mut notes = Vec::new();
    if let Some(source) = source {
        program::install(&layout, source, &mut notes)?;
    }
    if repo.work_dir().is_none() {
        configured::install(repo, &layout, &[SERVER_HOOK])?;
        install_in_standard_directory(&layout, &[SERVER_HOOK], None, &mut notes)?;
        return Ok(notes);
    }
    // This comes first, because Git may fail to read a configuration that names the repository's old location.
    if include::is_outdated(&layout) {
        include::write_settings(&layout)?;
    }
    configured::install(repo, &layout, &HOOKS)?;

    let hooks_path = HooksPath::read(repo.git_dir())?;
    let forwards_everywhere = hooks_path.is_set_for_clone()
        || layout.standard_hooks().path().is_symlink()
        || repo.work_dir().is_some_and(managers::will_displace_hooks);
    let overriding = worktrees_that_override(repo, &layout, forwards_everywhere)?;
    if forwards_everywhere || !overriding.is_empty() {
        start_forwarding(repo, &layout, &forward_target::of(&layout, &hooks_path), &mut notes)?;
    }
    if forwards_everywhere {
        include::add_for_clone(&layout, repo.git_dir())?;
        // A hook in a shared directory often calls the one in `.git/hooks`, so saf must not be there too, or it runs
        // twice.
        uninstall_from_standard_directory(&layout, &mut notes)?;
    } else {
        install_in_standard_directory(&layout, &HOOKS, repo.work_dir(), &mut notes)?;
        include::remove(&layout.config())?;
        if overriding.is_empty() {
            stop_forwarding(repo, &layout, &mut notes)?;
        }
    }
    overriding.iter().try_for_each(|git_dir| include::add_for_worktree(&layout, git_dir))?;
    Ok(notes)
}

/// The Git directories of the worktrees whose own `core.hooksPath` would make Git skip saf's hook files.
fn worktrees_that_override(repo: &Repo, layout: &Layout, forwards_everywhere: bool) -> Result<Vec<PathBuf>> {
    let mut overriding = Vec::new();
    for git_dir in repo.worktrees().git_dirs()?.into_iter().filter(|git_dir| git_dir.join(WORKTREE_CONFIG).exists()) {
        let hooks_path = HooksPath::read(&git_dir)?;
        let Some(own) = hooks_path.without_saf().filter(|setting| setting.scope == ConfigScope::Worktree) else {
            continue;
        };
        let is_standard =
            own.directory.is_absolute() && files::same_place(&own.directory, layout.standard_hooks().path());
        if forwards_everywhere || !is_standard {
            overriding.push(git_dir);
        }
    }
    Ok(overriding)
}

fn install_in_standard_directory(
    layout: &Layout,
    hooks: &[&str],
    top: Option<&Path>,
    notes: &mut Vec<String>,
) -> Result<()> {
    let dir = layout.standard_hooks();
    if !files::is_present(dir.path()) {
        saf_store::replace_file(&layout.state(CREATED_MARKER), b"")?;
        saf_store::create_directory(dir.path())?;
    }
    hooks.iter().try_for_each(|hook| placement::install(&dir, hook, top, notes))?;
    previous::link_siblings(&dir)
}

fn uninstall_from_standard_directory(layout: &Layout, notes: &mut Vec<String>) -> Result<()> {
    let dir = layout.standard_hooks();
    if dir.path().is_symlink() {
        // Someone has made `.git/hooks` a link since the install. Its target may be shared, so it is left alone.
        if dir.previous_hooks_dir().exists() {
            notes.push(format!("the hooks in `{}` no longer run", layout.show(&dir.previous_hooks_dir())));
        }
        return Ok(());
    }
    uninstall_all(&dir, notes)?;
    if layout.state(CREATED_MARKER).exists() {
        files::remove_dir_if_empty(dir.path());
    }
    files::remove(&layout.state(CREATED_MARKER))
}

fn start_forwarding(repo: &Repo, layout: &Layout, target: &Path, notes: &mut Vec<String>) -> Result<()> {
    let dir = layout.forwarding_hooks();
    saf_store::create_directory(dir.path())?;
    // `REPLACING_HOOKS` run during an incoming push, in the Git directory, so a relative `target` starts there.
    let wanted = Vec::from_iter(forward_target::hooks_to_forward(&repo.git_dir().join(target)));
    for hook in names::all_hooks() {
        if wanted.contains(&hook) {
            placement::install(&dir, hook, None, notes)
        } else {
            placement::uninstall(&dir, hook, notes)
        }?;
    }
    notes.push(format!("the hooks in `{}` still run, and that directory is unchanged", layout.show(target)));
    include::write_settings(layout)
}

fn stop_forwarding(repo: &Repo, layout: &Layout, notes: &mut Vec<String>) -> Result<()> {
    include::remove(&layout.config())?;
    for git_dir in repo.worktrees().git_dirs()? {
        include::remove(&git_dir.join(WORKTREE_CONFIG))?;
        forward_target::forget(&git_dir)?;
    }
    include::remove_settings(layout)?;
    let dir = layout.forwarding_hooks();
    uninstall_all(&dir, notes)?;
    files::remove_dir_if_empty(dir.path());
    if dir.path().exists() {
        notes.push(format!("the hooks that were installed into `{}` no longer run", layout.show(dir.path())));
    }
    Ok(())
}

fn uninstall_all(dir: &HooksDir, notes: &mut Vec<String>) -> Result<()> {
    names::all_hooks().try_for_each(|hook| placement::uninstall(dir, hook, notes))?;
    previous::restore_all(dir, notes)
}
