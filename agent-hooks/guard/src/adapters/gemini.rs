//! Gemini CLI. Headless, it hangs on `ask`, and its payload does not say whether it is.

use serde_json::{Value, json};

use super::payload::Payload;
use super::{Call, Client, Phase, Unreadable, claude};
use crate::verdict::{Decision, Verdict};

pub fn read(payload: &Payload) -> Result<Call, Unreadable> {
    if payload.is_event(&["SessionStart", "PreCompress"]) {
        return Ok(Call { reaches_model: payload.is_event(&["SessionStart"]), ..payload.start(Client::Gemini) });
    }
    let call = payload.tool_call(Client::Gemini, payload.phase(&["BeforeTool"], &["AfterTool"])?)?;
    // Text is added to a tool's result. The model gets none from a tool that failed, or that ends a sub-agent.
    let has_result = payload.fields()["tool_response"]["error"].is_null() && call.tool != "complete_task";
    Ok(Call { reaches_model: call.phase == Phase::After && has_result, ..call })
}

pub fn answer(verdict: &Verdict, reason: &str) -> Value {
    let deciding = |decision| json!({ "decision": decision, "reason": reason });
    match verdict.decision {
        Decision::Allow if verdict.skips_prompt => deciding("allow"),
        Decision::Allow => json!({}),
        Decision::Ask | Decision::Deny => deciding("deny"),
        Decision::Stop => claude::ending_the_run(deciding("deny"), reason),
    }
}
