//! Gemini CLI. Headless, it hangs on `ask`, and its payload does not say whether it is.

use serde_json::{Value, json};

use super::payload::Payload;
use super::reason::{note, reason};
use super::{Call, Client, Unreadable, claude};
use crate::verdict::{Decision, Verdict};

pub fn read(payload: &Payload) -> Result<Call, Unreadable> {
    payload.tool_call(Client::Gemini, payload.phase(&["BeforeTool"], &["AfterTool"])?)
}

pub fn answer(verdict: &Verdict) -> Value {
    let deciding = |decision| json!({ "decision": decision, "reason": reason(verdict) });
    let mut answer = match verdict.decision {
        Decision::Allow if verdict.skips_prompt => deciding("allow"),
        Decision::Allow => json!({}),
        Decision::Ask | Decision::Deny => deciding("deny"),
        Decision::Stop => claude::ending_the_run(deciding("deny"), verdict),
    };
    // Before an action, a note can reach only the user.
    if let Some(note) = note(verdict) {
        answer["systemMessage"] = note.into();
    }
    answer
}
