//! The files at one moment, as `HEAD`'s tree and the exceptions to it. The field names are a stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;
use std::time::SystemTime;

use saf_rules::document::Version1;
use serde::{Deserialize, Serialize};

use crate::checkout::{Form, Usual};
use crate::head::HeadEntry;
use crate::stat::{Kind, nanoseconds};
use crate::state::PathState;
use crate::tree::parents_of;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    /// Only the named paths, and the directories above them. It reads no index, so it is quick in any work tree.
    Named,
    /// All that Git does not ignore, and the named paths. Nested repositories and submodules are not entered.
    #[default]
    WorkTree,
}

/// What is over a limit is [unsaved](Snapshot::unsaved). Named paths are saved first, and then the smallest files.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub file_bytes: u64,
    /// For one snapshot, and for one set of differences. Each file counts as at least a disk block.
    pub total_bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub(crate) version: Version1,
    pub(crate) extent: Extent,
    pub(crate) named: Vec<String>,
    /// Nanoseconds since the Unix epoch, by the file system's clock.
    pub(crate) time: i64,
    /// The id of `HEAD`'s tree; `None` outside Git.
    pub(crate) head: Option<String>,
    pub(crate) usual: Usual,
    /// Any other path was as in `head`, or absent if one above it is here and is no directory.
    pub(crate) paths: BTreeMap<String, Record>,
    pub(crate) outline: Outline,
    /// The blob of each path whose staged content was not `head`'s. That content is not saved.
    #[serde(default)]
    pub(crate) staged: BTreeMap<String, String>,
}

/// What a scan saw and did not record path by path.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Outline {
    pub ignored: BTreeSet<String>,
    /// The directories that have a `.git`.
    pub repositories: BTreeSet<String>,
    /// The directories that are unreadable, or named and too large.
    pub unlisted: BTreeSet<String>,
    /// Whether all that is at and below a path was seen. The nearest one above a path decides.
    pub is_covered: BTreeMap<String, bool>,
    /// The paths that are not UTF-8, by the nearest text.
    pub other_names: BTreeMap<String, PathState>,
}

impl Outline {
    pub fn covers(&self, path: &str) -> bool {
        let nearest = parents_of(path).chain([path]).filter_map(|path| self.is_covered.get(path)).last();
        nearest.is_none_or(|is_covered| *is_covered)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(flatten)]
    pub content: Content,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_committed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Content {
    /// A file that can be made from `HEAD`'s blob, and so is not copied.
    InGit {
        mode: u32,
        form: Form,
    },
    State(PathState),
}

impl Content {
    /// What the path of `entry` usually holds. `None` for a link, whose target is in its blob.
    pub fn usual(entry: HeadEntry, usual: Usual) -> Option<Self> {
        match entry.kind() {
            Kind::File => Some(Self::InGit { mode: usual.mode_of_file(entry), form: usual.form }),
            Kind::Directory => Some(Self::State(PathState::Directory { mode: Some(usual.directory_mode) })),
            Kind::Link | Kind::Special => None,
        }
    }

    pub fn state(&self) -> Option<&PathState> {
        if let Self::State(state) = self { Some(state) } else { None }
    }

    pub fn is_directory(&self) -> bool {
        self.state().is_some_and(PathState::is_directory)
    }

    pub fn is_absent(&self) -> bool {
        self.state() == Some(&PathState::Absent)
    }
}

impl Snapshot {
    /// A snapshot that owes nothing to Git: `states` has every path but those at and below `skipped`.
    pub fn from_listing(
        states: impl IntoIterator<Item = (String, PathState)>,
        skipped: &[String],
        time: SystemTime,
    ) -> Self {
        let time = nanoseconds(time);
        let record = |(path, state)| (path, Record { content: Content::State(state), is_committed: false });
        let is_covered = skipped.iter().map(|path| (path.clone(), false)).collect();
        let outline = Outline { ignored: skipped.iter().cloned().collect(), is_covered, ..Outline::default() };
        Self { time, paths: states.into_iter().map(record).collect(), outline, ..Self::default() }
    }

    /// The paths that differ from `HEAD`, ignored ones included if they were named.
    pub fn uncommitted(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().filter(|(_, record)| !record.is_committed).map(|(path, _)| path.as_str())
    }

    /// The files that were copied to the store.
    pub fn saved(&self) -> impl Iterator<Item = (&str, &PathState)> {
        let states = self.paths.iter().filter_map(|(path, record)| Some((path.as_str(), record.content.state()?)));
        states.filter(|(_, state)| state.sha256().is_some())
    }

    /// The files and directories that cannot be restored: over the limits, unreadable, or with a name that is not UTF-8.
    pub fn unsaved(&self) -> impl Iterator<Item = &str> {
        let unread = self.paths.iter().filter(|(_, record)| record.content.state().is_some_and(PathState::is_unread));
        let others = self.outline.unlisted.iter().chain(self.outline.other_names.keys());
        unread.map(|(path, _)| path).chain(others).map(String::as_str)
    }

    /// The top of each ignored tree. It is empty for [`Extent::Named`].
    pub fn ignored(&self) -> impl Iterator<Item = &str> {
        self.outline.ignored.iter().map(String::as_str)
    }
}
