//! Where saf forwards hooks to: the directory that Git would take hooks from without saf.
//!
//! Only Git can tell which that is, and starting Git in every hook is slow, so the answer is cached.

use std::path::{Path, PathBuf};

use saf_engine::Result;
use saf_store::STATE_DIRECTORY;
use serde::{Deserialize, Serialize};

use super::files::{self, Stamp};
use super::hooks_path::HooksPath;
use super::layout::Layout;
use super::names::{self, REPLACING_HOOKS, WORKTREE_CONFIG};

/// The target of one worktree. It is valid until one of the configuration files in `sources` changes.
#[derive(Serialize, Deserialize)]
struct Cache {
    directory: PathBuf,
    sources: Vec<(PathBuf, Option<Stamp>)>,
}

/// The target for the worktree whose hook is running.
pub fn current(layout: &Layout) -> Result<PathBuf> {
    // Git sets the variable for hooks everywhere but in the main worktree.
    let git_dir = std::env::var_os("GIT_DIR").and_then(|dir| std::path::absolute(dir).ok());
    let git_dir = git_dir.as_deref().unwrap_or(layout.common_dir());
    if let Some(cache) = files::read_json::<Cache>(&cache_file(git_dir))
        // In a copied repository, the cache still names the original's files.
        && cache.sources.first().is_some_and(|(file, _)| *file == layout.config())
        && cache.sources.iter().all(|(file, stamp)| Stamp::of(file) == *stamp)
    {
        return Ok(cache.directory);
    }

    let home = std::env::home_dir().unwrap_or_default();
    let usual =
        [layout.config(), git_dir.join(WORKTREE_CONFIG), home.join(".gitconfig"), home.join(".config/git/config")];
    let stamped = |file: PathBuf| (file.clone(), Stamp::of(&file));
    let mut sources = Vec::from(usual.map(stamped));
    let configured = HooksPath::read(git_dir)?;
    let origin = configured.without_saf().and_then(|setting| setting.file.clone());
    sources.extend(origin.map(stamped));
    let cache = Cache { directory: of(layout, &configured), sources };
    // In a read-only repository, or one whose path is not UTF-8, Git is asked every time.
    let _ = files::write_json(&cache_file(git_dir), &cache);
    Ok(cache.directory)
}

/// The user's own `core.hooksPath`, or else `.git/hooks`.
pub fn of(layout: &Layout, configured: &HooksPath) -> PathBuf {
    configured
        .without_saf()
        .map_or_else(|| layout.standard_hooks().path().to_owned(), |setting| setting.directory.clone())
}

pub fn forget(git_dir: &Path) -> Result<()> {
    files::remove(&cache_file(git_dir))
}

fn cache_file(git_dir: &Path) -> PathBuf {
    git_dir.join(STATE_DIRECTORY).join("hooks-path.json")
}

/// The hooks that saf's directory must have so that every hook in `target` runs, even one that is added later. The
/// exception is `REPLACING_HOOKS`, which change what Git does by merely existing.
pub fn hooks_to_forward(target: &Path) -> impl Iterator<Item = &'static str> {
    names::all_hooks().filter(|hook| !REPLACING_HOOKS.contains(hook) || files::runnable(&target.join(hook)).is_some())
}
