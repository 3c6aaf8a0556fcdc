//! Whether work has reached the protected branch.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use saf_repo::{Commit, Id, Repo, edits_between, parse_id};
use saf_rules::change::{Change, Entry};
use saf_rules::forecast::Edits;
use saf_rules::path::RepoPath;
use saf_store::Memo;

use crate::{Context, Result};

/// Of more commits than this, only the first ones after the work was written are searched.
const MAX_SEARCHED: usize = 1000;

/// Whether `onto` has all that `tip` changes: as those commits, rebased or squashed. It uses no network.
pub fn has_landed_on(cx: &Context, onto: Id, tip: Id) -> Result<bool> {
    let (repo, memo) = (cx.repo(), Memo::of(cx.local()));
    let find = || {
        let Some(fork) = repo.history().merge_base(onto, tip)? else { return Ok(false) };
        let (objects, landed) = (repo.objects(), Landed::on(repo, &memo, onto));
        let changes = repo.diff_trees(objects.commit(fork)?.tree, objects.commit(tip)?.tree)?;
        for change in &changes {
            if !landed.has(fork, tip, change)? {
                return Ok(false);
            }
        }
        // Commits that add up to nothing would be found anywhere.
        Ok(fork == tip || !changes.is_empty())
    };
    let key = ("all landed", onto, tip, repo.objects().shallow_boundary().len());
    Ok(onto == tip || repo.objects().without_fetching(|| -> Result<bool> { memo.get_or_find(key, find) })?)
}

/// The hunks from one version of a file to another; `None` unless both are text that this clone has.
pub fn edits(repo: &Repo, memo: &Memo, old: Option<&Entry>, new: Option<&Entry>) -> Option<Edits> {
    let id = |entry: Option<&Entry>| parse_id(&entry.filter(|entry| entry.is_file())?.id);
    let (objects, old, new) = (repo.objects(), id(old)?, id(new)?);
    let find = || -> Result<_> {
        if objects.is_large_blob(old)? || objects.is_large_blob(new)? {
            return Ok(None);
        }
        Ok(edits_between(&objects.blob(old)?, &objects.blob(new)?))
    };
    memo.get_or_find(("edits", old, new), find).ok()?
}

/// Looks for changes to single files in the history of a branch. One is found even if its lines have changed since.
pub struct Landed<'a> {
    repo: &'a Repo,
    memo: &'a Memo,
    onto: Id,
    since: RefCell<HashMap<Id, Rc<[Rc<Commit>]>>>,
    changes: RefCell<HashMap<Id, HashMap<RepoPath, Change>>>,
}

impl<'a> Landed<'a> {
    pub fn on(repo: &'a Repo, memo: &'a Memo, onto: Id) -> Self {
        Self { repo, memo, onto, since: RefCell::default(), changes: RefCell::default() }
    }

    /// Whether the branch has had `change`, which leads from its own commit `fork` to `tip`.
    pub fn has(&self, fork: Id, tip: Id, change: &Change) -> Result<bool> {
        let key = ("landed", fork, tip, change.path.as_bytes());
        let known = self.memo.get(key).and_then(|(searched, has): (String, bool)| Some((parse_id(searched)?, has)));
        // When the branch has only advanced, its new commits are all there is to search.
        let is_behind = |searched: Id| self.repo.history().is_ancestor(searched, self.onto).unwrap_or(false);
        let (searched, has) = known.filter(|(searched, _)| is_behind(*searched)).unwrap_or((fork, false));
        if has || searched == self.onto {
            return Ok(has);
        }
        let has = self.search(searched, tip, change)?;
        self.memo.set(key, &(self.onto.to_string(), has));
        Ok(has)
    }

    /// The commits that the branch has and `commit` has not, parents first.
    pub fn commits_since(&self, commit: Id) -> Result<Rc<[Rc<Commit>]>> {
        if let Some(known) = self.since.borrow().get(&commit) {
            return Ok(known.clone());
        }
        let commits = Rc::<[_]>::from(self.repo.history().likely_new_commits(&[self.onto], &[commit])?);
        self.since.borrow_mut().insert(commit, commits.clone());
        Ok(commits)
    }

    fn search(&self, searched: Id, tip: Id, change: &Change) -> Result<bool> {
        let (repo, commits) = (self.repo, self.commits_since(searched)?);
        let earliest = if commits.len() > MAX_SEARCHED { repo.objects().commit(tip)?.author_time } else { i64::MIN };
        let mut was_removed = false;
        for commit in commits.iter().filter(|commit| commit.commit_time >= earliest).take(MAX_SEARCHED) {
            let Some(step) = self.change_by(commit, &change.path)? else { continue };
            if self.brings(&step, change) {
                return Ok(true);
            }
            was_removed = step.new.is_none();
        }
        // It may have landed under another name, which only Git's merge follows. That fetches in a partial clone.
        let may_be_renamed = was_removed && change.old.is_some() && !repo.config().is_partial_clone();
        Ok(may_be_renamed && repo.history().has_changes_of(self.onto, tip)?)
    }

    /// Whether the file has all of `change` after `step`.
    fn brings(&self, step: &Change, change: &Change) -> bool {
        if step.new == change.new {
            return true;
        }
        let mode = |entry: &Option<Entry>| entry.as_ref().map(|entry| entry.mode);
        let between =
            |old: &Option<Entry>, new: &Option<Entry>| edits(self.repo, self.memo, old.as_ref(), new.as_ref());
        let has_mode = mode(&change.old) == mode(&change.new) || mode(&step.new) == mode(&change.new);
        let Some(wanted) = between(&change.old, &change.new).filter(|_| has_mode) else { return false };
        between(&change.old, &step.new).is_some_and(|all| all.contains(&wanted))
            || between(&step.old, &step.new).is_some_and(|last| last.repeats(&wanted))
    }

    fn change_by(&self, commit: &Commit, path: &RepoPath) -> Result<Option<Change>> {
        let mut known = self.changes.borrow_mut();
        if let Some(changes) = known.get(&commit.id) {
            return Ok(changes.get(path).cloned());
        }
        let changes = self.repo.diff_trees(self.repo.objects().tree_of(commit.first_parent())?, commit.tree)?;
        let changes = HashMap::from_iter(changes.into_iter().map(|change| (change.path.clone(), change)));
        Ok(known.entry(commit.id).or_insert(changes).get(path).cloned())
    }
}
