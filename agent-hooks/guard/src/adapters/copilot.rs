//! Copilot CLI, through its own hooks or through Claude's.

use serde_json::{Value, json};

use super::payload::Payload;
use super::reason::{note, reason};
use super::{Call, Client, Phase, Unreadable};
use crate::action::Action;
use crate::verdict::{Decision, Verdict};

/// Whether a payload that came to Claude's hook is Copilot's.
pub fn sent(payload: &Payload) -> bool {
    payload.has("toolName") || (payload.has("timestamp") && !payload.has("permission_mode"))
}

pub fn read(payload: &Payload) -> Result<Call, Unreadable> {
    let after = ["PostToolUse", "postToolUse", "PostToolUseFailure", "postToolUseFailure"];
    let named = payload.phase(&["PreToolUse", "preToolUse"], &after)?;
    // Its own payloads name no event.
    let phase = if payload.has("toolResult") || payload.has("error") { Phase::After } else { named };
    let mut call = Call { can_ask: true, ..payload.tool_call(Client::Copilot, phase)? };
    if was_refused(payload) {
        (call.action, call.id) = (Action::Inert, None);
    }
    Ok(call)
}

/// A report of an action that never ran, which must not pass for a person's approval.
fn was_refused(payload: &Payload) -> bool {
    let fields = payload.fields();
    let results = [&fields["toolResult"]["resultType"], &fields["tool_result"]["result_type"]];
    results.iter().any(|result| matches!(result.as_str(), Some("denied" | "rejected")))
}

pub fn answer(verdict: &Verdict) -> Value {
    let deciding = |decision| json!({ "permissionDecision": decision, "permissionDecisionReason": reason(verdict) });
    let mut answer = match verdict.decision {
        Decision::Allow if verdict.skips_prompt => deciding("allow"),
        Decision::Allow => json!({}),
        Decision::Ask => deciding("ask"),
        Decision::Deny | Decision::Stop => deciding("deny"),
    };
    if let Some(note) = note(verdict) {
        answer["additionalContext"] = note.into();
    }
    answer
}
