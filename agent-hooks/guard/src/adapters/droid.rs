//! Factory Droid. Headless, it takes `ask` for a yes, and its payload does not say whether it is.

use serde_json::Value;

use super::payload::Payload;
use super::{Call, Client, Unreadable, claude};
use crate::verdict::{Decision, Verdict};

pub fn read(payload: &Payload) -> Result<Call, Unreadable> {
    payload.tool_call(Client::Droid, payload.phase(&["PreToolUse"], &["PostToolUse"])?)
}

pub fn answer(verdict: &Verdict) -> Value {
    match verdict.decision {
        Decision::Ask => claude::deciding("deny", verdict),
        Decision::Allow | Decision::Deny | Decision::Stop => claude::answer(verdict),
    }
}
