//! Whether work has reached the protected branch.

use saf_repo::Id;

use crate::{Context, Result};

/// Whether `onto` has all that `tip` changes: as those commits, rebased or squashed.
pub fn has_landed_on(cx: &Context, onto: Id, tip: Id) -> Result<bool> {
    let history = cx.repo().history();
    Ok(history.is_ancestor(tip, onto)? || history.has_changes_of(onto, tip)?)
}
