//! Whether work has reached the protected branch.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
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
        if changes.is_empty() {
            return Ok(fork == tip);
        }
        // A squash may have a file that a later commit has put back.
        let mut restored = BTreeSet::new();
        for commit in repo.history().likely_new_commits(&[tip], &[fork])?.iter().filter(|it| !it.is_merge()) {
            restored.extend(landed.changes_by(commit)?.keys().cloned());
        }
        for change in &changes {
            restored.remove(&change.path);
        }
        for path in restored {
            let entry = objects.entry_in(tip, &path)?;
            if !landed.has(fork, tip, &Change { path, old: entry.clone(), new: entry })? {
                return Ok(false);
            }
        }
        Ok(true)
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
    changes: RefCell<HashMap<Id, Rc<HashMap<RepoPath, Change>>>>,
}

impl<'a> Landed<'a> {
    pub fn on(repo: &'a Repo, memo: &'a Memo, onto: Id) -> Self {
        Self { repo, memo, onto, since: RefCell::default(), changes: RefCell::default() }
    }

    /// Whether the branch has had `change`, which leads from its own commit `fork` to `tip`, and has nothing that a
    /// commit on the way took back.
    pub fn has(&self, fork: Id, tip: Id, change: &Change) -> Result<bool> {
        let key = ("landed", fork, tip, change.path.as_bytes());
        let known = self.memo.get(key).and_then(|(searched, has): (String, bool)| Some((parse_id(searched)?, has)));
        // When the branch has only advanced, its new commits are all there is to search.
        let is_behind = |searched: Id| self.repo.history().is_ancestor(searched, self.onto).unwrap_or(false);
        let (searched, has) =
            known.filter(|(searched, _)| is_behind(*searched)).unwrap_or((fork, change.old == change.new));
        if searched == self.onto {
            return Ok(has);
        }
        let has = self.search((searched, has), (fork, tip), change)?;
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

    /// Goes on from the commit `searched`, at which the answer was `has`.
    fn search(&self, (searched, mut has): (Id, bool), (fork, tip): (Id, Id), change: &Change) -> Result<bool> {
        let (repo, commits) = (self.repo, self.commits_since(searched)?);
        let earliest = if commits.len() > MAX_SEARCHED { repo.objects().commit(tip)?.author_time } else { i64::MIN };
        let (mut was_removed, mut taken_back) = (false, None);
        for commit in commits.iter().filter(|commit| commit.commit_time >= earliest).take(MAX_SEARCHED) {
            let changes = self.changes_by(commit)?;
            let Some(step) = changes.get(&change.path) else { continue };
            was_removed = step.new.is_none();
            if has || self.brings(step, change) {
                let earlier = match &taken_back {
                    Some(known) => known,
                    None => &*taken_back.insert(self.taken_back(fork, tip, change)?),
                };
                has = step.new == change.new || !earlier.iter().any(|earlier| self.brings(step, earlier));
                if earlier.is_empty() {
                    break;
                }
            }
        }
        // It may have landed under another name, which only Git's merge follows. That fetches in a partial clone.
        let may_be_renamed = was_removed && change.old.is_some() && !repo.config().is_partial_clone();
        Ok(has || may_be_renamed && repo.history().has_changes_of(self.onto, tip)?)
    }

    /// The earlier forms of `change`, on the way from `fork` to `tip`, that had something which it lacks.
    fn taken_back(&self, fork: Id, tip: Id, change: &Change) -> Result<Vec<Change>> {
        let mut forms = Vec::new();
        for commit in self.repo.history().likely_new_commits(&[tip], &[fork])? {
            let new = self.changes_by(&commit)?.get(&change.path).map(|step| step.new.clone());
            forms.extend(new.map(|new| Change { new, ..change.clone() }));
        }
        forms.retain(|form| form.new != form.old && !self.brings(change, form));
        Ok(forms)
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
        let Some(all) = between(&change.old, &step.new) else { return false };
        // Next to another change it has other neighbours, and is found only as a step of its own.
        all.contains(&wanted)
            || all.reaches(&wanted) && between(&step.old, &step.new).is_some_and(|last| last.repeats(&wanted))
    }

    /// What `commit` changes against its first parent.
    pub fn changes_by(&self, commit: &Commit) -> Result<Rc<HashMap<RepoPath, Change>>> {
        if let Some(known) = self.changes.borrow().get(&commit.id) {
            return Ok(known.clone());
        }
        let changes = self.repo.diff_trees(self.repo.objects().tree_of(commit.first_parent())?, commit.tree)?;
        let changes = Rc::new(HashMap::from_iter(changes.into_iter().map(|change| (change.path.clone(), change))));
        self.changes.borrow_mut().insert(commit.id, changes.clone());
        Ok(changes)
    }
}
