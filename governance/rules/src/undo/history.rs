//! The ids of changes, and which change `saf undo` takes back.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::ids::AgentName;

/// A later change in the same clone has a higher id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ChangeId(u64);

impl ChangeId {
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    /// The ids from this one to `last`, if there are no more than `limit`.
    pub fn through(self, last: Self, limit: u64) -> Option<Vec<Self>> {
        (last.0.saturating_sub(self.0) < limit).then(|| (self.0..=last.0).map(Self).collect())
    }
}

impl fmt::Display for ChangeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CH-{}", self.0)
    }
}

impl FromStr for ChangeId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.strip_prefix("CH-").and_then(|digits| digits.parse().ok());
        number.map(Self).ok_or_else(|| format!("`{text}` is not the id of a change, such as CH-12"))
    }
}

impl TryFrom<String> for ChangeId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<ChangeId> for String {
    fn from(id: ChangeId) -> Self {
        id.to_string()
    }
}

/// What the rules need to know of a change on the list.
#[derive(Clone, Copy, Debug)]
pub struct Listed<'a> {
    pub id: ChangeId,
    pub agent: Option<&'a AgentName>,
    /// If it is an undo, the change that it took back.
    pub undoes: Option<ChangeId>,
    pub has_files: bool,
}

impl Listed<'_> {
    /// Whether `saf undo` without an id may take it. It passes over undos, so that a second one goes further back.
    pub fn is_default_for(&self, caller: Option<&AgentName>) -> bool {
        self.has_files && self.undoes.is_none() && self.agent.is_some() && (caller.is_none() || caller == self.agent)
    }
}

/// Tells which changes have been undone. It must be shown each change, from the newest to the oldest.
#[derive(Default)]
pub struct Undone(HashSet<ChangeId>);

impl Undone {
    /// Whether `change` is undone. An undo that has been undone itself no longer counts.
    pub fn visit(&mut self, change: Listed) -> bool {
        let is_undone = self.0.remove(&change.id);
        self.0.extend(change.undoes.filter(|_| !is_undone));
        is_undone
    }
}
