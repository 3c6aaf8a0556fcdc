//! Each client's hook protocol. Adapters only translate: a payload to a [`Call`], a [`Verdict`] to a reply.

mod agent;
mod call;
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

pub use self::agent::{Agent, UnknownAgent};
pub use self::call::{Call, Phase, Unreadable};
use self::payload::Payload;
use crate::verdict::Verdict;

/// Reads a payload. `configured` is the client whose settings started the hook, which may not be the sender.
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
