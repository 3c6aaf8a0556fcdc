//! Makes Git run saf as its hooks, beside whatever hooks are there. `docs/hooks.md` describes the result.
//!
//! The hooks are links to a copy of the binary. They go into `.git/hooks` if that is where Git looks.
//! Any other directory may be tracked or shared, so Git is pointed at one of ours that forwards to it.

mod binary;
mod error;
pub(crate) mod files;
mod forward;
pub(crate) mod forward_target;
mod hooks_path;
mod in_place;
mod include;
mod inspect;
pub(crate) mod kept;
pub(crate) mod layout;
mod link;
mod managers;
pub(crate) mod names;
pub(crate) mod seat;
mod server;
mod source;

use std::path::PathBuf;

use saf_repo::Repo;

pub use self::error::Error;
use self::error::Result;
use self::hooks_path::{HooksPath, Scope};
pub use self::inspect::inspect;
use self::layout::Layout;
pub use self::names::{HOOKS, SERVER_HOOK};
pub use self::server::install_server;

/// Installs the hooks for every worktree, or mends them. Returns notes for the user.
pub fn install(repo: &Repo) -> Result<Vec<String>> {
    let layout = Layout::new(repo.common_dir());
    let _lock = layout.lock()?;
    let mut notes = Vec::new();
    binary::install(&layout, &mut notes)?;

    let configured = HooksPath::read(repo.git_dir())?;
    let forwards_everywhere = needs_forwarding(repo, &layout, &configured);
    let overriding = worktrees_that_override(repo, &layout, forwards_everywhere)?;
    if forwards_everywhere || !overriding.is_empty() {
        forward::install(repo, &layout, &configured, &mut notes)?;
    } else {
        forward::uninstall(repo, &layout, &mut notes)?;
    }
    if forwards_everywhere {
        include::add_for_clone(&layout, repo.git_dir())?;
        // A shared hook often calls the repository's own, which would run saf a second time.
        in_place::uninstall(&layout, &mut notes)?;
    } else {
        in_place::install(&layout, &HOOKS, repo.work_dir(), &mut notes)?;
        include::remove(&layout.config())?;
    }
    for git_dir in overriding {
        include::add_for_worktree(&layout, &git_dir)?;
    }
    Ok(notes)
}

/// Puts the hooks and the configuration back as they were. Returns notes for the user.
pub fn uninstall(repo: &Repo) -> Result<Vec<String>> {
    let layout = Layout::new(repo.common_dir());
    let _lock = layout.lock()?;
    let mut notes = Vec::new();
    forward::uninstall(repo, &layout, &mut notes)?;
    in_place::uninstall(&layout, &mut notes)?;
    binary::uninstall(&layout, &mut notes)?;
    Ok(notes)
}

/// Refreshes the hooks' copy of saf if the installed one has changed. What fails here, [`inspect`] reports.
pub fn follow_upgrade(repo: &Repo) {
    let _ = binary::follow_upgrade(&Layout::new(repo.common_dir()));
}

fn needs_forwarding(repo: &Repo, layout: &Layout, configured: &HooksPath) -> bool {
    // In a fresh clone husky has not set `core.hooksPath` yet. The next `npm install` will.
    let expects_husky = repo.work_dir().is_some_and(|top| top.join(".husky").is_dir());
    configured.is_set_for_clone() || layout.standard_hooks().path().is_symlink() || expects_husky
}

/// The Git directories of worktrees whose own `core.hooksPath` would lead Git past saf.
fn worktrees_that_override(repo: &Repo, layout: &Layout, forwards_everywhere: bool) -> Result<Vec<PathBuf>> {
    let mut overriding = Vec::new();
    for git_dir in repo.worktree_git_dirs()? {
        if !git_dir.join(names::WORKTREE_CONFIG).exists() {
            continue;
        }
        let configured = HooksPath::read(&git_dir)?;
        let Some(own) = configured.users().filter(|setting| setting.scope == Scope::Worktree) else { continue };
        let is_standard =
            own.directory.is_absolute() && files::same_place(&own.directory, layout.standard_hooks().path());
        if forwards_everywhere || !is_standard {
            overriding.push(git_dir);
        }
    }
    Ok(overriding)
}
