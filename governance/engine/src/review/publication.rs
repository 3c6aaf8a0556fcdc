//! Gathers what a publication is decided on, from the real diff and the ledger.

use saf_rules::review::{Gate, Manifest, Record};
use saf_rules::violation::PublicationViolation;
use serde_json::{Value, json};

use super::committed::attestation_at;
use super::gates::run_gate;
use super::range::Review;
use super::review_gate::{AskHost, review_gate};
use crate::Result;

pub struct PublicationInputs {
    pub pull_request: Value,
    /// The head's newest manifest; null if it has none that verifies.
    pub evidence: Value,
    /// The content of the attestation that the base has committed.
    pub attestation: Option<Vec<u8>>,
    pub failed_gates: Vec<PublicationViolation>,
}

/// Anyone who may write the ledger may write a manifest, so the gates that run none of the change's code run again.
pub fn publication_inputs(review: &Review, ask_host: AskHost) -> Result<PublicationInputs> {
    review.require_ledger()?;
    let (review_result, approvals) = review_gate(review, ask_host)?;
    let mut results = vec![review_result];
    for gate in [Gate::Contract, Gate::Lease, Gate::Risk, Gate::Budgets, Gate::Evidence] {
        results.push(run_gate(review, gate, ask_host)?);
    }
    let failed = results.into_iter().filter(|result| !result.passed());
    let proposal = review.proposal();
    Ok(PublicationInputs {
        pull_request: json!({
            "head_sha": proposal.subject.sha,
            "diff_digest": proposal.diff_digest,
            "author_identity": proposal.subject_for(review.reviewers()?.approver).participants.first(),
            "authorized_reviewers": Vec::from_iter(approvals.iter().map(|approval| &approval.reviewer_identity)),
            "approvals": approvals,
        }),
        evidence: json!(review.newest_manifest()?.and_then(|content| Manifest::from_bytes(&content).ok())),
        attestation: attestation_at(review, Some(review.base()))?,
        failed_gates: failed
            .map(|result| PublicationViolation::GateFailed { check_id: result.check_id, reason: result.reason })
            .collect(),
    })
}
