//! What the name of a ref means to saf.

use crate::policy::Policy;

pub const USUAL_BRANCHES: [&str; 2] = ["refs/heads/main", "refs/heads/master"];

pub fn is_branch(name: &str) -> bool {
    name.starts_with("refs/heads/")
}

/// `main` for `refs/heads/main`.
pub fn short_branch(name: &str) -> &str {
    name.strip_prefix("refs/heads/").unwrap_or(name)
}

/// Whether Git cannot have both refs, because one would be a directory of the other.
pub fn are_nested(one: &str, other: &str) -> bool {
    let is_below = |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
    is_below(one, other) || is_below(other, one)
}

/// Whether a branch only stores unfinished work. Its commits are checked in full when they move to another branch.
pub fn is_wip(name: &str) -> bool {
    name.starts_with("refs/heads/wip/")
}

/// Whether what is pushed to a ref is checked for secrets alone, unless the ref is protected.
pub fn is_for_parking(name: &str) -> bool {
    is_wip(name) || name.starts_with("refs/notes/")
}

/// Whether a ref is a branch on which work waits to be merged.
pub fn is_work_branch(name: &str, policy: &Policy) -> bool {
    is_branch(name) && !is_wip(name) && !policy.protects(name) && name != policy.settings.ledger_ref()
}
