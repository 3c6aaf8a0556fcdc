//! Reviews on a host such as GitHub, which reach the engine as data.

use saf_rules::path::RepoPath;
use saf_rules::review::{Reviewer, Subject};

use crate::CommandResult;

/// A change that no signed approval covers.
pub struct ReviewNeed<'a> {
    pub subject: &'a Subject,
    /// The paths that make it R2 or R3; all its paths if only a contract does.
    pub risky_paths: &'a [RepoPath],
    /// The base's `CODEOWNERS`, if it has one.
    pub code_owners: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct HostReviews {
    /// Those whose reviews together approve the exact head; none if they fall short.
    pub approvers: Vec<Reviewer>,
    /// Why they fall short.
    pub objections: Vec<String>,
}

/// Asks the host. It answers with no reviews where there is no pull request.
pub type AskHost<'a> = &'a dyn Fn(&ReviewNeed) -> CommandResult<HostReviews>;
