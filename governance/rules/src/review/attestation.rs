//! The platform attestation: what the host was seen to enforce.

use serde::{Deserialize, Serialize};

use super::Record;
use crate::document::Version1;
use crate::ids::{Digest, Text};
use crate::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attestation {
    pub schema_version: Version1,
    pub repository_id: Text,
    pub default_branch: Text,
    pub observed_at: Timestamp,
    pub observer_identity: Text,
    pub ruleset_digest: Digest,
    pub required_checks: Vec<String>,
    pub code_owner_review: bool,
    pub stale_review_dismissal: bool,
    pub force_push_blocked: bool,
    pub bypass_actors: Vec<String>,
    pub secret_scanning: bool,
    pub push_protection: bool,
    pub dependency_graph: bool,
    pub dependabot_alerts: bool,
    pub code_scanning: bool,
    pub negative_test_evidence: Vec<String>,
    pub expires_at: Timestamp,
    pub attestation_digest: Digest,
}

impl Record for Attestation {
    const DIGEST_FIELD: Option<&'static str> = Some("attestation_digest");
}

impl Attestation {
    /// Where a repository keeps its attestation.
    pub const PATH: &str = ".safrs/platform-attestation.json";

    /// Every reason that the host cannot be relied on at `now`.
    #[must_use]
    pub fn drift(&self, now: &Timestamp) -> Vec<String> {
        let faults = [
            (self.expires_at <= *now, format!("the attestation expired at {}", self.expires_at)),
            (!self.force_push_blocked, "force pushes are allowed".to_owned()),
            (!self.code_owner_review, "code-owner review is not required".to_owned()),
            (!self.bypass_actors.is_empty(), format!("the rules can be bypassed by {}", self.bypass_actors.join(", "))),
        ];
        faults.into_iter().filter_map(|(is_so, fault)| is_so.then_some(fault)).collect()
    }
}
