//! What a path holds, and a change of that.

use std::io::{self, Read, Write};

use saf_canon::Digester;
use serde::{Deserialize, Serialize};

use crate::risk::{Assessment, Operation};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum State {
    Absent,
    File {
        sha256: String,
        bytes: u64,
        mode: u32,
    },
    /// A new one has no `mode`: the umask gives it that.
    Directory {
        mode: Option<u32>,
    },
    /// Only a command makes or changes one.
    Link {
        target: String,
    },
    /// A device, a socket or a pipe.
    Special,
}

impl State {
    /// Whether what is `found` at a path is this.
    pub fn is(&self, found: &Self) -> bool {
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
    pub before: State,
    pub after: State,
    /// `None` for a directory that only comes or goes with its files.
    pub change: Option<(Operation, Assessment)>,
    /// Whether a rollback leaves it as it is: the checkpoint lacks what it was, or it is not the command's work.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unsaved: bool,
    /// Whether a batch's validator changed it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_side_effect: bool,
}

impl Entry {
    pub fn new(path: String, before: State, after: State) -> Self {
        Self { path, before, after, change: None, is_unsaved: false, is_side_effect: false }
    }
}

/// Puts entries in the order in which they are applied: new directories, writes, moves, deletes of files,
/// and deletes of directories, the deepest first. The reverse order takes them back.
pub(crate) fn sort(entries: &mut [Entry]) {
    let phase = |entry: &Entry| match (&entry.before, &entry.after, entry.change.as_ref().map(|change| change.0)) {
        (_, State::Directory { .. }, _) => 0,
        (State::Directory { .. }, ..) => 5,
        (_, State::Absent, Some(Operation::Move)) => 3,
        (_, State::Absent, _) => 4,
        (.., Some(Operation::Move)) => 2,
        _ => 1,
    };
    entries.sort_by(|a, b| {
        phase(a).cmp(&phase(b)).then_with(|| if phase(a) == 5 { b.path.cmp(&a.path) } else { a.path.cmp(&b.path) })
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
