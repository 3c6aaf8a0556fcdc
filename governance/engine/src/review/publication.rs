//! Gathers what the publisher decides on, from the real diff and the ledger.

use serde_json::{Value, json};

use super::{AskHost, Review};
use crate::CommandResult;

pub struct PublicationInputs {
    pub pull_request: Value,
    /// The head's newest manifest; null if it has none that verifies.
    pub evidence: Value,
    /// The attestation that the base has committed, as it is.
    pub attestation: Option<Vec<u8>>,
    /// What is missing beyond what those three show.
    pub missing: Vec<String>,
}

impl Review<'_> {
    /// Anyone who may write the ledger may write a manifest, so every gate that runs no code is asked again.
    pub fn publication_inputs(&self, ask_host: AskHost) -> CommandResult<PublicationInputs> {
        use saf_rules::review::Gate;
        self.require_ledger()?;
        let (review, approvals) = self.review_gate(ask_host)?;
        let mut gates = vec![review];
        for gate in [Gate::Contract, Gate::Lease, Gate::Risk, Gate::Budgets, Gate::Evidence] {
            gates.push(self.gate(gate, ask_host)?);
        }
        let subject = &self.proposal.subject;
        Ok(PublicationInputs {
            pull_request: json!({
                "head_sha": subject.sha,
                "diff_digest": self.proposal.diff_digest,
                "author_identity": subject.participants.first(),
                "authorized_reviewers": Vec::from_iter(approvals.iter().map(|approval| &approval.reviewer_identity)),
                "approvals": approvals,
            }),
            evidence: json!(self.latest_manifest()?),
            attestation: self.attestation_of(Some(self.base))?,
            missing: Vec::from_iter(
                gates.iter().filter(|gate| !gate.passed()).map(|gate| format!("{}: {}", gate.check_id, gate.reason)),
            ),
        })
    }
}
