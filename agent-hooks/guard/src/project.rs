//! Finds the worktree whose task, mode and budget apply to an agent.

use std::path::{Path, PathBuf};

use saf_engine::{Context, Error, Result};

use crate::controls::Controls;

/// Returns that worktree, and the directory that the action runs in. It is the worktree around that
/// directory, unless the agent was started in one that restricts it: `cd` must not escape a task or a mode.
pub fn open(cwd: Option<&Path>) -> Result<(Context, PathBuf)> {
    let started_in = std::env::current_dir().map_err(Error::new)?;
    let directory = started_in.join(cwd.unwrap_or(Path::new("")));
    // Claude Code starts its hooks wherever the agent is, and names the project here.
    let project = std::env::var_os("CLAUDE_PROJECT_DIR").map_or(started_in, PathBuf::from);

    let here = enter(&directory);
    if project == directory || here.as_ref().is_ok_and(|here| here.repo().work_dir() == Some(&project)) {
        return Ok((here?, directory));
    }
    let cx = match (here, enter(&project)) {
        (Ok(here), Ok(project)) if !stays_with(&project, &here) => enter(&directory)?,
        (Ok(_), Err(_)) => enter(&directory)?,
        (_, project) => project?,
    };
    Ok((cx, directory))
}

/// Git runs in the current directory, so opening a repository means going there.
fn enter(place: &Path) -> Result<Context> {
    place.ancestors().find(|existing| std::env::set_current_dir(existing).is_ok());
    Context::discover()
}

/// Whether an agent of `project` that acts in `here` is still checked by the rules of `project`.
fn stays_with(project: &Context, here: &Context) -> bool {
    // State that cannot be read counts as a restriction, so that it is reported.
    let has_task = |cx: &Context| cx.local().worktree().map_or(true, |worktree| worktree.binding.is_some());
    let is_restricted = || Controls::of(project).map_or(true, |controls| !controls.are_default());
    let has_own_task = here.repo().common_dir() == project.repo().common_dir() && has_task(here);
    project.local().exists() && (!here.local().exists() || (!has_own_task && (has_task(project) || is_restricted())))
}
