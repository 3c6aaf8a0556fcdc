//! Some facts are costly, and nearly every commit passes without them.

use std::rc::Rc;

use saf_repo::{Commit, Id, Repo};
use saf_rules::check::{Facts, check};
use saf_rules::violation::Violation;

use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    /// A costly fact is replaced by the assumption that is worst for the commit: that it is new, has no approval,
    /// and so on. So what passes on quick facts would pass on exact ones.
    Quick,
    Exact,
}

impl Precision {
    /// The commits that `tip` reaches and `known` do not, parents first.
    pub fn new_commits(self, repo: &Repo, tip: Id, known: &[Id]) -> Result<Vec<Rc<Commit>>> {
        Ok(match self {
            Self::Quick => repo.history().likely_new_commits(&[tip], known)?,
            Self::Exact => repo.history().new_commits(tip, known)?,
        })
    }
}

pub(crate) struct Decision {
    pub facts: Facts,
    pub violations: Vec<Violation>,
}

/// Checks the quick facts. Unless they pass, the exact ones decide.
pub(crate) fn gather_and_check(gather: impl Fn(Precision) -> Result<Facts>) -> Result<Decision> {
    // An error too may come from reading a commit that turns out to need no check.
    let facts = match gather(Precision::Quick) {
        Ok(facts) if check(&facts).is_empty() => return Ok(Decision { facts, violations: Vec::new() }),
        _ => gather(Precision::Exact)?,
    };
    Ok(Decision { violations: check(&facts), facts })
}
