//! A person's leave to pass one refusal, and the logging of the others.

use saf_rules::document::Version1;
use saf_rules::secrets;
use saf_rules::time::Timestamp;
use saf_store::Override;
use serde_json::json;

use crate::{Context, Result};

const NOTE: &str = "override.json";
const LIFETIME_SECONDS: i64 = 600;

/// Lets this worktree's next refused commit or push through. Returns when that lapses.
pub fn grant_override(cx: &Context, reason: &str) -> Result<Timestamp> {
    let expires_at = saf_store::now().plus(LIFETIME_SECONDS);
    cx.audit("override", json!({"reason": reason, "expires_at": expires_at}))?;
    let leave =
        Override { version: Version1, reason: secrets::redact(reason), expires_at: expires_at.clone(), used_on: None };
    cx.local.set_note(NOTE, Some(&leave))?;
    Ok(expires_at)
}

/// Where a verdict was reached. A commit passes two hooks, and its diff digest ties them together.
pub(super) enum Stage<'a> {
    Staged(&'a dyn Fn() -> Result<String>),
    Branch(&'a dyn Fn() -> Result<String>),
    Push,
}

/// Lets a refusal through if an override covers it, and logs it either way.
pub(super) fn conclude(cx: &Context, stage: &Stage, verdict: Result<()>) -> Result<()> {
    let Err(refusal) = verdict else { return Ok(()) };
    let (action, digest) = match stage {
        Stage::Staged(digest) | Stage::Branch(digest) => ("commit", Some(digest)),
        Stage::Push => ("push", None),
    };
    if let Some(mut leave) = cx.local.note::<Override>(NOTE).filter(|leave| saf_store::now() < leave.expires_at) {
        let digest = digest.map(|digest| digest()).transpose()?;
        if leave.used_on.is_none() {
            let codes: Vec<_> = refusal.problems.iter().map(|problem| problem.code).collect();
            cx.audit(
                "override_used",
                json!({"action": action, "task_id": cx.bound_task_id(), "reason": leave.reason, "codes": codes}),
            )?;
        }
        if leave.used_on.is_none() || leave.used_on == digest {
            leave.used_on = digest;
            return Ok(cx.local.set_note(NOTE, matches!(stage, Stage::Staged(_)).then_some(&leave))?);
        }
    }
    cx.audit_refusal(action, &refusal);
    Err(refusal)
}
