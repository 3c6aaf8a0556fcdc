//! The guard's part of `saf doctor`.

use saf_engine::doctor::set_aside_while_damaged;
use saf_engine::{CommandResult, Context, Result};
use saf_report::Problem;
use saf_store::audit::AGENT_ACTION;
use serde::Serialize;

use crate::adapters::Client;
use crate::configure;
use crate::controls::Controls;

#[derive(Debug, Serialize)]
pub struct AgentHealth {
    pub agent: &'static str,
    /// When it last called the guard in this clone. Some clients skip their hooks without a word.
    pub last_call: Option<String>,
}

/// The agents that are configured or have called, and what is wrong with their hooks.
pub fn examine(cx: &Context) -> Result<(Vec<AgentHealth>, Vec<Problem>)> {
    // A log that cannot be read is reported with the rest of the state.
    let (root, entries) = (cx.work_dir()?, cx.local().audit_log().read().map(|log| log.entries).unwrap_or_default());
    let mut problems = Vec::new();
    let mut agents = Vec::new();
    for agent in Client::ALL {
        let last = entries.iter().rfind(|entry| entry["kind"] == AGENT_ACTION && entry["agent"] == agent.name());
        let last_call = last.and_then(|entry| entry["time"].as_str()).map(str::to_owned);
        let is_present = configure::is_present(root, agent);
        if is_present {
            problems.extend(configure::inspect(root, agent));
        }
        agents.extend((is_present || last_call.is_some()).then_some(AgentHealth { agent: agent.name(), last_call }));
    }
    Ok((agents, problems))
}

/// What is wrong with a worktree's controls.
pub fn examine_controls(cx: &Context) -> Vec<Problem> {
    Controls::of(cx).err().map(|error| error.problems().to_vec()).unwrap_or_default()
}

/// Sets damaged controls aside. The worktree is then paused, since their backup may be older, or gone too.
pub fn repair(cx: &Context, done: &mut Vec<String>) -> CommandResult<()> {
    if set_aside_while_damaged(done, || cx.local().lock_guard()?.controls::<Controls>())? {
        Controls::change(cx, "pause", |controls| controls.paused = true)?;
        done.push(format!("Paused `{}`. Check `saf mode` there, then run `saf resume`.", cx.work_dir()?.display()));
    }
    Ok(())
}
