//! saf's own refusal of a `HUMAN_ONLY` command from an agent. The guard does not see what a script runs.

use std::path::{Path, PathBuf};

use saf_engine::{CommandError, CommandResult, Context};
use saf_repo::ancestors;
use saf_rules::ids::AgentName;

use crate::real_path::real;

/// Refuses `action` if this process is an agent's, and the guard would deny saf with the arguments `words`.
/// `typed` is the arguments as they were given, and `root` a directory that the command acts on.
pub fn check(action: &str, words: &[String], typed: &[String], root: Option<&Path>) -> CommandResult<()> {
    if !saf_shell::is_human_only(words) {
        return Ok(());
    }
    let Some((cx, agent)) = find_agent(root) else { return Ok(()) };
    let error = CommandError::from(saf_report::human_only(&agent, typed));
    cx.audit_refusal(action, &error);
    Err(error)
}

/// Whether [`check`] would refuse this process a `HUMAN_ONLY` command.
pub fn is_agent() -> bool {
    find_agent(None).is_some()
}

/// The agent that this process works for, with the repository that has it on record.
fn find_agent(root: Option<&Path>) -> Option<(Context, AgentName)> {
    let target = root.map_or_else(Context::discover, Context::open).ok();
    let top = target.as_ref().and_then(|cx| cx.repo().work_dir().map(Path::to_owned));
    let with_agent = |cx: Context| cx.agent().map(|agent| agent.name().clone()).map(|agent| (cx, agent));
    target.and_then(with_agent).or_else(|| clones_left(top.as_deref()).find_map(with_agent))
}

/// The repositories that this process's ancestors are in. An agent that has left its clone is on record only there.
fn clones_left(target: Option<&Path>) -> impl Iterator<Item = Context> {
    let lineage = ancestors::describe(&Vec::from_iter(ancestors::starts()));
    // The demo, and a project's tests, play a person in repositories that they have made.
    let is_demo = lineage.get(1).is_some_and(|parent| {
        let is_saf = parent.words.first().is_some_and(|name| Path::new(name).file_stem().is_some_and(|it| it == "saf"));
        is_saf && parent.words.iter().skip(1).find(|word| !word.starts_with('-')).is_some_and(|word| word == "demo")
    });
    let is_temporary = |path: &Path| path.starts_with(real(&std::env::temp_dir()));
    let is_scratch = is_temporary(&target.map_or_else(|| real(Path::new(".")), Path::to_owned));
    let mut directories = Vec::from_iter(lineage.into_iter().filter_map(|process| process.directory));
    directories.extend(std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from));
    directories.dedup();
    directories.retain(|directory| !is_demo && (!is_scratch || is_temporary(directory)));
    directories.into_iter().filter_map(|directory| Context::open(&directory).ok())
}
