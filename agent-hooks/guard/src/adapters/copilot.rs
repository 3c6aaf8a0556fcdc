//! Copilot CLI, through its own hooks or through Claude's.

use serde_json::{Value, json};

use super::payload::Payload;
use super::{Call, Client, Phase, Unreadable};
use crate::action::Action;
use crate::verdict::{Decision, Verdict};

/// Whether a payload that came to Claude's hook is Copilot's.
pub fn sent(payload: &Payload) -> bool {
    payload.has("toolName") || (payload.has("timestamp") && !payload.has("permission_mode"))
}

pub fn read(payload: &Payload) -> Result<Call, Unreadable> {
    // Its own payloads name no event, so each is known by a field.
    let only_has = |key| payload.has(key) && !payload.has("toolName") && !payload.has("hook_event_name");
    if payload.is_event(&["SessionStart", "sessionStart"]) || only_has("source") {
        return Ok(payload.start(Client::Copilot));
    }
    if payload.is_event(&["PreCompact", "preCompact"]) || only_has("trigger") {
        return Ok(Call { reaches_model: false, ..payload.start(Client::Copilot) });
    }
    let after = ["PostToolUse", "postToolUse", "PostToolUseFailure", "postToolUseFailure"];
    let named = payload.phase(&["PreToolUse", "preToolUse"], &after)?;
    let phase = if payload.has("toolResult") || payload.has("error") { Phase::After } else { named };
    let mut call = Call { can_ask: true, ..payload.tool_call(Client::Copilot, phase)? };
    if was_refused(payload) {
        (call.action, call.id, call.reaches_model) = (Action::Inert, None, false);
    }
    Ok(call)
}

/// A report of an action that never ran, which must not pass for a person's approval.
fn was_refused(payload: &Payload) -> bool {
    let fields = payload.fields();
    let results = [&fields["toolResult"]["resultType"], &fields["tool_result"]["result_type"]];
    results.iter().any(|result| matches!(result.as_str(), Some("denied" | "rejected")))
}

pub fn answer(verdict: &Verdict, reason: &str) -> Value {
    let deciding = |decision| json!({ "permissionDecision": decision, "permissionDecisionReason": reason });
    match verdict.decision {
        Decision::Allow if verdict.skips_prompt => deciding("allow"),
        Decision::Allow => json!({}),
        Decision::Ask => deciding("ask"),
        Decision::Deny | Decision::Stop => deciding("deny"),
    }
}
