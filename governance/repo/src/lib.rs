//! Git for saf: reading through gix, transport through the git program.

mod checkout;
mod descendants;
mod diff;
mod git;
mod glance;
mod history;
mod large;
mod loose;
mod merge;
mod next_commit;
mod objects;
mod ownership;
mod read_only;
mod refs;
mod remote;
mod repository;
mod sharing;
mod whole;

pub use gix::ObjectId as Id;

pub use self::checkout::{Checkout, REPOSITORY_VARIABLES};
pub use self::git::{Git, Output, poll};
pub use self::glance::Glance;
pub use self::objects::{Commit, TreeEntry};
pub use self::remote::{Listing, PushOutcome, Remote};
pub use self::repository::Repo;
pub use self::sharing::Sharing;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("this is not a Git repository that saf can open: {0}")]
    Open(String),
    #[error("the repository at `{}` belongs to another user, and Git's `safe.directory` does not list it", .0.display())]
    NotOwned(std::path::PathBuf),
    #[error("cannot {action}: {cause}")]
    Failed { action: String, cause: String },
    #[error("cannot reach remote `{remote}`: {cause}")]
    Unreachable { remote: String, cause: String },
}

pub type Result<T> = std::result::Result<T, Error>;

/// Names what was being done when a library call failed.
trait Doing<T> {
    fn doing(self, action: impl FnOnce() -> String) -> Result<T>;
}

impl<T, E: std::error::Error> Doing<T> for std::result::Result<T, E> {
    fn doing(self, action: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|error| Error::Failed { action: action(), cause: with_causes(&error) })
    }
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let mut causes: Vec<_> =
        std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    causes.dedup();
    causes.join(": ")
}

/// Reads a full object id. Git's id of zeros, which means "none", gives `None` too.
pub fn parse_id(hex: impl AsRef<[u8]>) -> Option<Id> {
    Id::from_hex(hex.as_ref()).ok().filter(|id| !id.is_null())
}

/// An id short enough to read and long enough to paste.
pub fn short(id: Id) -> String {
    id.to_hex_with_len(12).to_string()
}
