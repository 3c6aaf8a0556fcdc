//! One path of a transaction: what it holds before, and what it holds after.

use std::io::{self, Read, Write};

use saf_canon::Digester;
use serde::{Deserialize, Serialize};

use crate::assessment::{Assessment, Operation};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum PathState {
    Absent,
    File {
        sha256: String,
        bytes: u64,
        mode: u32,
    },
    /// A directory that is yet to be made has no `mode`, because the umask decides that.
    Directory {
        mode: Option<u32>,
    },
    /// A symlink. Only a command can make or change one; a batch cannot.
    Link {
        target: String,
    },
    /// A device, a socket or a pipe.
    Special,
}

impl PathState {
    /// Whether what was `found` at a path is this state.
    pub fn matches(&self, found: &Self) -> bool {
        self == found || matches!((self, found), (Self::Directory { mode: None }, Self::Directory { .. }))
    }

    pub fn is_directory(&self) -> bool {
        matches!(self, Self::Directory { .. })
    }

    pub fn sha256(&self) -> Option<&str> {
        if let Self::File { sha256, .. } = self { Some(sha256) } else { None }
    }

    pub fn bytes(&self) -> u64 {
        if let Self::File { bytes, .. } = self { *bytes } else { 0 }
    }
}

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

    pub fn risk(&self) -> Option<&Assessment> {
        self.change.as_ref().map(|(_, risk)| risk)
    }
}

/// Puts entries in the order in which they are applied: new directories, writes, moves, deletes of files,
/// and deletes of directories, the deepest first. A rollback uses the reverse order.
pub(crate) fn sort(entries: &mut [Entry]) {
    const DELETE_DIRECTORY: u8 = 5;
    let phase = |entry: &Entry| match (&entry.before, &entry.after, entry.change.as_ref().map(|change| change.0)) {
        (_, PathState::Directory { .. }, _) => 0,
        (PathState::Directory { .. }, ..) => DELETE_DIRECTORY,
        (_, PathState::Absent, Some(Operation::Move)) => 3,
        (_, PathState::Absent, _) => 4,
        (.., Some(Operation::Move)) => 2,
        _ => 1,
    };
    entries.sort_by(|a, b| {
        phase(a)
            .cmp(&phase(b))
            .then_with(|| if phase(a) == DELETE_DIRECTORY { b.path.cmp(&a.path) } else { a.path.cmp(&b.path) })
    });
}

/// Copies `source` to `sink`, and returns its SHA-256 and its size.
pub(crate) fn copy_hashing(mut source: impl Read, sink: impl Write) -> io::Result<(String, u64)> {
    struct Hashing<W>(Digester, W);

    impl<W: Write> Write for Hashing<W> {
        fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
            self.0.update(piece);
            self.1.write_all(piece).map(|()| piece.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.1.flush()
        }
    }

    let mut hashing = Hashing(Digester::default(), sink);
    let bytes = io::copy(&mut source, &mut hashing)?;
    Ok((hashing.0.finish(), bytes))
}
