//! What has changed since a snapshot. The field names are a stored format.

use std::ops::Not;

use saf_engine::Result;
use serde::{Deserialize, Serialize};

use crate::diff::{diff, diff_of_attributes, diff_without_content};
use crate::error::io_error;
use crate::state::PathState;
use crate::store::Store;
use crate::transition::Transition;

/// Whether to report a path that went from one committed state to another, as in a pull or a branch switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Committed {
    Skip,
    Include,
}

#[derive(Clone, Debug, Default)]
pub struct Differences {
    /// Sorted by path. A directory that was made, removed or given another mode has its own.
    pub paths: Vec<Difference>,
    /// The ignored paths that did not exist before: each is the top of an ignored tree, which is not entered.
    pub new_ignored: Vec<String>,
    /// The paths that have been staged since, each with its blob.
    pub new_staged: Vec<(String, String)>,
}

/// One path whose type, bytes, mode or link target has changed. Both contents are in the store, unless it is `unsaved`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub path: String,
    pub before: PathState,
    pub after: PathState,
    /// Whether `before` was what `HEAD` had then. An absent path is committed if `HEAD` lacks it too.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub was_committed: bool,
    /// The same for `after`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_committed: bool,
    /// Why a restore leaves this path as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unsaved: Option<Unsaved>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unsaved {
    /// The old content was over the limits or unreadable.
    Before,
    /// Only the new content is, and a restore would destroy it.
    After,
    /// The file was moved here from an ignored path or from outside, so it may be the only copy.
    MovedHere,
    /// It is a nested repository's `.git`.
    Repository,
    /// Its name is not UTF-8, so `path` only resembles it.
    Name,
}

impl Difference {
    /// What restoring this one changes. Restoring the result takes that back.
    #[must_use]
    pub fn reversed(&self) -> Self {
        let Self { path, before, after, was_committed, is_committed, unsaved } = self.clone();
        Self { path, before: after, after: before, was_committed: is_committed, is_committed: was_committed, unsaved }
    }

    /// The redacted, unified diff from `before` to `after`. Without `show_content`, the file is only named.
    pub fn diff(&self, store: &Store, show_content: bool) -> Result<String> {
        let transition = self.transition();
        let content = if show_content && self.unsaved.is_none() {
            let open = |state| store.blobs().content(state).map_err(io_error(&self.path));
            diff(transition, open(&self.before)?, open(&self.after)?).map_err(io_error(&self.path))?
        } else {
            diff_without_content(transition)
        };
        Ok(diff_of_attributes(transition) + &content)
    }

    pub(crate) fn transition(&self) -> Transition<'_> {
        Transition { path: &self.path, before: &self.before, after: &self.after }
    }
}
