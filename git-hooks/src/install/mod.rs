//! Makes Git run saf as its hooks, beside whatever hooks are there. `docs/hooks.md` describes the result.
//!
//! Every Git runs hook files. They go into `.git/hooks` if that is where Git looks. Any other directory may be
//! tracked or shared, so Git is pointed at one of ours that forwards to it. Other tools can displace both, so
//! saf is also a configured hook for the versions of Git that have those.

mod configured;
pub(crate) mod files;
pub(crate) mod forward_target;
mod hook_file;
pub(crate) mod hooks_path;
mod include;
mod inspect;
pub(crate) mod kept;
pub(crate) mod layout;
pub(crate) mod managers;
pub(crate) mod names;
mod program;
pub(crate) mod slot;

use std::path::{Path, PathBuf};

use saf_engine::{Error, Result};
use saf_repo::Repo;

use self::hooks_path::{HooksPath, Scope};
pub use self::inspect::{Inspection, can_be_displaced, forwards, inspect, is_installed};
use self::layout::{HooksDir, Layout};
use self::names::WORKTREE_CONFIG;
pub use self::names::{HOOKS, SERVER_HOOK};

/// Present if the repository had no hooks directory, so that uninstalling leaves none.
const CREATED_MARK: &str = "hooks-directory-created";

/// Installs the hooks for every worktree, or in a bare repository `pre-receive`. Returns notes for the user.
pub fn install(repo: &Repo) -> Result<Vec<String>> {
    install_from(repo, Some(program::source(&Layout::new(repo.common_dir()))?))
}

/// Puts back what another tool has displaced, in a clone that has had `saf init`. Returns whether it had to.
/// When all is in place this starts no process, so it can run before every action.
pub fn restore(repo: &Repo) -> Result<bool> {
    let layout = Layout::new(repo.common_dir());
    if repo.work_dir().is_none() || !is_installed(repo) || inspect::looks_complete(repo, &layout) {
        return Ok(false);
    }
    if HooksPath::read(repo.git_dir())?.effective().is_some_and(|setting| setting.scope == Scope::Command) {
        return Err(Error::new("no file can outrank a `core.hooksPath` in the environment"));
    }
    // A copy that works is left alone: it may be for another machine that shares this directory.
    install_from(repo, program::damage(&layout).map(|_| program::source(&layout)).transpose()?).map(|_| true)
}

/// Refreshes the hooks if the installed saf has changed. What fails here, [`inspect`] reports.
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
    leave_standard_directory(&layout, &mut notes)?;
    program::uninstall(&layout, &mut notes)?;
    Ok(notes)
}

fn install_from(repo: &Repo, source: Option<PathBuf>) -> Result<Vec<String>> {
    let layout = Layout::new(repo.common_dir());
    let _lock = layout.lock()?;
    let mut notes = Vec::new();
    source.map(|source| program::install(&layout, source, &mut notes)).transpose()?;
    if repo.work_dir().is_none() {
        configured::install(repo, &layout, &[SERVER_HOOK])?;
        return take_standard_directory(&layout, &[SERVER_HOOK], None, &mut notes).map(|()| notes);
    }
    // First, since Git may be unable to read a setting that names the repository's old place.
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
        // A shared hook often calls the repository's own, which would run saf a second time.
        leave_standard_directory(&layout, &mut notes)?;
    } else {
        take_standard_directory(&layout, &HOOKS, repo.work_dir(), &mut notes)?;
        include::remove(&layout.config())?;
        if overriding.is_empty() {
            stop_forwarding(repo, &layout, &mut notes)?;
        }
    }
    overriding.iter().try_for_each(|git_dir| include::add_for_worktree(&layout, git_dir))?;
    Ok(notes)
}

/// The Git directories of worktrees whose own `core.hooksPath` would lead Git past saf.
fn worktrees_that_override(repo: &Repo, layout: &Layout, forwards_everywhere: bool) -> Result<Vec<PathBuf>> {
    let mut overriding = Vec::new();
    for git_dir in repo.worktrees().git_dirs()?.into_iter().filter(|git_dir| git_dir.join(WORKTREE_CONFIG).exists()) {
        let hooks_path = HooksPath::read(&git_dir)?;
        let Some(own) = hooks_path.users().filter(|setting| setting.scope == Scope::Worktree) else { continue };
        let is_standard =
            own.directory.is_absolute() && files::same_place(&own.directory, layout.standard_hooks().path());
        overriding.extend((forwards_everywhere || !is_standard).then_some(git_dir));
    }
    Ok(overriding)
}

fn take_standard_directory(layout: &Layout, hooks: &[&str], top: Option<&Path>, notes: &mut Vec<String>) -> Result<()> {
    let dir = layout.standard_hooks();
    if !files::is_present(dir.path()) {
        saf_store::replace_file(&layout.state(CREATED_MARK), b"")?;
        saf_store::create_directory(dir.path())?;
    }
    hooks.iter().try_for_each(|hook| slot::take(&dir, hook, top, notes))?;
    kept::mirror_siblings(&dir)
}

fn leave_standard_directory(layout: &Layout, notes: &mut Vec<String>) -> Result<()> {
    let dir = layout.standard_hooks();
    if dir.path().is_symlink() {
        // It has been replaced since the install, and what it leads to is not ours to change.
        notes.extend(dir.kept().exists().then(|| format!("the hooks in `{}` no longer run", layout.show(&dir.kept()))));
        return Ok(());
    }
    leave(&dir, notes)?;
    if layout.state(CREATED_MARK).exists() {
        files::remove_dir_if_empty(dir.path());
    }
    files::remove(&layout.state(CREATED_MARK))
}

fn start_forwarding(repo: &Repo, layout: &Layout, target: &Path, notes: &mut Vec<String>) -> Result<()> {
    let dir = layout.forwarding_hooks();
    saf_store::create_directory(dir.path())?;
    // The replacing hooks serve incoming pushes, which Git runs from the Git directory.
    let wanted = Vec::from_iter(forward_target::hooks_to_forward(&repo.git_dir().join(target)));
    for hook in names::all_hooks() {
        if wanted.contains(&hook) { slot::take(&dir, hook, None, notes) } else { slot::leave(&dir, hook, notes) }?;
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
    leave(&dir, notes)?;
    files::remove_dir_if_empty(dir.path());
    if dir.path().exists() {
        notes.push(format!("the hooks that were installed into `{}` no longer run", layout.show(dir.path())));
    }
    Ok(())
}

fn leave(dir: &HooksDir, notes: &mut Vec<String>) -> Result<()> {
    names::all_hooks().try_for_each(|hook| slot::leave(dir, hook, notes))?;
    kept::dissolve(dir, notes)
}
