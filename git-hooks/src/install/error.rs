//! Why hooks could not be installed, removed or inspected.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} `{}`: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("Git ignores the `core.hooksPath` that saf included in `{}`", config.display())]
    IncludeIgnored { config: PathBuf },
    #[error(transparent)]
    Repo(#[from] saf_repo::Error),
    #[error(transparent)]
    Store(#[from] saf_store::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Names the file and what was being done to it.
pub trait OrCannot<T> {
    fn or_cannot(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> OrCannot<T> for io::Result<T> {
    fn or_cannot(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::File { action, path: path.to_owned(), cause })
    }
}
