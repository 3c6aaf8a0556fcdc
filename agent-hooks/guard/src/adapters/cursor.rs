//! Cursor, through its own hooks or through Claude's. It enforces `ask` only in some events and modes.

use serde_json::{Value, json};

use super::payload::Payload;
use super::reason::{note, reason};
use super::{Call, Client, Phase, Unreadable};
use crate::verdict::{Decision, Verdict};

/// Whether a payload that came to Claude's hook is Cursor's.
pub fn sent(payload: &Payload) -> bool {
    payload.has("cursor_version") || payload.has("workspace_roots")
}

pub fn read(payload: &Payload) -> Result<Call, Unreadable> {
    // These events have the tool's input at the top.
    let call_of = |tool, phase| payload.call(Client::Cursor, phase, tool, payload.fields());
    match payload.text(&["hook_event_name"]) {
        Some("beforeShellExecution") => call_of("Shell", Phase::Before),
        Some("afterShellExecution") => call_of("Shell", Phase::After),
        Some("beforeReadFile" | "beforeTabFileRead") => call_of("Read", Phase::Before),
        Some("afterFileEdit") => call_of("Write", Phase::After),
        Some("subagentStart") => call_of("Task", Phase::Before),
        Some("beforeMCPExecution") => mcp_call(payload, Phase::Before),
        Some("afterMCPExecution") => mcp_call(payload, Phase::After),
        _ => {
            let after = ["postToolUse", "PostToolUse", "postToolUseFailure", "PostToolUseFailure"];
            payload.tool_call(Client::Cursor, payload.phase(&["preToolUse", "PreToolUse"], &after)?)
        }
    }
}

/// Named as `preToolUse` names it, so that a server's `Read` is not taken for Cursor's own.
fn mcp_call(payload: &Payload, phase: Phase) -> Result<Call, Unreadable> {
    payload.call(Client::Cursor, phase, &format!("MCP:{}", payload.tool()?), &payload.tool_input())
}

/// Always names a permission, because with `failClosed` Cursor treats an empty answer as a failure.
pub fn answer(verdict: &Verdict) -> Value {
    match (verdict.decision, note(verdict)) {
        (Decision::Allow, None) => json!({ "permission": "allow" }),
        (Decision::Allow, Some(note)) => json!({ "permission": "allow", "agent_message": note }),
        _ => json!({ "permission": "deny", "user_message": reason(verdict), "agent_message": reason(verdict) }),
    }
}
