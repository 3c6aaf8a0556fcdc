//! Finds the worktree that an agent acts in, and the task, mode and budget that apply to it there.
//!
//! `cd` must not escape a task or a mode. So they follow an agent into each worktree of the clone that has no task,
//! and an agent that leaves the clone is still checked in the worktree that it was started in.

use std::path::{Path, PathBuf};

use saf_engine::agent::{ActingAgent, note_presence};
use saf_engine::{Context, Error, Result};
use saf_rules::ids::AgentName;
use saf_store::Local;

use crate::controls::Controls;

/// Returns the worktree in which the action is checked, the one of that clone that the agent is known to have been
/// started in, and the directory that the action runs in.
pub fn open(cwd: Option<&Path>) -> Result<(Context, Option<Local>, PathBuf)> {
    let started_in = std::env::current_dir().map_err(Error::new)?;
    let directory = started_in.join(cwd.unwrap_or(Path::new("")));
    // Claude Code starts its hooks wherever the agent is, and names the project here.
    let named = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
    let project = named.as_ref().unwrap_or(&started_in);

    let here = enter(&directory);
    if *project == directory || here.as_ref().is_ok_and(|here| here.repo().work_dir() == Some(project)) {
        // A hook that is started where the agent is does not tell where the agent has come from.
        let project = here.as_ref().ok().filter(|_| named.is_some()).map(|here| here.local().clone());
        return Ok((here?, project, directory));
    }
    let (cx, project) = match (here, enter(project)) {
        (Ok(here), Ok(project)) if are_worktrees_of_one_clone(&project, &here) => {
            (enter(&directory)?, Some(project.local().clone()))
        }
        (Ok(here), Ok(project)) if !stays_with(project.local(), here.local()) => (enter(&directory)?, None),
        (Ok(_), Err(_)) => (enter(&directory)?, None),
        (_, project) => {
            let project = project?;
            let local = project.local().clone();
            (project, Some(local))
        }
    };
    Ok((cx, project, directory))
}

/// The worktree `cx` as it is for `agent`: with the task and the controls that the agent has brought along.
pub fn follow(cx: Context, project: Option<&Local>, agent: &AgentName) -> Result<Context> {
    let here = cx.local().clone();
    note_presence(&here, project, agent)?;
    let cx = cx.acting_for(ActingAgent::named(agent.clone()));
    let with_task = cx.local().task_worktree();
    let mut left = project.into_iter().chain([&with_task]).filter(|other| !other.is_same_worktree(&here));
    Ok(match left.find(|other| is_restricted(other)).filter(|_| !has_task(&here)) {
        Some(restricted) => cx.with_controls_of(restricted),
        None => cx,
    })
}

/// Git runs in the current directory, so opening a repository means going there.
fn enter(place: &Path) -> Result<Context> {
    place.ancestors().find(|existing| std::env::set_current_dir(existing).is_ok());
    Ok(Context::discover()?.with_own_task())
}

fn are_worktrees_of_one_clone(one: &Context, other: &Context) -> bool {
    one.repo().common_dir() == other.repo().common_dir() && other.work_dir().is_ok()
}

/// Whether an agent of `project` that acts in the other repository `here` is still checked in `project`.
fn stays_with(project: &Local, here: &Local) -> bool {
    project.exists() && (!here.exists() || has_task(project) || is_restricted(project))
}

/// State that cannot be read counts as a task, and as a restriction, so that it is reported.
fn has_task(local: &Local) -> bool {
    local.worktree().map_or(true, |worktree| worktree.binding.is_some())
}

fn is_restricted(local: &Local) -> bool {
    !local.read_guard().and_then(|state| state.controls()).is_ok_and(|controls: Controls| controls.are_default())
}
