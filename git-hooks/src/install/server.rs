//! `pre-receive`, in a bare repository.

use saf_repo::Repo;

use super::error::Result;
use super::layout::Layout;
use super::names::SERVER_HOOK;
use super::{binary, in_place};

/// Installs the hook, or mends it. Returns notes for the user.
pub fn install_server(repo: &Repo) -> Result<Vec<String>> {
    let layout = Layout::new(repo.common_dir());
    let _lock = layout.lock()?;
    let mut notes = Vec::new();
    binary::install(&layout, &mut notes)?;
    in_place::install(&layout, &[SERVER_HOOK], None, &mut notes)?;
    Ok(notes)
}
