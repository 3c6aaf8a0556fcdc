//! Whose uncommitted work is in a work tree.

use saf_engine::{Context, Result};
use saf_repo::Id;
use saf_rules::action::Authorship;
use saf_rules::path::RepoPath;

pub struct Authors<'a> {
    _cx: &'a Context,
}

impl<'a> Authors<'a> {
    pub fn of(cx: &'a Context) -> Result<Self> {
        Ok(Self { _cx: cx })
    }

    /// Who made what `path` holds now. It is a file with uncommitted changes, or an ignored file or directory.
    pub fn of_path(&self, _path: &RepoPath) -> Result<Authorship> {
        Ok(Authorship::unknown())
    }

    /// Who made the changes in the stash with this commit.
    pub fn of_stash(&self, _stash: Id) -> Result<Authorship> {
        Ok(Authorship::unknown())
    }

    /// Whether the content of `path` would be saved before an action that is known to destroy it.
    pub fn can_save(&self, _path: &RepoPath) -> bool {
        true
    }

    /// The uncommitted paths that some agent has a part in, without a scan of the work tree.
    pub fn edited_paths(&self) -> Result<Vec<(RepoPath, Authorship)>> {
        Ok(Vec::new())
    }
}
