//! Each client's hook protocol. Adapters only translate: a payload to a [`Call`], a [`Verdict`] to a reply.

mod call;
mod claude;
mod client;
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

pub use self::call::{Call, Phase, Unreadable};
pub use self::client::{Client, UnknownClient};
use self::payload::Payload;
use crate::verdict::Verdict;

/// Reads a payload. `configured` is the client whose settings started the hook, which may not be the sender.
pub fn read(configured: Client, payload: &[u8]) -> Result<Call, Unreadable> {
    let payload = Payload::parse(configured, payload)?;
    match configured {
        Client::Claude if cursor::sent(&payload) => cursor::read(&payload),
        Client::Claude if copilot::sent(&payload) => copilot::read(&payload),
        Client::Claude => claude::read(&payload),
        Client::Codex => codex::read(&payload),
        Client::Cursor => cursor::read(&payload),
        Client::Droid => droid::read(&payload),
        Client::Gemini => gemini::read(&payload),
        Client::Copilot => copilot::read(&payload),
    }
}

/// Puts a verdict in a form that the caller obeys. Without a `call`, the caller is taken to be `configured`.
pub fn reply(configured: Client, call: Option<&Call>, verdict: &Verdict) -> String {
    let answer = match call.map_or(configured, |call| call.client) {
        _ if call.is_some_and(|call| call.phase == Phase::After) => serde_json::json!({}),
        Client::Claude => claude::answer(verdict),
        Client::Codex => codex::answer(verdict),
        Client::Cursor => cursor::answer(verdict),
        Client::Droid => droid::answer(verdict),
        Client::Gemini => gemini::answer(verdict),
        Client::Copilot => copilot::answer(verdict),
    };
    format!("{answer}\n")
}
