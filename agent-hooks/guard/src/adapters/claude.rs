//! Claude Code, whose form of answer Codex and Droid take too.

use serde_json::{Value, json};

use super::payload::Payload;
use super::{Call, Client, Unreadable};
use crate::verdict::{Decision, Verdict};

/// In the others, `bypassPermissions` and `dontAsk`, nobody is expected to answer.
const MODES_WITH_PROMPTS: [&str; 4] = ["default", "acceptEdits", "plan", "auto"];

pub fn read(payload: &Payload) -> Result<Call, Unreadable> {
    if payload.is_event(&["SessionStart"]) {
        return Ok(payload.start(Client::Claude));
    }
    let phase = payload.phase(&["PreToolUse"], &["PostToolUse", "PostToolUseFailure"])?;
    let can_ask = payload.text(&["permission_mode"]).is_none_or(|mode| MODES_WITH_PROMPTS.contains(&mode));
    Ok(Call { can_ask, ..payload.tool_call(Client::Claude, phase)? })
}

pub fn answer(verdict: &Verdict, reason: &str) -> Value {
    match verdict.decision {
        Decision::Allow if verdict.skips_prompt => deciding("allow", reason),
        Decision::Allow => json!({}),
        Decision::Ask => deciding("ask", reason),
        Decision::Deny => deciding("deny", reason),
        // Without the deny, the run would end only after the call.
        Decision::Stop => ending_the_run(deciding("deny", reason), reason),
    }
}

pub fn deciding(decision: &str, reason: &str) -> Value {
    json!({ "hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    } })
}

pub fn ending_the_run(mut denial: Value, reason: &str) -> Value {
    denial["continue"] = false.into();
    denial["stopReason"] = reason.into();
    denial
}
