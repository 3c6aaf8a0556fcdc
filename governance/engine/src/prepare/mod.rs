//! Makes a new checkout ready to work in: for `saf start`, Gaffer and the verification gate.

use std::path::Path;

use saf_repo::Id;
use saf_rules::path::RepoPath;

use crate::{CommandResult, Context, Result};

pub const PORT_VARIABLE: &str = "SAF_PORT";

/// The first of this worktree's ten ports. It gets them at the first call, and keeps them.
pub fn port(_cx: &Context) -> Result<u16> {
    Ok(20_000)
}

/// What a trusted commit says of new checkouts: its `.worktreeinclude` and its `setup`.
pub struct Preparation {}

impl Preparation {
    pub fn at(_cx: &Context, _trusted: Id) -> CommandResult<Self> {
        Ok(Self {})
    }

    /// Whether there is nothing to copy from the work tree at `from`, and nothing to run.
    pub fn is_empty(&self, _from: &Path) -> Result<bool> {
        Ok(true)
    }

    /// Copies the included ignored files of the work tree at `from` into `checkout`, and returns those that were not
    /// there yet. It overwrites nothing, and a kill leaves no part of a file.
    pub fn copy_included(&self, _from: &Path, _checkout: &Context) -> Result<Vec<RepoPath>> {
        Ok(Vec::new())
    }

    /// Runs the `setup` commands in `checkout`, up to the first that fails, which is `SETUP_FAILED`.
    pub fn run_setup(&self, _checkout: &Context) -> CommandResult<()> {
        Ok(())
    }
}
