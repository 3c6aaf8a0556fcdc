//! Gathers the facts about the paths that an action touches.

use std::path::{Path, PathBuf};

use saf_engine::{Result, WorktreeStatus};
use saf_rules::action::{Access, ActionFacts, PathChange, Target, WorkTreeEntry, depends_on_ignore};
use saf_rules::path::RepoPath;
use saf_shell::{Effect, Reach, UNKNOWN_NAME, World};

use crate::real_path::real;
use crate::repo_env::{Place, RepoEnv, is_harmless_device};

/// Caches that tools make. They may be deleted even in a repository that does not ignore them.
const CACHES: [&str; 12] = [
    "__pycache__",
    ".cache",
    ".coverage",
    ".mypy_cache",
    ".next",
    ".nox",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".turbo",
    ".venv",
    "node_modules",
];

pub struct PathGatherer<'a> {
    env: &'a RepoEnv<'a>,
    status: &'a WorktreeStatus<'a>,
}

impl<'a> PathGatherer<'a> {
    pub fn new(env: &'a RepoEnv<'a>, status: &'a WorktreeStatus<'a>) -> Self {
        Self { env, status }
    }

    /// Adds the credentials and the changes among `effects` to `facts`.
    pub fn gather(&self, effects: &[Effect], facts: &mut ActionFacts) -> Result<()> {
        for effect in effects {
            let (path, access, deletion) = match effect {
                Effect::Read(path) => (path, Access::Read, None),
                Effect::Mention(path) => (path, Access::Mention, None),
                Effect::Write(path) => (path, Access::Change, None),
                Effect::Delete(path, reach) => (path, Access::Change, Some(*reach)),
                Effect::Network(_) | Effect::Saf(_) | Effect::Hazard { .. } => continue,
            };
            if is_harmless_device(path) {
                continue;
            }
            let resolved = if deletion.is_some() { entry_itself(path) } else { real(path) };
            if self.env.is_credential(path, &resolved) {
                facts.credentials.push((self.shown(path), access));
            }
            if access == Access::Change
                && let Some(target) = self.target(&resolved, deletion, ends_in_slash(path))?
            {
                facts.changes.push(PathChange { path: self.shown(&resolved), deletion, target });
            }
        }
        self.mark_ignored(&mut facts.changes)
    }

    /// What a change to `path` lands on. `None` if that is nobody's work, such as a temporary file.
    fn target(&self, path: &Path, deletion: Option<Reach>, is_directory: bool) -> Result<Option<Target>> {
        let only_makes_directory = is_directory && deletion.is_none() && path.parent().is_some();
        Ok(match self.env.place_of(path, deletion.is_some())? {
            _ if only_makes_directory && path.is_dir() => None,
            Place::Scratch => None,
            Place::GitOrHookFile => Some(Target::GitOrHookFile),
            Place::Outside => Some(Target::OutsideWorkTree),
            Place::Top => Some(Target::Top),
            Place::WorkTree(name) if only_makes_directory && path.ends_with(UNKNOWN_NAME) => {
                let scope_violation = self.status.check_write_beside(&name)?;
                Some(Target::UnknownFiles(WorkTreeEntry {
                    name,
                    scope_violation,
                    is_tracked: false,
                    is_ignored: false,
                }))
            }
            // Git does not see a directory, only the files that will go into it.
            Place::WorkTree(_) if only_makes_directory => None,
            Place::WorkTree(name) => self.file(path, name, deletion)?.map(Target::File),
        })
    }

    /// `None` for the deletion of a cache, or of what is not there.
    fn file(&self, path: &Path, name: RepoPath, deletion: Option<Reach>) -> Result<Option<WorkTreeEntry>> {
        let is_tracked = || self.env.repo().index().is_tracked(name.as_bytes());
        if deletion.is_some() && (path.symlink_metadata().is_err() || (is_cache(&name) && !is_tracked()?)) {
            return Ok(None);
        }
        let is_tracked = deletion == Some(Reach::Matched) && is_tracked()?;
        Ok(Some(WorkTreeEntry {
            scope_violation: self.status.check_write(&name)?,
            name,
            is_tracked,
            is_ignored: false,
        }))
    }

    /// Asks Git once, and only about the paths for which the answer matters.
    fn mark_ignored(&self, changes: &mut [PathChange]) -> Result<()> {
        let mut entries = Vec::new();
        for change in changes.iter_mut().filter(|change| depends_on_ignore(change)) {
            if let Target::File(entry) | Target::UnknownFiles(entry) = &mut change.target {
                entries.push(entry);
            }
        }
        if entries.is_empty() {
            return Ok(());
        }
        let names = Vec::from_iter(entries.iter().map(|entry| entry.name.as_bytes().to_vec()));
        let repo = self.env.repo();
        let ignored = repo.work_tree().ignored(&names)?;
        for (entry, name) in entries.into_iter().zip(&names) {
            entry.is_ignored = ignored.contains(name) && !repo.index().is_tracked(name).unwrap_or(true);
        }
        Ok(())
    }

    fn shown(&self, path: &Path) -> String {
        let short = path.strip_prefix(self.env.root()).ok().filter(|below| !below.as_os_str().is_empty());
        short.unwrap_or(path).display().to_string()
    }
}

/// The directory entry that a deletion removes: a last symlink is not followed, unless a `/` ends it.
fn entry_itself(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !ends_in_slash(path) => real(parent).join(name),
        _ => real(path),
    }
}

fn ends_in_slash(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().last().is_some_and(|last| std::path::is_separator(char::from(*last)))
}

fn is_cache(name: &RepoPath) -> bool {
    name.folded().split('/').any(|part| CACHES.contains(&part) || part.ends_with(".egg-info") || part.ends_with(".pyc"))
}
