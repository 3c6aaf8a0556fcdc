//! What an entry point knows of the commits that it wants checked.

use std::collections::HashSet;
use std::rc::Rc;

use saf_repo::{Commit, Id};
use saf_rules::change::Change;
use saf_rules::check::Operation;

use crate::error::Result;

pub(crate) struct Arrival<'a> {
    pub operation: Operation,
    /// Parents first, ending in one tip.
    pub commits: &'a [Rc<Commit>],
    /// Those that a branch of the remote has already.
    pub accepted: HashSet<Id>,
    /// Those that a fetch brought, and the remote has dropped since.
    pub fetched: HashSet<Id>,
    /// Whether the remote has accepted this change before, in a commit that is being replaced.
    pub is_resent: &'a dyn Fn(&Change) -> Result<bool>,
    /// The local branch that they are reaching.
    pub branch: Option<&'a str>,
    /// Whether the tip is meant to become a protected ref of this project.
    pub is_for_protected_ref: bool,
    pub entry: Option<ProtectedEntry<'a>>,
}

impl<'a> Arrival<'a> {
    /// Commits that are all new, and enter no protected ref.
    pub fn new(operation: Operation, commits: &'a [Rc<Commit>]) -> Self {
        Self {
            operation,
            commits,
            accepted: HashSet::new(),
            fetched: HashSet::new(),
            is_resent: &|_| Ok(false),
            branch: None,
            is_for_protected_ref: false,
            entry: None,
        }
    }
}

/// The protected ref that some of the commits enter.
pub(crate) struct ProtectedEntry<'a> {
    pub ref_name: &'a str,
    /// Where the ref is now.
    pub tip: Option<Id>,
    /// Those that no protected ref has yet.
    pub commits: HashSet<Id>,
    /// Those that are part of a head with a valid approval.
    pub approved: HashSet<Id>,
}
