//! The names that Git and the hook managers give to files.

use std::path::{Path, PathBuf};

/// The hooks in which saf checks something.
pub const HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "reference-transaction", "pre-push"];

/// The hook in which saf checks a push on the server.
pub const SERVER_HOOK: &str = "pre-receive";

/// Git's other hooks, where one that does nothing is the same as none.
pub const PASSIVE_HOOKS: [&str; 21] = [
    "applypatch-msg",
    "commit-msg",
    "p4-changelist",
    "p4-post-changelist",
    "p4-pre-submit",
    "p4-prepare-changelist",
    "post-applypatch",
    "post-checkout",
    "post-commit",
    "post-index-change",
    "post-merge",
    "post-receive",
    "post-rewrite",
    "post-update",
    "pre-applypatch",
    "pre-auto-gc",
    "pre-merge-commit",
    "pre-rebase",
    "pre-receive",
    "sendemail-validate",
    "update",
];

/// Hooks to which Git leaves some of its own work as soon as they exist.
pub const REPLACING_HOOKS: [&str; 2] = ["proc-receive", "push-to-checkout"];

/// What pre-commit and prek rename a hook to. They go on running it.
pub const LEGACY: &str = "legacy";

/// What lefthook renames a hook to. It does not run it.
pub const OLD: &str = "old";

pub const WORKTREE_CONFIG: &str = "config.worktree";

pub fn all_hooks() -> impl Iterator<Item = &'static str> {
    HOOKS.into_iter().chain(PASSIVE_HOOKS).chain(REPLACING_HOOKS)
}

pub fn known_hook(name: &str) -> Option<&'static str> {
    all_hooks().find(|hook| *hook == name)
}

/// Where a native program must be to run as `path`: Git for Windows tries `NAME`, then `NAME.exe`.
pub fn program(path: &Path) -> PathBuf {
    if path.extension().is_none() { path.with_extension(std::env::consts::EXE_EXTENSION) } else { path.to_owned() }
}
