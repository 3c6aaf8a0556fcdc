//! Walks over commits. Grafts and replace refs play no part.

use std::collections::{BinaryHeap, HashMap, HashSet};
use std::rc::Rc;

use bstr::ByteSlice;

use crate::{Commit, Id, Repo, Result, parse_id};

/// How many more known commits are walked after the dates say to stop, since clocks can be wrong.
const SLACK: usize = 64;

impl Repo {
    /// The commits that `tips` reach and `known` do not, parents first.
    pub fn new_commits(&self, tips: &[Id], known: &[Id]) -> Result<Vec<Rc<Commit>>> {
        let is_known = self.sort_out(tips, known)?;
        self.walk(tips, |commit| is_known.get(&commit.id) == Some(&false) && !self.shallow.contains(&commit.id))
    }

    /// Whether `tip` has `commit`. Where the answer is no, this is quicker than `is_ancestor`.
    pub fn reaches(&self, tip: Id, commit: Id) -> Result<bool> {
        Ok(self.sort_out(&[commit], &[tip])?.get(&commit) == Some(&true))
    }

    /// Says of the commits behind `tips` whether `known` reach them, as far back as any do not.
    fn sort_out(&self, tips: &[Id], known: &[Id]) -> Result<HashMap<Id, bool>> {
        let mut is_known: HashMap<Id, bool> = known.iter().map(|id| (*id, true)).collect();
        if tips.iter().all(|tip| is_known.contains_key(tip)) {
            return Ok(is_known);
        }
        for tip in tips {
            is_known.entry(*tip).or_insert(false);
        }
        let mut queue = BinaryHeap::new();
        for (id, known) in &is_known {
            queue.push((self.commit(*id)?.commit_time, *known, *id));
        }
        let mut undecided = queue.iter().filter(|(_, known, _)| !known).count();
        let (mut oldest_new, mut slack) = (i64::MAX, SLACK);
        while let Some((time, was_known, id)) = queue.pop() {
            let known = is_known.get(&id) == Some(&true);
            undecided -= usize::from(!was_known);
            if !known {
                oldest_new = oldest_new.min(time);
            } else if undecided == 0 && time < oldest_new {
                if slack == 0 {
                    break;
                }
                slack -= 1;
            }
            for parent in &self.commit(id)?.parents {
                // A commit is queued again when it turns out to be known, to pass that on.
                if is_known.get(parent).is_none_or(|was| known && !was) {
                    is_known.insert(*parent, known);
                    undecided += usize::from(!known);
                    queue.push((self.commit(*parent)?.commit_time, known, *parent));
                }
            }
        }
        Ok(is_known)
    }

    /// The commits reached from `tips` through commits that `keep` accepts, parents first.
    pub fn walk(&self, tips: &[Id], mut keep: impl FnMut(&Commit) -> bool) -> Result<Vec<Rc<Commit>>> {
        let mut seen = HashSet::new();
        let mut ordered = Vec::new();
        let mut stack: Vec<_> = tips.iter().rev().map(|tip| (*tip, false)).collect();
        while let Some((id, parents_done)) = stack.pop() {
            let commit = self.commit(id)?;
            if parents_done {
                ordered.push(commit);
            } else if seen.insert(id) && keep(&commit) {
                stack.push((id, true));
                stack.extend(commit.parents.iter().rev().map(|parent| (*parent, false)));
            }
        }
        Ok(ordered)
    }

    /// Whether `ancestor` is `descendant` or lies in its history. Exact, whatever the dates say.
    pub fn is_ancestor(&self, ancestor: Id, descendant: Id) -> Result<bool> {
        let since = self.commit(ancestor)?.commit_time;
        // Nearly always the dates are right, and a short walk finds it.
        for floor in [since, i64::MIN] {
            let mut found = false;
            self.walk(&[descendant], |commit| {
                found |= commit.id == ancestor;
                !found && commit.commit_time >= floor
            })?;
            if found {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether part of the history of `tip` is missing because the clone is shallow.
    pub fn is_cut_short(&self, tip: Id) -> Result<bool> {
        Ok(!self.shallow.is_empty()
            && self.walk(&[tip], |_| true)?.iter().any(|commit| self.shallow.contains(&commit.id)))
    }

    /// The merge base that Git would pick; `None` for unrelated histories.
    pub fn merge_base(&self, a: Id, b: Id) -> Result<Option<Id>> {
        // The usual case needs no second walk by Git.
        if self.reaches(b, a)? {
            return Ok(Some(a));
        }
        Ok(parse_id(self.git(["merge-base", &a.to_string(), &b.to_string()]).look_up()?.trim()))
    }
}
