//! Which stashes a command would drop.

use saf_engine::Result;
use saf_repo::{Id, Repo};
use saf_rules::action::{Authorship, Loss, LossKind};

use super::repository::Repository;

enum Stash {
    /// With the position that it has now, before the command runs.
    Existing(usize, Id),
    /// One that the command makes of these changes.
    New(Vec<Loss>),
}

/// A clone's stashes, newest first, as the acts so far leave them.
pub struct StashModel {
    list: Vec<Stash>,
    /// How many acts have added or removed one.
    changes: usize,
    /// How many of those may not have happened, and so by how much a position may be off.
    doubted: usize,
    /// Those that a `pop` has removed, and that are still there if it failed.
    popped: Vec<Stash>,
    /// The position of the one that has surely been applied.
    applied: Option<usize>,
}

impl StashModel {
    pub fn read(git: &Repo) -> Result<Self> {
        let list = git.refs().stashes()?.into_iter().enumerate().map(|(at, id)| Stash::Existing(at, id)).collect();
        Ok(Self { list, changes: 0, doubted: 0, popped: Vec::new(), applied: None })
    }

    /// The acts so far may not have happened.
    pub fn doubt(&mut self) {
        (self.doubted, self.applied) = (self.changes, None);
    }

    /// Git makes no stash of nothing.
    pub fn push(&mut self, files: Vec<Loss>) {
        if !files.is_empty() {
            self.list.insert(0, Stash::New(files));
            self.changes += 1;
        }
        self.applied = None;
    }

    /// Returns whether the stash is surely one that this command made.
    pub fn apply(&mut self, position: usize, is_pop: bool) -> bool {
        let is_new = self.doubted == 0 && matches!(self.list.get(position), Some(Stash::New(_)));
        self.applied = (!is_pop && self.doubted == 0).then_some(position);
        if is_pop {
            let popped = self.take(position);
            self.popped.extend(popped);
        }
        is_new
    }

    fn take(&mut self, position: usize) -> Option<Stash> {
        self.changes += 1;
        (position < self.list.len()).then(|| self.list.remove(position))
    }

    pub fn drop(&mut self, repository: &Repository, position: usize) -> Result<Vec<Loss>> {
        let near = self.list.iter().enumerate().filter(|(at, _)| at.abs_diff(position) <= self.doubted);
        let popped = self.popped.iter().filter(|_| self.doubted > 0);
        let losses = match self.applied.take() == Some(position) {
            true => Vec::new(),
            false => losses_of(repository, near.map(|(_, stash)| stash).chain(popped))?,
        };
        self.take(position);
        Ok(losses)
    }

    pub fn clear(&mut self, repository: &Repository) -> Result<Vec<Loss>> {
        let popped = self.popped.iter().filter(|_| self.doubted > 0);
        losses_of(repository, std::mem::take(&mut self.list).iter().chain(popped))
    }
}

fn losses_of<'s>(repository: &Repository, stashes: impl Iterator<Item = &'s Stash>) -> Result<Vec<Loss>> {
    let mut losses = Vec::new();
    for stash in stashes {
        match *stash {
            Stash::New(ref files) => losses.extend(files.iter().cloned()),
            Stash::Existing(at, id) => {
                let authorship =
                    repository.with_authors(|authors| authors.of_stash(id))?.unwrap_or_else(Authorship::unknown);
                losses.push(repository.object_loss(format!("stash@{{{at}}}"), id, authorship, LossKind::Stash));
            }
        }
    }
    Ok(losses)
}
