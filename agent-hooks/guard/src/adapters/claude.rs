//! Claude Code, whose form of answer Codex and Droid take too.

use serde_json::{Value, json};

use super::payload::Payload;
use super::reason::{note, reason};
use super::{Call, Client, Unreadable};
use crate::verdict::{Decision, Verdict};

/// In the others, `bypassPermissions` and `dontAsk`, nobody is expected to answer.
const MODES_WITH_PROMPTS: [&str; 4] = ["default", "acceptEdits", "plan", "auto"];

pub fn read(payload: &Payload) -> Result<Call, Unreadable> {
    let phase = payload.phase(&["PreToolUse"], &["PostToolUse", "PostToolUseFailure"])?;
    let can_ask = payload.text(&["permission_mode"]).is_none_or(|mode| MODES_WITH_PROMPTS.contains(&mode));
    Ok(Call { can_ask, ..payload.tool_call(Client::Claude, phase)? })
}

pub fn answer(verdict: &Verdict) -> Value {
    match verdict.decision {
        Decision::Allow => allowing(verdict, verdict.skips_prompt),
        Decision::Ask => deciding("ask", verdict),
        Decision::Deny => deciding("deny", verdict),
        // Without the deny, the run would end only after the call.
        Decision::Stop => ending_the_run(deciding("deny", verdict), verdict),
    }
}

pub fn deciding(decision: &str, verdict: &Verdict) -> Value {
    json!({ "hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason(verdict),
    } })
}

pub fn allowing(verdict: &Verdict, explicitly: bool) -> Value {
    let mut answer = if explicitly { deciding("allow", verdict) } else { json!({}) };
    if let Some(note) = note(verdict) {
        answer["hookSpecificOutput"]["hookEventName"] = "PreToolUse".into();
        answer["hookSpecificOutput"]["additionalContext"] = note.into();
    }
    answer
}

pub fn ending_the_run(mut denial: Value, verdict: &Verdict) -> Value {
    denial["continue"] = false.into();
    denial["stopReason"] = reason(verdict).into();
    denial
}
