//! Judges what an action does to paths.

use std::path::{Path, PathBuf};

use saf_engine::{CommandResult, WorktreeStatus};
use saf_rules::code::Code;
use saf_rules::path::RepoPath;
use saf_rules::policy::DIRECTORY;

use crate::objection::Objection;
use crate::place::{Place, is_harmless_device};
use crate::surroundings::{Surroundings, real};
use saf_shell::{Effect, Reach, UNKNOWN_NAME};

/// What tools leave behind, also in a repository that forgot to ignore it.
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

pub struct Touches<'a> {
    pub around: &'a Surroundings<'a>,
    pub standing: &'a WorktreeStatus<'a>,
    /// Whether a command does it. A file tool has other codes for credentials.
    pub by_command: bool,
}

impl Touches<'_> {
    pub fn check(&self, effects: &[Effect]) -> CommandResult<Vec<Objection>> {
        let mut objections = Vec::new();
        let mut unless_ignored = Vec::new();
        for effect in effects {
            let (path, reach, credential_code) = match effect {
                Effect::Read(path) => (path, None, Code::CredentialRead),
                Effect::Mention(path) => (path, None, Code::CredentialMention),
                Effect::Write(path) => (path, None, Code::CredentialWrite),
                Effect::Delete(path, reach) => (path, Some(*reach), Code::CredentialWrite),
                Effect::Network(_) | Effect::Hazard { .. } => continue,
            };
            if is_harmless_device(path) {
                continue;
            }
            let resolved = if reach.is_some() { entry_itself(path) } else { real(path) };
            if self.around.is_credential(path, &resolved) {
                let code = if self.by_command && credential_code != Code::CredentialMention {
                    Code::CredentialAccess
                } else {
                    credential_code
                };
                objections.push(Objection::new(code, format!("`{}` holds credentials", self.shown(path))));
            }
            if credential_code == Code::CredentialWrite {
                self.check_change(&resolved, reach, ends_in_slash(path), &mut objections, &mut unless_ignored)?;
            }
        }
        objections.extend(self.less_ignored(unless_ignored)?);
        Ok(objections)
    }

    fn check_change(
        &self,
        path: &Path,
        reach: Option<Reach>,
        is_directory: bool,
        objections: &mut Vec<Objection>,
        unless_ignored: &mut Vec<(RepoPath, Objection)>,
    ) -> CommandResult<()> {
        let object = |code, what: &str| Objection::new(code, format!("`{}` {what}", self.shown(path)));
        let only_makes_directory = is_directory && reach.is_none() && path.parent().is_some();
        match self.around.place_of(path, reach.is_some())? {
            _ if only_makes_directory && path.is_dir() => {}
            Place::Scratch => {}
            Place::Controls => objections.push(object(Code::HookBypass, "belongs to Git or to the hooks")),
            Place::Outside => objections.push(object(Code::OutsideRepository, "is outside this work tree")),
            Place::Top => objections.extend(reach.map(|_| object(Code::DiscardsWork, "is the whole work tree"))),
            Place::WorkTree(name) if only_makes_directory && path.ends_with(UNKNOWN_NAME) => {
                let refusal = self.standing.check_write_beside(&name)?.map(|found| self.standing.to_problem(&found));
                unless_ignored.extend(refusal.map(|problem| (name, Objection::from_problem(problem.code, &problem))));
            }
            // Git does not see a directory, only the files that will go into it.
            Place::WorkTree(_) if only_makes_directory => {}
            Place::WorkTree(name) => {
                let out_of_bounds = self.standing.check_write(&name)?.map(|found| self.standing.to_problem(&found));
                let mut found =
                    Vec::from_iter(out_of_bounds.map(|problem| Objection::from_problem(problem.code, &problem)));
                let exists = path.symlink_metadata().is_ok();
                let is_tracked = || self.around.cx.repo().index().is_tracked(name.as_bytes());
                match reach {
                    Some(_) if !exists || (is_cache(&name) && !is_tracked()?) => return Ok(()),
                    Some(Reach::Recursive) => {
                        found.push(object(Code::DiscardsWork, "is more than build output, and would be deleted"))
                    }
                    Some(Reach::Matched) if is_tracked()? => {
                        found.push(object(Code::DiscardsWork, "is tracked, and would be deleted"))
                    }
                    _ => {}
                }
                let sensitive = &self.standing.policy().sensitive;
                if name.folded().split('/').next() == Some(DIRECTORY) {
                    objections.push(object(Code::ScopeChange, "is the policy that holds this task"));
                } else if sensitive.is_verification_control(&name) {
                    objections.push(object(Code::VerificationR2, "controls how changes are checked"));
                } else if sensitive.classify(&name).risk().needs_approval() {
                    objections.push(object(
                        Code::SensitiveR2,
                        &format!("is a sensitive path ({})", sensitive.classify(&name).risk()),
                    ));
                }
                unless_ignored.extend(found.into_iter().map(|objection| (name.clone(), objection)));
            }
        }
        Ok(())
    }

    /// Drops the objections to ignored build output. Git is asked once, and only if there are any.
    fn less_ignored(&self, mut found: Vec<(RepoPath, Objection)>) -> CommandResult<Vec<Objection>> {
        if !found.is_empty() {
            let repo = &self.around.cx.repo();
            let ignored =
                repo.work_tree().ignored(&Vec::from_iter(found.iter().map(|(name, _)| name.as_bytes().to_vec())))?;
            found.retain(|(name, _)| {
                !ignored.contains(&name.as_bytes().to_vec()) || repo.index().is_tracked(name.as_bytes()).unwrap_or(true)
            });
        }
        Ok(found.into_iter().map(|(_, objection)| objection).collect())
    }

    fn shown(&self, path: &Path) -> String {
        let short = path.strip_prefix(self.around.root).ok().filter(|below| !below.as_os_str().is_empty());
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
