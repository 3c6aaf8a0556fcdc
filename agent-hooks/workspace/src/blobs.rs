//! The bytes of files before and after a change, each under its SHA-256. Checkpoints share them.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::fail_point::step;
use crate::state::copy_hashing;

/// A disk takes many waits for it at once, and so serves them together.
const WRITERS: usize = 16;

pub(crate) struct Blobs {
    pub directory: PathBuf,
}

impl Blobs {
    pub fn open(&self, sha256: &str) -> io::Result<File> {
        let path = self.directory.join(sha256);
        let is_plain = sha256.bytes().all(|byte| byte.is_ascii_hexdigit()) && is_sole_file(&path.symlink_metadata()?);
        if is_plain { File::open(path) } else { Err(io::Error::other("it is linked, or not a file")) }
    }

    pub fn is_intact(&self, sha256: &str) -> bool {
        self.open(sha256).and_then(|blob| copy_hashing(blob, io::sink())).is_ok_and(|(found, _)| found == sha256)
    }

    /// Stores durably what `open` gives for each source. Returns the first whose content no longer has its hash.
    pub fn save<'s, S: Sync, R: Read>(
        &self,
        sources: &'s [(&str, S)],
        open: impl Fn(&'s S) -> io::Result<R> + Sync,
    ) -> io::Result<Option<&'s S>> {
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some((sha256, source)) = sources.get(next.fetch_add(1, Ordering::Relaxed)) {
                if !self.is_intact(sha256) && !self.save_one(sha256, open(source)?)? {
                    return Ok(Some(source));
                }
            }
            Ok(None)
        };
        let outcomes: io::Result<Vec<_>> = std::thread::scope(|scope| {
            let helpers = Vec::from_iter((0..(sources.len() / 8).min(WRITERS)).map(|_| scope.spawn(work)));
            let own = work();
            helpers
                .into_iter()
                .map(|helper| helper.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into())))
                .chain([own])
                .collect()
        });
        if cfg!(unix) {
            File::open(&self.directory)?.sync_all()?;
        }
        Ok(outcomes?.into_iter().flatten().next())
    }

    fn save_one(&self, sha256: &str, content: impl Read) -> io::Result<bool> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.directory)?;
        step()?;
        if copy_hashing(content, &mut draft)?.0 != sha256 {
            return Ok(false);
        }
        draft.as_file().sync_data()?;
        draft.persist(self.directory.join(sha256))?;
        Ok(true)
    }
}

/// Whether it is a plain file that has no other name.
pub(crate) fn is_sole_file(found: &std::fs::Metadata) -> bool {
    #[cfg(unix)]
    return found.is_file() && std::os::unix::fs::MetadataExt::nlink(found) == 1;
    #[cfg(not(unix))]
    return found.is_file();
}
