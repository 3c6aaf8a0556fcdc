//! What an action would do, as far as can be told before it runs.

use std::path::{Path, PathBuf};

use saf_rules::code::Code;

/// Stands in a path for what is not known of it.
pub const UNKNOWN_NAME: &str = "_";

/// Paths are absolute, with patterns expanded. They may hold `..` and symlinks, and need not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The content is read, copied or sent.
    Read(PathBuf),
    /// The file or directory is created or changed.
    Write(PathBuf),
    /// The entry is removed or moved away. A symlink is not followed.
    Delete(PathBuf, Reach),
    /// The path is handed to a program that we know nothing about.
    Mention(PathBuf),
    /// A request goes to this host, in lowercase.
    Network(String),
    /// An act that has a verdict of its own, whatever paths it touches.
    Hazard {
        code: Code,
        /// What the act is, as a clause: "`git reset --hard` discards uncommitted work".
        what: String,
    },
}

/// How much a deletion takes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// What the command names, and no more; or a move, which loses nothing.
    Named,
    /// Whatever a pattern happens to match.
    Matched,
    /// A whole tree.
    Recursive,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Analysis {
    pub effects: Vec<Effect>,
    /// Every part is on the read-only allowlists, and nothing is redirected to a file.
    pub read_only: bool,
    /// Every part is read-only or a dry run.
    pub preview: bool,
    pub hooked: Vec<HookedCommand>,
}

/// A Git command that runs hooks, such as `git commit`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookedCommand {
    pub directory: PathBuf,
    pub is_push: bool,
    /// What the same command line runs before it.
    pub after: Vec<HookInstaller>,
}

/// A program that may displace saf's hook files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookInstaller {
    /// It sets `core.hooksPath` or deletes hooks, as husky and simple-git-hooks do.
    Manager,
    /// It runs one of those, if a `package.json` asks for it.
    Packages,
    /// It writes over `pre-push`.
    Overwriter,
}

/// What the analysis of a command may ask. Answers about Git can cost a process, so it asks only at need.
pub trait World {
    fn home(&self) -> Option<&Path>;
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var_os(Some(name).filter(|name| !name.is_empty() && !name.contains(['=', '\0']))?)?.into_string().ok()
    }
    /// The top of the work tree that the guard is guarding.
    fn root(&self) -> &Path;
    /// The names in a directory; none if it is not one.
    fn list(&self, directory: &Path) -> Vec<String> {
        let entries = directory.read_dir().into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    }
    fn exists(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok()
    }
    /// A symlink to a directory is not one.
    fn is_directory(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|found| found.is_dir())
    }
    fn is_link(&self, path: &Path) -> bool {
        path.is_symlink()
    }
    fn git_alias(&self, name: &str) -> Option<String>;
    /// Whether Git would take `word` for a commit, or for a remote's branch to check out.
    fn is_revision(&self, word: &str) -> bool;
    /// The full name of the current branch.
    fn current_branch(&self) -> Option<String>;
    /// Whether the policy protects the ref with this full name.
    fn protects(&self, ref_name: &str) -> bool;
    /// The ledger's ref on the remote. This clone's copies are under `refs/safrs/`.
    fn ledger_ref(&self) -> &str;
}
