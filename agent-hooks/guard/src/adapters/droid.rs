//! Factory Droid. Headless, it takes `ask` for a yes, and its payload does not say whether it is.

use serde_json::Value;

use super::payload::Payload;
use super::{Call, Client, Phase, Unreadable, claude};
use crate::verdict::{Decision, Verdict};

pub fn read(payload: &Payload) -> Result<Call, Unreadable> {
    if payload.is_event(&["SessionStart"]) {
        // A sub-agent gets a new id, and so does a compacted conversation. Only this event names the old one.
        let compacted = payload.text(&["previous_session_id"]).filter(|_| payload.fields()["source"] == "compact");
        let parent_session = payload.text(&["calling_session_id"]).or(compacted).map(str::to_owned);
        return Ok(Call { parent_session, ..payload.start(Client::Droid) });
    }
    let phase = payload.phase(&["PreToolUse"], &["PostToolUse"])?;
    Ok(Call { reaches_model: phase == Phase::After, ..payload.tool_call(Client::Droid, phase)? })
}

pub fn answer(verdict: &Verdict, reason: &str) -> Value {
    match verdict.decision {
        Decision::Ask => claude::deciding("deny", reason),
        Decision::Allow | Decision::Deny | Decision::Stop => claude::answer(verdict, reason),
    }
}
