//! Tells the project's history from unrelated ones: a library's that `git subtree` has merged in, `gh-pages`, or the
//! records that StGit and git-bug keep as commits.
//!
//! A merge base does not tell, since the protected branch contains a library's history once that is merged. But only
//! the project's own commits lead to the protected branch's root by first parents.

use std::collections::{HashMap, HashSet};

use saf_repo::{Commit, Id};

use crate::context::Context;
use crate::error::Result;

pub(super) struct Lineage {
    /// Whether each commit that has been looked at is the project's.
    is_related: HashMap<Id, bool>,
    /// The next commit to look at among the protected branch's first parents.
    mainline: Option<Id>,
    /// Whether those end at the boundary of a shallow clone, and not at the root.
    is_cut_short: bool,
}

impl Lineage {
    pub fn of(protected_tip: Id) -> Self {
        Self { is_related: HashMap::new(), mainline: Some(protected_tip), is_cut_short: false }
    }

    pub fn is_related(&mut self, cx: &Context, commit: Id) -> Result<bool> {
        if !self.is_related.contains_key(&commit) && !self.meets_mainline(cx, commit)? {
            self.classify_history(cx, commit)?;
        }
        Ok(self.is_related.get(&commit) == Some(&true))
    }

    /// Follows the first parents of `commit` and of the protected branch until they meet, or both end.
    fn meets_mainline(&mut self, cx: &Context, commit: Id) -> Result<bool> {
        let objects = cx.repo().objects();
        let (mut passed, mut next) = (HashSet::new(), Some(commit));
        loop {
            if next.is_some_and(|id| self.is_related.get(&id) == Some(&true)) {
                break;
            }
            let own = next.filter(|id| !self.is_related.contains_key(id)).map(|id| objects.commit(id)).transpose()?;
            let main = self.mainline.map(|id| objects.commit(id)).transpose()?;
            // The newer of the two goes on, so that they meet soon. Wrong dates only make it take longer.
            match (own, main) {
                (own, Some(main)) if own.as_ref().is_none_or(|own| own.commit_time <= main.commit_time) => {
                    self.is_related.insert(main.id, true);
                    self.is_cut_short = objects.shallow_boundary().contains(&main.id);
                    self.mainline =
                        if main.is_merge() { Some(projects_parent(cx, &main)?) } else { main.first_parent() };
                    if passed.contains(&main.id) {
                        break;
                    }
                }
                (Some(own), _) => {
                    passed.insert(own.id);
                    next = own.first_parent();
                }
                (None, _) => return Ok(false),
            }
        }
        self.is_related.extend(passed.into_iter().map(|id| (id, true)));
        Ok(true)
    }

    /// Classifies all the history of `tip`, whose first parents do not lead to the protected branch.
    fn classify_history(&mut self, cx: &Context, tip: Id) -> Result<()> {
        let boundary = cx.repo().objects().shallow_boundary();
        for commit in cx.repo().history().walk(&[tip], |commit| !self.is_related.contains_key(&commit.id))? {
            let is_related = |parent: &Id| self.is_related.get(parent) == Some(&true);
            // StGit's records have the project's commits as later parents, only to keep them. A real merge of the
            // project has its `.safrs/` too. Where the history is shallow, that is the only sign.
            let may_be_related =
                self.is_cut_short || boundary.contains(&commit.id) || commit.parents.iter().any(is_related);
            let found = commit.parents.first().is_some_and(is_related)
                || (may_be_related && cx.policies().exists_at(commit.id)?);
            self.is_related.insert(commit.id, found);
        }
        Ok(())
    }
}

/// The first of a merge's parents that has `.safrs/`, or else its first parent. A merge that was made on an unrelated
/// branch has the project as a later parent.
pub(super) fn projects_parent(cx: &Context, merge: &Commit) -> Result<Id> {
    for parent in &merge.parents {
        if cx.policies().exists_at(*parent)? {
            return Ok(*parent);
        }
    }
    Ok(merge.parents[0])
}
