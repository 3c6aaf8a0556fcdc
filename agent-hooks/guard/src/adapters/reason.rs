//! The text that goes with an answer.

use saf_rules::code::Code;

use crate::verdict::{Decision, Verdict};

pub fn reason(verdict: &Verdict) -> String {
    format!("saf: {}: {}", verdict.reason_code.name(), verdict.message)
}

/// What the model should hear of an action that is allowed.
pub fn note(verdict: &Verdict) -> Option<String> {
    let needs_review = matches!(verdict.reason_code, Code::SensitiveR2 | Code::VerificationR2);
    (verdict.decision == Decision::Allow && needs_review).then(|| reason(verdict))
}
