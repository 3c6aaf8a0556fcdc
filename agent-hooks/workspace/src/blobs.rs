//! The bytes of files before and after a change, each under its SHA-256. Checkpoints share them.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use crate::fail_point::step;
use crate::overlap::overlapped;
use crate::state::copy_hashing;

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
    pub fn save<'s, S, R: Read>(
        &self,
        sources: &'s [(&str, S)],
        open: impl Fn(&'s S) -> io::Result<R>,
    ) -> io::Result<Option<&'s S>> {
        // All are written before any is synced: they share blocks of metadata, which then go to the disk once.
        let (mut seen, mut drafts) = (HashSet::new(), Vec::new());
        let maker = saf_store::PrivateDrafts::in_directory(&self.directory);
        for (sha256, source) in sources.iter().filter(|(sha256, _)| seen.insert(*sha256) && !self.is_intact(sha256)) {
            let mut draft = maker.create()?;
            step()?;
            if copy_hashing(open(source)?, &mut draft)?.0 != *sha256 {
                return Ok(Some(source));
            }
            drafts.push((draft.into_temp_path(), *sha256));
        }
        let synced = overlapped(&drafts, |(draft, _)| File::options().write(true).open(draft)?.sync_data());
        synced.into_iter().collect::<io::Result<()>>()?;
        for (draft, sha256) in drafts {
            draft.persist(self.directory.join(sha256))?;
        }
        if cfg!(unix) {
            File::open(&self.directory)?.sync_all()?;
        }
        Ok(None)
    }
}

/// Whether it is a plain file that has no other name.
pub(crate) fn is_sole_file(found: &std::fs::Metadata) -> bool {
    #[cfg(unix)]
    return found.is_file() && std::os::unix::fs::MetadataExt::nlink(found) == 1;
    #[cfg(not(unix))]
    return found.is_file();
}
