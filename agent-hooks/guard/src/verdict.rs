//! The guard's answer.

use saf_rules::code::Code;
use serde::{Deserialize, Serialize};

/// From the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Ask,
    Deny,
    Stop,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub decision: Decision,
    pub reason_code: Code,
    /// Why, and what to do instead. It holds no secret.
    pub message: String,
    pub read_only: bool,
    /// Whether the agent's own permission prompt may be skipped. Otherwise `allow` is only "no objection".
    #[serde(skip)]
    pub skips_prompt: bool,
    /// The other machines that the action would reach.
    #[serde(skip)]
    pub hosts: Vec<String>,
}
