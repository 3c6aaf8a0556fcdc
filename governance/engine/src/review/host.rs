//! How the review gate asks a host such as GitHub for reviews, without depending on its crate.

use saf_rules::path::RepoPath;
use saf_rules::review::{Reviewer, Subject};
use saf_rules::violation::HostReviewViolation;

use crate::Result;

/// The change that the host is asked about.
pub struct HostQuery<'a> {
    pub subject: &'a Subject,
    /// The paths that make it R2 or R3; all its paths if its risk comes only from a contract.
    pub risky_paths: &'a [RepoPath],
    /// The base's `CODEOWNERS`, if it has one.
    pub code_owners: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct HostReviews {
    /// Those whose reviews together approve the exact head; empty if the reviews are not enough.
    pub approvers: Vec<Reviewer>,
    /// Why they are not enough.
    pub violations: Vec<HostReviewViolation>,
}

/// Asks the host. It answers with no reviews where there is no pull request.
pub type AskHost<'a> = &'a dyn Fn(&HostQuery) -> Result<HostReviews>;
