//! The real file system and repository, as the analysis of a command sees them.

use std::path::{Path, PathBuf};

use saf_engine::{CommandResult, Context};
use saf_rules::policy::Policy;

use saf_shell::World;

pub struct Surroundings<'a> {
    pub cx: &'a Context,
    pub policy: &'a Policy,
    pub root: &'a Path,
    pub home: Option<PathBuf>,
}

impl<'a> Surroundings<'a> {
    pub fn new(cx: &'a Context, policy: &'a Policy) -> CommandResult<Self> {
        Ok(Self { cx, policy, root: cx.work_dir()?, home: std::env::home_dir().map(|home| real(&home)) })
    }

    /// The absolute path that an agent in `directory` means by `path`.
    pub fn absolute(&self, directory: &Path, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), &self.home) {
            (Ok(below), Some(home)) => home.join(below),
            _ => directory.join(path),
        }
    }
}

/// Where `path` really leads: through every symlink, also one whose target does not exist yet.
pub fn real(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let mut remaining: Vec<_> = path.components().rev().map(|part| part.as_os_str().to_owned()).collect();
    let (mut resolved, mut links) = (PathBuf::new(), 0);
    while let Some(part) = remaining.pop() {
        if part == ".." {
            resolved.pop();
        } else if part != "." {
            resolved.push(part);
            if let Some(target) = resolved.read_link().ok().filter(|_| links < MAX_LINKS) {
                links += 1;
                resolved.pop();
                remaining.extend(target.components().rev().map(|part| part.as_os_str().to_owned()));
            }
        }
    }
    // Where names have more than one spelling, the file system knows the true one.
    let existing = resolved.ancestors().filter(|_| cfg!(not(target_os = "linux"))).find_map(|above| {
        Some(dunce::canonicalize(above).ok()?.join(resolved.strip_prefix(above).ok()?).components().collect())
    });
    existing.unwrap_or(resolved)
}

impl World for Surroundings<'_> {
    fn home(&self) -> Option<&Path> {
        self.home.as_deref()
    }

    fn root(&self) -> &Path {
        self.root
    }

    fn git_alias(&self, name: &str) -> Option<String> {
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        is_plain.then(|| self.cx.repo().config().get(&format!("alias.{name}"))).flatten()
    }

    fn is_revision(&self, word: &str) -> bool {
        let repo = self.cx.repo();
        let branches = repo.config().remote_names().into_iter().map(|remote| format!("refs/remotes/{remote}/{word}"));
        [format!("refs/heads/{word}")]
            .into_iter()
            .chain(branches)
            .any(|name| repo.refs().resolve(&name).is_ok_and(|tip| tip.is_some()))
            || repo.refs().revision(word).is_ok_and(|commit| commit.is_some())
    }

    fn current_branch(&self) -> Option<String> {
        self.cx.repo().refs().branch().ok().flatten()
    }

    fn protects(&self, ref_name: &str) -> bool {
        self.policy.protects(ref_name)
    }

    fn ledger_ref(&self) -> &str {
        self.policy.settings.ledger_ref()
    }
}
