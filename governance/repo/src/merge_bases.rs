//! The best common ancestors of commits.

use std::cell::RefCell;
use std::collections::HashMap;

use gix::revision::plumbing::{Graph, merge_base};

use crate::error::{Context, Result};
use crate::id::Id;
use crate::objects::Objects;

/// The merge bases of pairs of commits. One check asks about the same pair in several ways.
#[derive(Default)]
pub(crate) struct MergeBaseCache(RefCell<HashMap<[Id; 2], Vec<Id>>>);

#[derive(Clone, Copy)]
pub(crate) struct MergeBases<'r> {
    gix: &'r gix::Repository,
    objects: &'r Objects,
    cache: &'r MergeBaseCache,
}

impl<'r> MergeBases<'r> {
    pub fn new(gix: &'r gix::Repository, objects: &'r Objects, cache: &'r MergeBaseCache) -> Self {
        Self { gix, objects, cache }
    }

    /// The best common ancestors of `commit` and any of `others`, which must not be empty.
    pub fn of(&self, commit: Id, others: &[Id]) -> Result<Vec<Id>> {
        let pair = if let [other] = *others { Some([commit.min(other), commit.max(other)]) } else { None };
        if let Some(known) = pair.and_then(|pair| self.cache.0.borrow().get(&pair).cloned()) {
            return Ok(known);
        }
        // Git's commit-graph file only makes it quicker, so a damaged one is done without.
        let commit_graph = self.gix.commit_graph_if_enabled().ok().flatten();
        let bases = merge_base(commit, others, &mut Graph::new(self.objects, commit_graph.as_ref()));
        let bases =
            Vec::from_iter(bases.with_context(|| format!("find a merge base of {commit}"))?.into_iter().flatten());
        self.cache.0.borrow_mut().extend(pair.map(|pair| (pair, bases.clone())));
        Ok(bases)
    }
}
