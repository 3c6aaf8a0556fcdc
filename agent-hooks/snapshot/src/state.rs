//! What a path holds. The field names are a stored format.

use std::io::{self, Read, Write};

use saf_canon::Digester;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum PathState {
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
    Link {
        target: String,
    },
    /// A device, a socket or a pipe.
    Special,
    /// A file whose content is not known, because it is over the limits or unreadable. It matches nothing that is found.
    Unread {
        bytes: u64,
        mode: u32,
        /// Its inode and its modification time in nanoseconds, which show whether it has changed or only moved.
        identity: (u64, i64),
    },
}

impl PathState {
    /// Whether what was `found` at a path is this state.
    pub fn matches(&self, found: &Self) -> bool {
        self == found || matches!((self, found), (Self::Directory { mode: None }, Self::Directory { .. }))
    }

    pub fn is_directory(&self) -> bool {
        matches!(self, Self::Directory { .. })
    }

    pub fn is_unread(&self) -> bool {
        matches!(self, Self::Unread { .. })
    }

    pub fn sha256(&self) -> Option<&str> {
        if let Self::File { sha256, .. } = self { Some(sha256) } else { None }
    }

    pub fn bytes(&self) -> u64 {
        if let Self::File { bytes, .. } | Self::Unread { bytes, .. } = self { *bytes } else { 0 }
    }
}

/// Copies `source` to `sink`, and returns its SHA-256 and its size.
pub fn copy_hashing(mut source: impl Read, sink: impl Write) -> io::Result<(String, u64)> {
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
