//! What an action would lose, and whether that is the agent's to lose.

use super::authorship::Authorship;

/// One piece of work that an action would lose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    /// As it is to be shown: a path, `stash@{0}`, or a short commit id.
    pub name: String,
    /// Changes whenever the content does, so that `saf allow` covers only what the person saw.
    pub version: String,
    pub authorship: Authorship,
}
