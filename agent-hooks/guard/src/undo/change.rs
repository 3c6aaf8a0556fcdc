//! What one action changed. The field names are a stored format.

use std::ops::Not;

use saf_rules::document::Version1;
use saf_rules::ids::AgentName;
use saf_rules::time::Timestamp;
use saf_rules::undo::{Attribution, ChangeId, Listed};
use saf_snapshot::{Difference, PathState};
use serde::{Deserialize, Serialize};

use super::refs::MovedRef;

/// How much of a file's hash its version has. The whole hash would keep the blob from being collected.
const HASH_DIGITS: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub version: Version1,
    pub id: ChangeId,
    /// The id that its action was given when it began.
    pub began: ChangeId,
    /// `None` for a person's undo, and if it is not known who made the change.
    pub agent: Option<AgentName>,
    pub time: Timestamp,
    /// Redacted.
    pub action: String,
    /// The commit that the files were changed on top of.
    pub base: Option<String>,
    pub entries: Vec<Entry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<ChangeId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refs: Vec<MovedRef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub new_stashes: Vec<NewStash>,
    /// Ignored trees that hold only the agent's work, each with the time of its last change in nanoseconds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub own_ignored: Vec<(String, i64)>,
    /// The paths that the agent staged, each with its blob.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub own_staged: Vec<(String, String)>,
    /// The files are as Git left them at a conflict in `saf land`. That is no change of the agent's to undo.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_land_conflict: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub file: Difference,
    pub attribution: Attribution,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_named: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub was_out_of_scope: bool,
    /// The stash that the new content came out of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_stash: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewStash {
    pub commit: String,
    /// The uncommitted files that went into it, each with the version that it had when the action began.
    pub files: Vec<(String, String)>,
    /// It also has content that is not known to be the agent's.
    pub has_unknown_content: bool,
}

impl Entry {
    pub fn new(file: Difference, attribution: Attribution) -> Self {
        Self { file, attribution, is_named: false, was_out_of_scope: false, from_stash: None }
    }

    /// Whether it only makes or removes a directory, or changes its mode.
    pub fn is_directory(&self) -> bool {
        [&self.file.before, &self.file.after].iter().all(|state| !has_content(state))
    }
}

impl Change {
    /// One that has changed nothing yet.
    pub fn new(id: ChangeId, agent: Option<AgentName>, action: String, base: Option<String>) -> Self {
        Self {
            version: Version1,
            id,
            began: id,
            agent,
            time: saf_store::now(),
            action,
            base,
            entries: Vec::new(),
            undoes: None,
            refs: Vec::new(),
            new_stashes: Vec::new(),
            own_ignored: Vec::new(),
            own_staged: Vec::new(),
            is_land_conflict: false,
        }
    }

    /// The record of an undo of `self`.
    pub fn undone_by(&self, id: ChangeId, agent: Option<AgentName>, base: Option<String>) -> Self {
        let entries = self.restorable().map(|entry| Entry::new(entry.file.reversed(), Attribution::Own)).collect();
        Self { entries, undoes: Some(self.id), ..Self::new(id, agent, format!("saf undo {}", self.id), base) }
    }

    pub fn restorable(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.file.unsaved.is_none())
    }

    /// Whether `saf undo --list` shows it. The others only tell whose stashed, staged, ignored or conflicted content is.
    pub fn is_shown(&self) -> bool {
        (!self.entries.is_empty() && !self.is_land_conflict) || !self.refs.is_empty() || self.undoes.is_some()
    }

    pub fn is_empty(&self) -> bool {
        !self.is_shown()
            && self.entries.is_empty()
            && self.new_stashes.is_empty()
            && self.own_ignored.is_empty()
            && self.own_staged.is_empty()
    }

    pub fn listed(&self) -> Listed<'_> {
        let has_files = !self.is_land_conflict && self.restorable().next().is_some();
        Listed { id: self.id, agent: self.agent.as_ref(), undoes: self.undoes, has_files }
    }

    /// The hash and the size of each content that it keeps.
    pub fn blobs(&self) -> impl Iterator<Item = (&str, u64)> {
        let states = self.entries.iter().flat_map(|entry| [&entry.file.before, &entry.file.after]);
        states.filter_map(|state| Some((state.sha256()?, state.bytes())))
    }
}

pub fn has_content(state: &PathState) -> bool {
    *state != PathState::Absent && !state.is_directory()
}

/// Whether the path had uncommitted content before.
pub fn holds_work(file: &Difference) -> bool {
    !file.was_committed && has_content(&file.before)
}

/// A short text that differs for each state of a file. It starts with the [`content_version`] of a plain file.
pub fn version_of(state: &PathState) -> String {
    match state {
        PathState::File { sha256, mode, .. } => format!("{sha256:.HASH_DIGITS$} {mode:o}"),
        PathState::Link { target } => format!("{} link", content_version(target.as_bytes())),
        PathState::Absent | PathState::Directory { .. } => "absent".to_owned(),
        PathState::Special | PathState::Unread { .. } => "unread".to_owned(),
    }
}

pub fn content_version(content: &[u8]) -> String {
    format!("{:.HASH_DIGITS$}", saf_canon::sha256_hex(content))
}

/// Whether a file with this version holds Git's `blob`, with either kind of line ending.
pub fn version_matcher(blob: &[u8]) -> impl Fn(&str) -> bool + use<> {
    let with_crlf = Vec::from_iter(blob.split(|byte| *byte == b'\n')).join(&b"\r\n"[..]);
    let forms = [content_version(blob), content_version(&with_crlf)];
    move |version| forms.iter().any(|form| version.starts_with(form))
}
