//! The directory that holds a worktree's saved content.
//!
//! ```text
//! blobs/SHA256    file contents
//! */              any other directory holds records, which keep the blobs that they name
//! hashes.json     the hashes of files that need not be read again
//! ```

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use saf_engine::Result;
use saf_store::{Local, PrivateDrafts, if_present};

use crate::blobs::Blobs;
use crate::error::{io_error, store_error};
use crate::platform::{free_bytes, max_file_bytes};
use crate::snapshot::Limits;
use crate::stat::nanoseconds;

const BLOBS_LOCK: &str = "blobs.mutex";
/// It is named after the command that shows it, `saf workspace lease`.
const WRITE_LOCK: &str = "lease.lock";
const HASH_DIGITS: usize = 64;
/// The disk space that is left for the records of a snapshot.
const RECORD_BYTES: u64 = 64 << 10;

pub struct Store {
    directory: PathBuf,
    blobs: Blobs,
    /// The state that it is a part of, if that is known.
    local: Option<Local>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Collected {
    pub bytes_freed: u64,
    pub bytes_kept: u64,
}

impl Store {
    /// The store of a worktree. Nothing is created until something is saved.
    pub fn of(local: &Local) -> Self {
        Self { local: Some(local.clone()), ..Self::at(local.own_directory().join("workspace")) }
    }

    pub fn at(directory: PathBuf) -> Self {
        Self { blobs: Blobs::at(directory.join("blobs")), directory, local: None }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn blobs(&self) -> &Blobs {
        &self.blobs
    }

    /// Makes the files that become blobs.
    pub(crate) fn drafts(&self) -> PrivateDrafts<'_> {
        match &self.local {
            Some(local) => local.private_drafts(self.blobs.directory()),
            None => PrivateDrafts::in_directory(self.blobs.directory()),
        }
    }

    /// A directory for records, which the caller creates as a private one. A blob stays while any file in or below such
    /// a directory has its hash in it.
    pub fn records(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// Lowers `limits` to what can be written now. Half of the free space is left for the content after the action.
    pub fn fitting(&self, limits: Limits) -> Limits {
        let nearest = self.blobs.directory().ancestors().find_map(|path| Some((path, path.metadata().ok()?)));
        let free = nearest.and_then(|(path, found)| if found.is_dir() { free_bytes(path) } else { Some(0) });
        Limits {
            file_bytes: limits.file_bytes.min(max_file_bytes().unwrap_or(u64::MAX)),
            total_bytes: limits.total_bytes.min(free.unwrap_or(u64::MAX).saturating_sub(RECORD_BYTES) / 2),
        }
    }

    /// Keeps a collection out until the file is dropped. A blob is stored before its record, and looks unused till then.
    pub fn keep_blobs(&self) -> Result<File> {
        let file = self.open(BLOBS_LOCK)?;
        file.lock_shared().map_err(io_error(BLOBS_LOCK))?;
        Ok(file)
    }

    /// Takes the lock that lets one process at a time write files of the work tree. `None` if it is held after `wait`.
    pub fn lock_work_tree(&self, wait: Duration) -> Result<Option<File>> {
        self.create()?;
        saf_store::hold(&self.directory.join(WRITE_LOCK), wait).map_err(store_error)
    }

    pub fn is_work_tree_locked(&self) -> bool {
        saf_store::is_held(&self.directory.join(WRITE_LOCK))
    }

    /// Removes the blobs that no record names. `None` if after `wait` some process, this one included, still has a
    /// [`Scanner`](crate::Scanner) or [keeps the blobs](Self::keep_blobs).
    pub fn collect(&self, wait: Duration) -> Result<Option<Collected>> {
        let lock = self.open(BLOBS_LOCK)?;
        let locked = saf_repo::poll(wait, || Ok(lock.try_lock().ok())).map_err(io_error(BLOBS_LOCK))?;
        locked.map(|()| self.remove_unnamed_blobs()).transpose().map_err(io_error(self.directory.display()))
    }

    fn remove_unnamed_blobs(&self) -> io::Result<Collected> {
        let (mut unnamed, mut collected) = (HashMap::new(), Collected::default());
        for entry in self.blobs.directory().read_dir()? {
            let entry = entry?;
            let found = entry.metadata()?;
            if !found.is_dir() {
                unnamed.insert(entry.file_name().into_encoded_bytes(), (entry.path(), found.len()));
            }
        }
        let mut pending = list(&self.directory)?;
        pending.retain(|path| path.is_dir() && path != self.blobs.directory());
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(list(&path)?);
                continue;
            }
            let record = if_present(fs::read(&path))?.unwrap_or_default();
            for hash in record.split(|byte| !byte.is_ascii_hexdigit()).filter(|word| word.len() == HASH_DIGITS) {
                collected.bytes_kept += unnamed.remove(hash).map_or(0, |(_, bytes)| bytes);
            }
        }
        for (path, bytes) in unnamed.into_values() {
            fs::remove_file(path)?;
            collected.bytes_freed += bytes;
        }
        Ok(collected)
    }

    /// The time by the file system's clock. That is coarser than the process's, and file times come from it.
    pub(crate) fn now(&self) -> Result<i64> {
        let mut file = self.open("clock")?;
        let written = file.write_all(b"\n").and_then(|()| file.metadata()?.modified());
        Ok(nanoseconds(written.map_err(io_error(self.directory.display()))?))
    }

    fn create(&self) -> Result<()> {
        saf_store::create_private_directory(self.blobs.directory()).map_err(store_error)
    }

    fn open(&self, name: &str) -> Result<File> {
        self.create()?;
        saf_store::open_private(&self.directory.join(name)).map_err(store_error)
    }
}

fn list(directory: &Path) -> io::Result<Vec<PathBuf>> {
    if_present(directory.read_dir())?.into_iter().flatten().map(|entry| Ok(entry?.path())).collect()
}
