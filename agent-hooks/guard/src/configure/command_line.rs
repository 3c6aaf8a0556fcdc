//! The command lines that start the guard. Most clients go ahead when a hook fails, unless its status is 2, so
//! these turn a missing or crashed saf into that status.

use serde_json::json;

use crate::adapters::Client;

const GUARD: &str = "saf guard --agent";
/// Free of anything that a shell would interpret.
const ADVICE: &str = "saf is missing or crashed, so this action is blocked. Install saf on PATH, then run: saf doctor";

pub fn calls_guard(text: &str) -> bool {
    text.contains(GUARD)
}

/// For after an action, when there is nothing left to block.
pub fn plain(client: Client) -> String {
    format!("{GUARD} {client}")
}

pub fn posix(client: Client) -> String {
    format!("{GUARD} {client} || {{ echo '{ADVICE}' >&2; exit 2; }}")
}

pub fn powershell(client: Client) -> String {
    format!("{GUARD} {client}; if ($LASTEXITCODE -ne 0) {{ [Console]::Error.WriteLine('{ADVICE}'); exit 2 }}")
}

/// The lines for `sh` and PowerShell, with the advice in an answer too: Copilot shows nobody a hook's stderr.
pub fn answering(client: Client) -> (String, String) {
    let denial = json!({ "permissionDecision": "deny", "permissionDecisionReason": ADVICE });
    let answer_first = |line: String| line.replace("exit 2", &format!("echo '{denial}'; exit 2"));
    (answer_first(posix(client)), answer_first(powershell(client)))
}

/// For an agent that gives one line to `sh` on Unix and to PowerShell on Windows: Git brings its own `sh`.
pub fn portable(client: Client) -> String {
    // In a linked worktree Git sets GIT_DIR for an alias, which would tie the guard to that worktree.
    format!("git -c \"alias.saf-hook=!unset GIT_DIR; {}\" saf-hook", posix(client))
}
