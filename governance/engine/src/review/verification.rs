//! The verification gate.

use saf_report::GateResult;
use saf_rules::policy::PolicyFile;
use saf_rules::review::Gate;
use saf_rules::violation::GateViolation;

use super::range::Review;
use crate::{Result, verify};

/// Runs the base's `setup` and `verify` commands in a fresh checkout of the head, which gets no ignored file.
pub(super) fn verification_gate(review: &Review) -> Result<GateResult> {
    let (cx, policies) = (review.cx(), review.cx().policies());
    let settings_error = |commit| -> Result<_> {
        Ok(policies.at(Some(commit))?.and_then(|policy| policy.fault_in(PolicyFile::Settings).cloned()))
    };
    let mut trusted = review.base();
    // If the base's settings are unreadable, a change that repairs them is verified by its own commands.
    if let Some(error) = settings_error(trusted)? {
        trusted = review.head();
        if !policies.exists_at(trusted)? || settings_error(trusted)?.is_some() {
            return Ok(GateResult::new(Gate::Verification, 0, &[GateViolation::UnreadablePolicy(error).into()], &[]));
        }
    }
    let policy = policies.at(Some(trusted))?;
    let commands = policy.as_ref().map_or(&[][..], |policy| &policy.settings.verify);
    let failures = verify::in_new_checkout(cx, review.head(), trusted, None, commands)?;
    let violations = Vec::from_iter(failures.into_iter().map(|it| GateViolation::VerifyFailed(it.output).into()));
    Ok(GateResult::new(Gate::Verification, commands.len(), &violations, &[]))
}
