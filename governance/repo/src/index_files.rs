//! The index's entries, with what Git last saw of each file. Threads can share them.

use gix::index::entry::{Flags, Stage, stat::Time};

use crate::id::Id;

const NANOSECONDS: i64 = 1_000_000_000;

pub struct IndexFiles(gix::index::File);

/// Times are nanoseconds since the Unix epoch. Git keeps only the low 32 bits of the size and the inode.
pub struct IndexFile<'i> {
    /// In a sparse index, a directory that is not checked out has one entry, whose path ends in `/`.
    pub path: &'i [u8],
    pub mode: u32,
    pub id: Id,
    pub bytes: u32,
    pub inode: u32,
    pub modified: i64,
    pub changed: i64,
    pub is_conflicted: bool,
    /// Whether a sparse checkout may leave it out.
    pub skips_work_tree: bool,
    pub is_assumed_unchanged: bool,
    /// Whether `git add -N` has added only its name.
    pub is_intended: bool,
}

impl IndexFiles {
    pub(crate) fn new(file: gix::index::File) -> Self {
        Self(file)
    }

    pub fn count(&self) -> usize {
        self.0.entries().len()
    }

    /// The entries are sorted by path.
    #[inline]
    pub fn get(&self, position: usize) -> Option<IndexFile<'_>> {
        let entry = self.0.entries().get(position)?;
        let time = |time: Time| i64::from(time.secs) * NANOSECONDS + i64::from(time.nsecs);
        Some(IndexFile {
            path: entry.path(&self.0),
            mode: entry.mode.bits(),
            id: entry.id,
            bytes: entry.stat.size,
            inode: entry.stat.ino,
            modified: time(entry.stat.mtime),
            changed: time(entry.stat.ctime),
            is_conflicted: entry.stage() != Stage::Unconflicted,
            skips_work_tree: entry.flags.contains(Flags::SKIP_WORKTREE),
            is_assumed_unchanged: entry.flags.contains(Flags::ASSUME_VALID),
            is_intended: entry.flags.contains(Flags::INTENT_TO_ADD),
        })
    }

    /// The entries whose paths start with `prefix`.
    pub fn starting_with<'i>(&'i self, prefix: &'i [u8]) -> impl Iterator<Item = IndexFile<'i>> {
        let start = self.0.entries().partition_point(|entry| entry.path(&self.0)[..] < *prefix);
        (start..).map_while(move |position| self.get(position).filter(|file| file.path.starts_with(prefix)))
    }

    /// The position of the first entry after `start` whose path does not start with `prefix`.
    pub fn end_of(&self, prefix: &[u8], start: usize) -> usize {
        let rest = self.0.entries().get(start + 1..).unwrap_or_default();
        start + 1 + rest.partition_point(|entry| entry.path(&self.0).starts_with(prefix))
    }

    /// When Git wrote the index. A file that is no older may have changed again within the same tick of the clock.
    pub fn written(&self) -> i64 {
        let time = self.0.timestamp();
        time.unix_seconds().saturating_mul(NANOSECONDS).saturating_add(time.nanoseconds().into())
    }
}
