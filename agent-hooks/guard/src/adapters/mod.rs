//! Each agent's hook protocol. Adapters only translate: a payload to a [`Call`], a [`Verdict`] to a [`Reply`].

mod agent;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod droid;
mod gemini;
mod input;
mod payload;
mod reason;
#[cfg(test)]
mod tests;
mod tools;

use std::path::PathBuf;

pub use self::agent::{Agent, UnknownAgent};
use self::payload::Payload;
use crate::action::Action;
use crate::verdict::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Before,
    /// The action ran, with success or not.
    After,
}

/// One call of the hook.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// Who really calls: Copilot and Cursor run Claude's hooks too.
    pub agent: Agent,
    /// The configuration and event that it came through. One action may come by two routes.
    pub route: String,
    pub phase: Phase,
    pub tool: String,
    pub action: Action,
    /// The directory that the action runs in.
    pub cwd: Option<PathBuf>,
    pub session: Option<String>,
    pub id: Option<String>,
    /// Another call has already reported this action, as when Codex sends a patch through the shell.
    pub is_part_of_counted_call: bool,
    /// Whether `ask` is safe: it reaches a person, or else blocks.
    pub can_ask: bool,
}

/// What is wrong with a payload. It quotes nothing from it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub String);

/// Reads what came to the hook in the configuration of the agent `configured`.
pub fn read(configured: Agent, payload: &[u8]) -> Result<Call, Unreadable> {
    let payload = Payload::parse(configured, payload)?;
    match configured {
        Agent::Claude if cursor::sent(&payload) => cursor::read(&payload),
        Agent::Claude if copilot::sent(&payload) => copilot::read(&payload),
        Agent::Claude => claude::read(&payload),
        Agent::Codex => codex::read(&payload),
        Agent::Cursor => cursor::read(&payload),
        Agent::Droid => droid::read(&payload),
        Agent::Gemini => gemini::read(&payload),
        Agent::Copilot => copilot::read(&payload),
    }
}

/// Puts a verdict in a form that the caller obeys. Without a `call`, the caller is taken to be `configured`.
pub fn reply(configured: Agent, call: Option<&Call>, verdict: &Verdict) -> String {
    let answer = match call.map_or(configured, |call| call.agent) {
        _ if call.is_some_and(|call| call.phase == Phase::After) => serde_json::json!({}),
        Agent::Claude => claude::answer(verdict),
        Agent::Codex => codex::answer(verdict),
        Agent::Cursor => cursor::answer(verdict),
        Agent::Droid => droid::answer(verdict),
        Agent::Gemini => gemini::answer(verdict),
        Agent::Copilot => copilot::answer(verdict),
    };
    format!("{answer}\n")
}
