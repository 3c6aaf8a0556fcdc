//! How a branch stands to the protected one.

use std::collections::HashSet;

use saf_engine::landed::has_landed_on;
use saf_engine::{Context, Result};
use saf_repo::Id;
use saf_rules::path::RepoPath;

#[derive(Default)]
pub struct Divergence {
    pub tip: Option<Id>,
    pub ahead: usize,
    pub behind: usize,
    /// What they change, from where they left the protected branch. Empty once they have landed.
    pub paths: Vec<RepoPath>,
    /// Whether there are or were any, and all have landed.
    pub have_landed: bool,
    /// When the newest of those that are ahead was made.
    pub last_made: Option<i64>,
}

impl Divergence {
    /// `landed` is a tip that is known to have landed.
    pub fn of(cx: &Context, tip: Option<Id>, protected: Option<Id>, landed: Option<Id>) -> Result<Self> {
        let (Some(tip), Some(protected)) = (tip, protected) else { return Ok(Self { tip, ..Self::default() }) };
        let history = cx.repo().history();
        let (own, behind) = (history.new_commits(tip, &[protected])?, history.new_commits(protected, &[tip])?.len());
        let (mut paths, mut have_landed) = (Vec::new(), landed == Some(tip));
        if !own.is_empty() && !have_landed {
            paths = changed_since(cx, protected, tip)?;
            have_landed = behind > 0 && has_landed_on(cx, protected, tip)?;
        }
        if have_landed {
            paths.clear();
        }
        let last_made = own.last().map(|commit| commit.commit_time);
        Ok(Self { tip: Some(tip), ahead: own.len(), behind, paths, have_landed, last_made })
    }
}

/// Whether the last commit that was made on the ref `name` has landed. A branch that has been merged looks like a new
/// one, and only its reflog tells them apart.
pub fn last_made_has_landed(cx: &Context, name: &str, protected: Id) -> Result<bool> {
    match cx.repo().refs().committed_on(name)?.pop() {
        Some(last) if cx.repo().objects().contains(last) => has_landed_on(cx, protected, last),
        _ => Ok(false),
    }
}

/// The paths that a merge under way takes from the protected branch.
pub fn incoming_paths(cx: &Context, protected: Id) -> Result<HashSet<RepoPath>> {
    match cx.repo().refs().pending_parents()?[..] {
        [head, other] if cx.repo().history().is_ancestor(other, protected)? => {
            Ok(changed_since(cx, head, other)?.into_iter().collect())
        }
        _ => Ok(HashSet::new()),
    }
}

/// What `tip` has changed since it left `other`.
fn changed_since(cx: &Context, other: Id, tip: Id) -> Result<Vec<RepoPath>> {
    let (repo, objects) = (cx.repo(), cx.repo().objects());
    let changes =
        repo.diff_trees(objects.tree_of(repo.history().merge_base(tip, other)?)?, objects.tree_of(Some(tip))?)?;
    Ok(changes.into_iter().map(|change| change.path).collect())
}
