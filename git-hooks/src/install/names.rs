//! The names that Git and the hook managers give to files.

use std::path::{Path, PathBuf};

/// The hooks in which saf checks something.
pub const HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "reference-transaction", "pre-push"];

/// The hook in which saf checks a push on the server.
pub const SERVER_HOOK: &str = "pre-receive";

/// Git's other hooks, which saf only forwards. For these, a hook that does nothing is the same as no hook.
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

/// Hooks that replace a part of Git's own work. One that did nothing would break a push.
pub const REPLACING_HOOKS: [&str; 2] = ["proc-receive", "push-to-checkout"];

/// The extension that pre-commit and prek give a hook that they replace. They still run it.
pub const LEGACY: &str = "legacy";

/// The extension that lefthook gives a hook that it replaces. It no longer runs.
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
