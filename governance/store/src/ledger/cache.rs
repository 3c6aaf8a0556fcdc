//! This clone's copy of the ledger, which commits read without the network.

use std::fs::File;
use std::path::PathBuf;
use std::time::SystemTime;

use saf_repo::{Id, Repo};
use saf_rules::document::Version1;
use saf_rules::time::Timestamp;
use serde::{Deserialize, Serialize};

use super::continuity::contains;
use super::refspec::{FETCHED_REF, add_refspec};
use crate::error::Result;
use crate::files;
use crate::local::Local;
use crate::permissions::Access;
use crate::system::timestamp;

/// The newest ledger that this clone has verified. In a clone without a remote, it is the ledger itself.
pub const SEEN_REF: &str = "refs/safrs/ledger";
const SOURCE_FILE: &str = "ledger-source.json";

/// Where the ledger at `SEEN_REF` came from. The file's modification time is when the remote last confirmed it.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Source {
    version: Version1,
    pub remote: String,
    /// The ledger's ref on the remote.
    pub name: String,
    /// The commit of `FETCHED_REF` at that time. Until that ref moves, it has nothing newer.
    fetched: Option<String>,
}

/// Whether this clone has ever had a ledger from a remote.
pub fn has_seen_a_remote(local: &Local) -> bool {
    local.shared_directory().join(SOURCE_FILE).exists()
}

pub(super) struct LedgerCache<'r> {
    repo: &'r Repo,
    local: &'r Local,
}

impl<'r> LedgerCache<'r> {
    pub fn new(repo: &'r Repo, local: &'r Local) -> Self {
        Self { repo, local }
    }

    pub fn seen(&self) -> Result<Option<Id>> {
        Ok(self.repo.refs().resolve(SEEN_REF)?)
    }

    pub fn source(&self) -> Result<Option<Source>> {
        files::read_json(&self.source_file())
    }

    pub fn confirmed_at(&self) -> Option<Timestamp> {
        self.source_file().metadata().and_then(|file| file.modified()).ok().map(timestamp)
    }

    /// The ledger that `git fetch` has brought, if that contains the seen one; else the seen one.
    pub fn newest(&self) -> Result<Option<Id>> {
        let seen = self.seen()?;
        let fetched = self.repo.refs().resolve(FETCHED_REF)?.filter(|fetched| Some(*fetched) != seen);
        let Some(fetched) = fetched else { return Ok(seen) };
        let outdated = self.source()?.and_then(|source| source.fetched).filter(|_| seen.is_some());
        if outdated == Some(fetched.to_string()) || self.repo.config().remote_names().is_empty() {
            return Ok(seen);
        }
        match seen {
            Some(seen) if !contains(self.repo, fetched, seen)? => Ok(Some(seen)),
            _ => Ok(Some(fetched)),
        }
    }

    /// Records that the ref `name` on `remote` is at `commit` now.
    pub fn confirm(&self, remote: &str, name: &str, commit: Option<Id>) -> Result<()> {
        if let Some(commit) = commit {
            self.repo.refs().set(SEEN_REF, commit)?;
        }
        add_refspec(self.repo, remote, name)?;
        let fetched = self.repo.refs().resolve(FETCHED_REF)?.map(|id| id.to_string());
        let source = Source { version: Version1, remote: remote.to_owned(), name: name.to_owned(), fetched };
        let path = self.source_file();
        let touch = || File::options().write(true).open(&path)?.set_modified(SystemTime::now());
        // Only a file's owner may set its time, so another user of a shared repository replaces it.
        if self.source()?.as_ref() == Some(&source) && touch().is_ok() {
            return Ok(());
        }
        files::write_json(&path, &source, Access::Ordinary)
    }

    /// Makes `commit` the ledger of a clone that has no remote.
    pub fn store_without_remote(&self, commit: Id) -> Result<()> {
        files::remove(&self.source_file())?;
        Ok(self.repo.refs().set(SEEN_REF, commit)?)
    }

    fn source_file(&self) -> PathBuf {
        self.local.shared_directory().join(SOURCE_FILE)
    }
}
