//! Puts work on a tip that has moved: for `saf land` and Gaffer. It merges in memory, and moves no ref and no file.

mod target;

use std::collections::HashMap;
use std::rc::Rc;

use saf_repo::{Commit, Committer, Id, MergedTree};
use saf_rules::path::RepoPath;
use saf_rules::trailer::{Trailer, agent_line};
use saf_store::CommitOwner;

pub use self::target::Target;
use crate::landed::has_landed_on;
use crate::{Context, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Integrated {
    /// The new tip. It is the old one if that has all the work already.
    At(Id),
    Conflicts(Vec<RepoPath>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rebased {
    At(Id),
    /// There is a conflict, or a merge to flatten. `git rebase` must take the commits that `upstream` lacks.
    NeedsGit {
        upstream: Id,
    },
}

pub struct Integrator<'c> {
    cx: &'c Context,
    committer: Committer<'c>,
    ignores_directory_renames: bool,
}

impl<'c> Integrator<'c> {
    pub fn new(cx: &'c Context) -> Self {
        Self { cx, committer: cx.repo().committer(), ignores_directory_renames: false }
    }

    /// A replayed commit's new file stays where it is, though the tip has renamed its directory.
    #[must_use]
    pub fn ignoring_directory_renames(self) -> Self {
        Self { ignores_directory_renames: true, ..self }
    }

    /// Writes a new commit of the task `lease`, with its trailer and the acting agent's mark. `text` ends in no newline.
    pub fn commit(&self, tree: Id, parents: &[Id], text: &str, lease: Option<&Trailer>) -> Result<Id> {
        let mark = self.cx.agent().map(|agent| agent_line(agent.name()));
        let trailers = String::from_iter(mark.into_iter().chain(lease.map(Trailer::to_string)).map(|line| line + "\n"));
        let message = if trailers.is_empty() { format!("{text}\n") } else { format!("{text}\n\n{trailers}") };
        let id = self.committer.commit(tree, parents, &message)?;
        // No hook saw this commit being made. Without this record, they would treat its trailer as a copied one.
        let owner = CommitOwner::new(&*self.cx.repo().objects().commit(id)?, lease.cloned());
        self.cx.local().commit_notes().add_owners(&[owner])?;
        Ok(id)
    }

    /// Makes `commits` again on `onto`, less those whose changes it has. They are one line of history, parents first.
    pub fn replay(&self, onto: Id, commits: &[Rc<Commit>]) -> Result<Integrated> {
        let repo = self.cx.repo();
        let tree_of = |commit| repo.objects().tree_of(commit);
        let merger = repo.merger();
        let merger = if self.ignores_directory_renames { merger.ignoring_directory_renames() } else { merger };
        let (mut tip, mut copies) = (onto, Vec::new());
        for commit in commits {
            if commit.parents == [tip] {
                tip = commit.id;
                continue;
            }
            let tree = match merger.commits(commit.first_parent(), tip, commit.id)? {
                MergedTree::Clean(tree) => tree,
                MergedTree::Conflicts(paths) => return Ok(Integrated::Conflicts(paths)),
            };
            // Like Git, this keeps a commit that was empty from the start.
            if tree != tree_of(Some(tip))? || commit.tree == tree_of(commit.first_parent())? {
                tip = self.committer.commit_like(commit.id, tree, tip)?;
                copies.push((commit.id, tip));
            }
        }
        self.copy_notes(&copies)?;
        Ok(Integrated::At(tip))
    }

    /// Rebases what `head` adds to `onto`.
    pub fn rebase(&self, onto: Id, head: Id) -> Result<Rebased> {
        let objects = self.cx.repo().objects();
        let commits = self.cx.repo().history().new_commits(head, &[onto])?;
        if commits.iter().any(|commit| commit.parents.len() != 1) {
            let has_landed = has_landed_on(self.cx, onto, head)?;
            return Ok(if has_landed { Rebased::At(onto) } else { Rebased::NeedsGit { upstream: onto } });
        }
        if let Integrated::At(tip) = self.replay(onto, &commits)? {
            // Commits that take each other back are not found one by one in their squash.
            let adds_nothing = objects.commit(tip)?.tree == objects.commit(onto)?.tree;
            return Ok(Rebased::At(if adds_nothing && has_landed_on(self.cx, onto, head)? { onto } else { tip }));
        }
        // The first commits may have landed as one squash, with which each of them conflicts.
        for (position, commit) in commits.iter().enumerate().rev() {
            if has_landed_on(self.cx, onto, commit.id)? {
                return Ok(match self.replay(onto, &commits[position + 1..])? {
                    Integrated::At(tip) => Rebased::At(tip),
                    Integrated::Conflicts(_) => Rebased::NeedsGit { upstream: commit.id },
                });
            }
        }
        Ok(Rebased::NeedsGit { upstream: onto })
    }

    /// Merges `head` into `onto`, always by a merge commit. That has no change of its own, and so no task.
    pub fn merge(&self, onto: Id, head: Id, subject: &str) -> Result<Integrated> {
        if has_landed_on(self.cx, onto, head)? {
            return Ok(Integrated::At(onto));
        }
        Ok(match self.cx.repo().merger().commits(None, onto, head)? {
            MergedTree::Clean(tree) => Integrated::At(self.commit(tree, &[onto, head], subject, None)?),
            MergedTree::Conflicts(paths) => Integrated::Conflicts(paths),
        })
    }

    /// Gives each copy the task and the agent that this clone remembers for its original.
    fn copy_notes(&self, copies: &[(Id, Id)]) -> Result<()> {
        if copies.is_empty() {
            return Ok(());
        }
        let notes = self.cx.local().commit_notes();
        // The first note on a commit is the one that counts.
        let owners = HashMap::<_, _>::from_iter(notes.owners()?.into_iter().rev().map(|noted| (noted.id, noted)));
        let copied = |(original, id): &(Id, Id)| Some(CommitOwner { id: *id, ..owners.get(original)?.clone() });
        notes.add_owners(&Vec::from_iter(copies.iter().filter_map(copied)))?;
        let unmarked = notes.unmarked()?;
        for (copy, agent) in copies.iter().filter_map(|(original, copy)| Some((copy, unmarked.get(original)?))) {
            notes.add_unmarked(*copy, agent)?;
        }
        Ok(())
    }
}
