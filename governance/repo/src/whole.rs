//! Tells the commits that have arrived from those that are still on their way.
//!
//! A small fetch writes its objects one by one, newest commit first. While it runs, and after it
//! has been killed, a tip is here without its tree or its parents.

use std::collections::HashSet;

use crate::{Id, Repo, Result};

impl Repo {
    /// Whether `id` is here with everything that it leads to.
    pub fn has_whole(&self, id: Id) -> Result<bool> {
        Ok(!self.whole([id])?.is_empty())
    }

    /// Those of `ids` that are here with everything that they lead to.
    pub fn whole(&self, ids: impl IntoIterator<Item = Id>) -> Result<HashSet<Id>> {
        let mut here = HashSet::from_iter(ids.into_iter().filter(|id| self.has_object(*id)));
        // A partial clone lacks objects by design, and keeps each fetch as one pack.
        if here.is_empty() || self.is_partial() {
            return Ok(here);
        }
        // Git moves a ref only when all has arrived, so the usual case starts no process.
        let tracked = HashSet::from_iter(self.refs("refs/remotes/")?.into_iter().map(|(_, tip)| tip));
        for broken in self.disconnected(&Vec::from_iter(here.difference(&tracked).copied()))? {
            here.remove(&broken);
        }
        Ok(here)
    }

    /// Git's own check after a fetch. It fails for all if one is broken, so a failure is halved.
    fn disconnected(&self, ids: &[Id]) -> Result<Vec<Id>> {
        let input = String::from_iter(ids.iter().map(|id| format!("{id}\n")));
        let check = self.git(["rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"]).input(input);
        if ids.is_empty() || check.output()?.code == Some(0) {
            return Ok(Vec::new());
        }
        match ids.split_at(ids.len() / 2) {
            ([], one) => Ok(one.to_vec()),
            (first, second) => Ok([self.disconnected(first)?, self.disconnected(second)?].concat()),
        }
    }
}
