//! One path of a transaction: what it holds before, and what it holds after.

use saf_snapshot::{PathState, Transition};
use serde::{Deserialize, Serialize};

use crate::assessment::{Assessment, Operation};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub path: String,
    pub before: PathState,
    pub after: PathState,
    /// `None` for a directory that is only made or removed because of the files in it.
    pub change: Option<(Operation, Assessment)>,
    /// Whether a rollback skips this path: the checkpoint lacks its old content, or the command did not change it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unsaved: bool,
    /// Whether a batch's validator changed it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_side_effect: bool,
}

impl Entry {
    pub fn new(path: String, before: PathState, after: PathState) -> Self {
        Self { path, before, after, change: None, is_unsaved: false, is_side_effect: false }
    }

    pub fn transition(&self) -> Transition<'_> {
        Transition { path: &self.path, before: &self.before, after: &self.after }
    }

    pub fn risk(&self) -> Option<&Assessment> {
        self.change.as_ref().map(|(_, risk)| risk)
    }
}

/// Puts entries in the order in which they are applied. A rollback uses the reverse order.
pub(crate) fn sort(entries: &mut [Entry]) {
    // Moves come after the other writes and before the other deletes, so that the two halves of each are close.
    let rank = |entry: &Entry| {
        let is_move = entry.change.as_ref().is_some_and(|(operation, _)| *operation == Operation::Move);
        u8::from(is_move != (entry.after == PathState::Absent))
    };
    entries.sort_by(|a, b| a.transition().order(rank(a)).cmp(&b.transition().order(rank(b))));
}
