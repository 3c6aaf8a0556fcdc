//! This clone's copy of the ledger, which commits read without the network.

use std::path::PathBuf;

use saf_repo::Id;
use saf_rules::document::Version1;
use saf_rules::time::Timestamp;
use serde::{Deserialize, Serialize};

use super::continuity::contains;
use super::{Ledger, LedgerRemote};
use crate::permissions::Access;
use crate::{Local, Result, files, unix_seconds};

/// The newest ledger that this clone has verified. With no remote, it is the ledger.
pub const SEEN_REF: &str = "refs/safrs/ledger";
/// What the last `git fetch` brought, unchecked. saf never writes it, which would make a fetch under way fail.
pub const FETCHED_REF: &str = "refs/safrs/fetched";

/// Where the seen ledger came from. The file's time is when that was last confirmed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Source {
    pub version: Version1,
    pub remote: String,
    pub name: String,
    /// Where the fetched ref stood then. Until it moves, it has nothing new.
    fetched: Option<String>,
}

const SOURCE_FILE: &str = "ledger-source.json";

impl Local {
    pub fn has_met_a_remote(&self) -> bool {
        self.source_file().exists()
    }

    pub(super) fn source(&self) -> Result<Option<Source>> {
        files::read_json(&self.source_file())
    }

    pub(super) fn source_file(&self) -> PathBuf {
        self.shared.join(SOURCE_FILE)
    }
}

impl<'r> LedgerRemote<'r> {
    /// The newest ledger that this clone has.
    pub fn cached(&self) -> Result<Ledger<'r>> {
        Ledger::at(self.repo, self.newest_known()?)
    }

    /// When the cached ledger was last known to be the remote's.
    pub fn confirmed_at(&self) -> Option<Timestamp> {
        let modified = self.local.source_file().metadata().and_then(|file| file.modified()).ok()?;
        Some(Timestamp::from_unix(unix_seconds(modified)))
    }

    /// Verifies what a `git fetch` has just brought, so that commits need not.
    pub fn take_fetched(&self) -> Result<()> {
        let (Some(_lock), Some(remote), Some(fetched)) =
            (files::try_lock(&self.mutex())?, self.remote()?, self.repo.refs().resolve(FETCHED_REF)?)
        else {
            return Ok(());
        };
        self.repo.remote(&remote)?.fill_in(fetched)?;
        if self.cached()?.commit == Some(fetched) {
            self.confirm(&remote, Some(fetched))?;
        }
        Ok(())
    }

    pub(super) fn newest_known(&self) -> Result<Option<Id>> {
        let seen = self.repo.refs().resolve(SEEN_REF)?;
        let fetched = self.repo.refs().resolve(FETCHED_REF)?.filter(|fetched| Some(*fetched) != seen);
        let Some(fetched) = fetched else { return Ok(seen) };
        let weighed = self.local.source()?.and_then(|source| source.fetched).filter(|_| seen.is_some());
        if weighed == Some(fetched.to_string()) || self.repo.config().remote_names().is_empty() {
            return Ok(seen);
        }
        let is_newer = seen.map_or(Ok(true), |seen| contains(self.repo, fetched, seen))?;
        Ok(if is_newer { Some(fetched) } else { seen })
    }

    /// Records that `remote` has the ledger `commit`.
    pub(super) fn confirm(&self, remote: &str, commit: Option<Id>) -> Result<()> {
        commit.map(|commit| self.repo.refs().set(SEEN_REF, commit)).transpose()?;
        self.add_refspec(remote)?;
        let fetched = self.repo.refs().resolve(FETCHED_REF)?.map(|id| id.to_string());
        let source = Source { version: Version1, remote: remote.to_owned(), name: self.name.clone(), fetched };
        let path = self.local.source_file();
        let touch = || std::fs::File::options().write(true).open(&path)?.set_modified(std::time::SystemTime::now());
        // Only a file's owner may set its time, so another user of a shared repository replaces it.
        if self.local.source()?.as_ref() == Some(&source) && touch().is_ok() {
            return Ok(());
        }
        files::write_json(&path, &source, Access::Ordinary)
    }
}
