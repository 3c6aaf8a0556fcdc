//! Codex, which runs the call if an answer has anything in it that it does not support.

use serde_json::{Value, json};

use super::payload::Payload;
use super::{Call, Client, Unreadable, claude};
use crate::verdict::{Decision, Verdict};

pub fn read(payload: &Payload) -> Result<Call, Unreadable> {
    if payload.is_event(&["SessionStart"]) {
        return Ok(payload.start(Client::Codex));
    }
    let call = payload.tool_call(Client::Codex, payload.phase(&["PreToolUse"], &["PostToolUse"])?)?;
    let is_part_of_counted_call = call.tool == "apply_patch" && payload.text(&["parent_tool_use_id"]).is_some();
    Ok(Call { is_part_of_counted_call, reaches_model: !is_part_of_counted_call, ..call })
}

pub fn answer(verdict: &Verdict, reason: &str) -> Value {
    match verdict.decision {
        // An explicit allow skips none of its prompts.
        Decision::Allow => json!({}),
        Decision::Ask | Decision::Deny | Decision::Stop => claude::deciding("deny", reason),
    }
}
