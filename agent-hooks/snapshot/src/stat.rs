//! What the file system says of a path, without its content.

use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::Metadata;
use saf_repo::IndexFile;
use serde::{Deserialize, Serialize};

use crate::platform::mode_of;
use crate::state::PathState;

const SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    File,
    Directory,
    Link,
    Special,
}

/// Times are nanoseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Stat {
    pub kind: Kind,
    pub mode: u32,
    pub bytes: u64,
    inode: u64,
    modified: i64,
    /// When the inode last changed. No program can set that back. Windows has only `modified`.
    changed: i64,
}

impl Stat {
    pub fn of(found: &Metadata) -> Self {
        let kind = match found.file_type() {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Directory,
            kind if kind.is_symlink() => Kind::Link,
            _ => Kind::Special,
        };
        let modified = found.modified().map_or(0, |time| nanoseconds(time.into_std()));
        #[cfg(unix)]
        let (inode, changed) = {
            use cap_std::fs::MetadataExt;
            (found.ino(), found.ctime().saturating_mul(SECOND).saturating_add(found.ctime_nsec()))
        };
        #[cfg(not(unix))]
        let (inode, changed) = (0, modified);
        Self { kind, mode: mode_of(found), bytes: found.len(), inode, modified, changed }
    }

    /// Whether it is what Git saw when it last looked at the file.
    pub fn matches(&self, file: &IndexFile) -> bool {
        let is_same_inode = !cfg!(unix) || (self.inode as u32, self.changed) == (file.inode, file.changed);
        (self.bytes as u32, self.modified) == (file.bytes, file.modified) && is_same_inode && !file.is_conflicted
    }

    /// Whether any write at or after `time` must show in these data. One within the same tick of the clock need not.
    pub fn is_older_than(&self, time: i64) -> bool {
        // A file system that keeps no fractions of a second may count in twos.
        let tick = if self.changed % SECOND == 0 { 2 * SECOND } else { 0 };
        self.changed.saturating_add(tick) < time
    }

    pub fn unread(&self) -> PathState {
        PathState::Unread { bytes: self.bytes, mode: self.mode, identity: (self.inode, self.modified) }
    }
}

pub(crate) fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| i64::try_from(since.as_nanos()).unwrap_or(i64::MAX))
}
