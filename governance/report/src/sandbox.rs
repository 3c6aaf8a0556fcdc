//! What Codex's `workspace-write` sandbox must allow, for Git and saf to work inside it.

/// Codex keeps a linked worktree's own Git directory read-only unless it is named too, though it is inside the other.
pub const CODEX_COMMAND: &str = "codex --add-dir \"$(git rev-parse --path-format=absolute --git-common-dir)\" \
                                 --add-dir \"$(git rev-parse --absolute-git-dir)\"";
pub const CODEX_NETWORK_OPTION: &str = "-c sandbox_workspace_write.network_access=true";

/// For the end of a message that says that the Git directory cannot be written.
pub fn read_only_advice() -> String {
    format!("If Codex's sandbox is the cause, a person must start Codex with `{CODEX_COMMAND}`")
}

/// For the end of a message that says that a remote does not answer.
pub fn no_network_advice() -> String {
    format!("Codex's sandbox has no network: a person must start Codex with `{CODEX_NETWORK_OPTION}`")
}
