//! What the workspace's tools, and the commands that it runs, declare that they do.

use serde::{Deserialize, Serialize};

use self::ToolEffect::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolEffect {
    ReadsWorkspace,
    WritesWorkspace,
    CreatesFiles,
    DeletesFiles,
    ExecutesProcesses,
    StartsPersistentProcesses,
    AccessesNetwork,
    MutatesGit,
    MutatesExternalState,
    HandlesSecrets,
    PotentiallyDestructive,
}

const READS: &[ToolEffect] = &[ReadsWorkspace];
const CHANGES: &[ToolEffect] = &[ReadsWorkspace, WritesWorkspace, CreatesFiles, DeletesFiles];
const RUNS: &[ToolEffect] = &[ReadsWorkspace, WritesWorkspace, CreatesFiles, DeletesFiles, ExecutesProcesses];
const PUBLISHES: &[ToolEffect] = &[AccessesNetwork, MutatesExternalState];

/// A commit runs validation commands. `run` has the effects of its command besides.
pub const WORKSPACE_TOOLS: [(&str, &[ToolEffect]); 8] = [
    ("status", READS),
    ("read", READS),
    ("propose", READS),
    ("commit", RUNS),
    ("apply", RUNS),
    ("rollback", CHANGES),
    ("run", RUNS),
    ("transactions", READS),
];

/// A program, its subcommand, and what that does whatever a repository declares.
const COMMANDS: [(&str, &str, &[ToolEffect]); 5] = [
    ("git", "add", &[MutatesGit]),
    ("git", "commit", &[MutatesGit]),
    ("git", "push", PUBLISHES),
    ("cargo", "publish", PUBLISHES),
    ("npm", "publish", PUBLISHES),
];

/// These run whatever they are told to, so nothing is known of them by name.
const LAUNCHERS: &str = "sh bash dash zsh ksh fish pwsh powershell cmd env xargs sudo";

/// The built-in effects of `argv`, which the guard may have found to be `read_only`. `None` if it has none.
pub fn built_in(argv: &[String], read_only: bool) -> Option<&'static [ToolEffect]> {
    let program = argv.first()?.rsplit(['/', '\\']).next()?.trim_end_matches(".exe");
    let is_value =
        |before: &String| ["-C", "-c", "--git-dir", "--work-tree", "--prefix", "--config"].contains(&before.as_str());
    let subcommand =
        argv.windows(2).find(|pair| !pair[1].starts_with(['-', '+']) && !is_value(&pair[0])).map(|pair| &pair[1]);
    let listed =
        COMMANDS.iter().find(|(name, word, _)| *name == program && subcommand.is_some_and(|given| given == word));
    listed
        .map(|(.., effects)| *effects)
        .or((read_only && !LAUNCHERS.split(' ').any(|launcher| launcher == program)).then_some(READS))
}
