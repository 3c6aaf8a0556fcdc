//! Sizes and times of the files in a work tree, for which no content is read.

use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

use saf_snapshot::{Limits, join, parents_of};

/// What one action may save. Much more could outlast the time that a client gives its hook.
pub const LIMITS: Limits = Limits { file_bytes: 64 << 20, total_bytes: 256 << 20 };
/// A larger ignored tree is never an agent's own, since each later command would have to look at all its files.
pub const MAX_IGNORED_PATHS: usize = 2_000;

/// All but the directories at and below `path`. `None` if some cannot be read, or there are more than `limit` paths.
pub fn walk(top: &Path, path: &str, limit: usize) -> Option<Vec<(String, Metadata)>> {
    let (mut files, mut pending, mut seen) = (Vec::new(), vec![path.to_owned()], 0);
    while let Some(path) = pending.pop() {
        let found = top.join(&path).symlink_metadata().ok()?;
        if !found.is_dir() {
            files.push((path, found));
            continue;
        }
        for entry in top.join(&path).read_dir().ok()? {
            pending.push(join(&path, entry.ok()?.file_name().into_string().ok()?));
            seen += 1;
            if seen > limit {
                return None;
            }
        }
    }
    Some(files)
}

/// When the file was last written, moved or given another mode, in nanoseconds.
pub fn changed_at(found: &Metadata) -> i64 {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        found.ctime().saturating_mul(1_000_000_000).saturating_add(found.ctime_nsec())
    }
    #[cfg(not(unix))]
    created_at(found).max(found.modified().map_or(i64::MAX, nanoseconds))
}

/// When the file came to be, which a move does not change. Some file systems know only when it was last written.
pub fn created_at(found: &Metadata) -> i64 {
    found.created().or_else(|_| found.modified()).map_or(0, nanoseconds)
}

/// When `path` last changed, or at the latest if it is gone, in milliseconds.
pub fn last_change_ms(top: &Path, path: &str) -> i64 {
    let paths = Vec::from_iter([""].into_iter().chain(parents_of(path)).chain([path]));
    let nearest = paths.iter().rev().find_map(|path| top.join(path).symlink_metadata().ok());
    nearest.map_or(i64::MAX, |found| changed_at(&found) / 1_000_000)
}

fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).ok().and_then(|since| since.as_nanos().try_into().ok()).unwrap_or(0)
}
