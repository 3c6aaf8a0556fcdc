//! The ledger, local state, locks and the audit log.

pub mod audit;
mod files;
mod guard;
mod identity;
mod journal;
pub mod ledger;
mod local;
mod permissions;
mod presence;
mod worktree;

use std::path::PathBuf;

use saf_rules::time::Timestamp;

pub use self::files::{if_present, lock, replace_executable_file, replace_file, replace_private_file};
pub use self::guard::{GuardState, Meter};
pub use self::journal::{CommitOwner, Gone};
pub use self::local::{Local, STATE_DIRECTORY, is_set_aside, set_aside};
pub use self::permissions::{PrivateDrafts, create_directory, create_private_directory};
pub use self::presence::{hold, is_held, open_private};
pub use self::worktree::{Override, WorktreeState};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Repo(#[from] saf_repo::Error),
    #[error("cannot use `{}`: {cause}", .path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("`{}` is damaged: {cause}", .path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("the ledger's `{path}` is invalid: {cause}")]
    LedgerInvalid { path: String, cause: String },
    #[error("the ledger has format version {0}, and this saf reads version 1; upgrade saf")]
    LedgerTooNew(u64),
    #[error("remote `{remote}` did not take the update of `{name}`: {cause}")]
    LedgerDeclined { remote: String, name: String, cause: String },
    #[error("saf cannot tell which remote holds the ledger: {why}")]
    WhichRemote { why: String, likely: String },
    #[error("`upstream` may hold the ledger, but saf {cause}")]
    UpstreamSilent { cause: saf_repo::Error, instead: String },
}

impl Error {
    /// Whether this user may not use a file, or not write to its file system.
    pub fn is_denied(&self) -> bool {
        use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
        matches!(self, Self::Io { cause, .. } if matches!(cause.kind(), PermissionDenied | ReadOnlyFilesystem))
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// The caller's clock.
pub fn now() -> Timestamp {
    Timestamp::from_unix(unix_seconds(std::time::SystemTime::now()))
}

fn unix_seconds(time: std::time::SystemTime) -> i64 {
    time.duration_since(std::time::UNIX_EPOCH).map_or(0, |since| i64::try_from(since.as_secs()).unwrap_or(i64::MAX))
}

/// 64 random bits in hex, for ids that must differ between clones and machines.
pub fn random_hex() -> String {
    // The standard library seeds these keys from the operating system.
    format!("{:016x}", std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id()))
}
