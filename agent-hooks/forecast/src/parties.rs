//! Which lines of work have themselves changed a path, in work that has not landed.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Instant;

use saf_engine::Result;
use saf_engine::landed::edits;
use saf_repo::{Commit, Id};
use saf_rules::change::Change;
use saf_rules::path::RepoPath;

use crate::lines::{Line, Lines};
use crate::versions::{Version, Versions};
use crate::work::authorship;

pub struct Party<'a> {
    pub line: &'a Line,
    pub version: Version,
}

/// The parties for one path, as the worktree `me` sees them.
pub struct Parties<'a> {
    pub found: Vec<Party<'a>>,
    /// Whether there was time to look at every line of work.
    pub is_complete: bool,
}

impl<'a> Parties<'a> {
    /// A line that cannot be read is left out.
    pub fn find(lines: &'a Lines, me: &Line, versions: &Versions, deadline: Option<Instant>) -> Self {
        let (mut found, mut is_complete) = (Vec::new(), lines.is_complete);
        for line in lines.all.iter().filter(|line| !std::ptr::eq(*line, me)) {
            match &line.worktree {
                Some(worktree) if worktree.is_temporary() => continue,
                Some(_) => {}
                None if !versions.may_be_committed_in(line) => continue,
                None if deadline.is_some_and(|deadline| Instant::now() > deadline) => {
                    is_complete = false;
                    break;
                }
                None => {}
            }
            let Ok(version) = versions.of(line) else { continue };
            if is_unlanded(lines, line, &version) && !is_pushed_worktree(lines, line) {
                found.push(Party { line, version });
            }
        }
        drop_copies(lines, &mut found);
        found.retain(|it| it.version.uncommitted.is_some() || goes_beyond(lines, it.line, me, &versions.path));

        // With no remote, the worktree that has the protected branch stands for it.
        let line = &lines.protected;
        if me.work.fork != line.tip && !found.iter().any(|party| party.line.key == line.key) {
            let version = versions.between(me.work.fork, line.tip).ok().filter(Version::has_committed_change);
            found.splice(..0, version.map(|version| Party { line, version }));
        }
        Self { found, is_complete }
    }
}

pub fn is_unlanded(lines: &Lines, line: &Line, version: &Version) -> bool {
    let has_landed = || lines.landed.has(line.work.fork, line.tip, &version.committed).unwrap_or(false);
    version.uncommitted.is_some() || (version.has_committed_change() && !has_landed())
}

/// Whether `line` is a remote's branch that has nothing but what a worktree of this clone has pushed.
fn is_pushed_worktree(lines: &Lines, line: &Line) -> bool {
    let mut worktrees = lines.all.iter().take_while(|it| it.worktree.is_some());
    line.worktree.is_none()
        && worktrees.any(|worktree| {
            let is_its_own = worktree.branch == line.branch
                || (worktree.work.origin() == line.work.origin() && has_made(lines, worktree, line.tip));
            is_its_own && (worktree.tip == line.tip || has_all(lines, worktree, line).unwrap_or(false))
        })
}

fn has_all(lines: &Lines, worktree: &Line, pushed: &Line) -> Result<bool> {
    let find = || Ok(commits_beyond(lines, pushed, worktree)?.is_empty());
    lines.memo.get_or_find(("has all", worktree.tip, &worktree.key, pushed.tip, &pushed.name), find)
}

/// Whether `commit` was made on the branch of the worktree `line`.
fn has_made(lines: &Lines, line: &Line, commit: Id) -> bool {
    line.local_ref().is_some_and(|branch| {
        let find = || lines.repo.refs().committed_on(branch).map(|made| made.contains(&commit));
        lines.memo.get_or_find(("made", branch, commit), find).unwrap_or(false)
    })
}

/// Of branches that are built on one another and have the same change, the one that made it stays.
fn drop_copies(lines: &Lines, parties: &mut Vec<Party>) {
    let mut groups = HashMap::<_, Vec<&Line>>::new();
    for party in parties.iter().filter(|party| party.version.has_committed_change()) {
        groups.entry((party.line.work.origin(), party.version.committed.new.clone())).or_default().push(party.line);
    }
    let mut copies = Vec::new();
    for mut group in groups.into_values().filter(|group| group.len() > 1) {
        // A worktree that has only just been started from a branch has the same tip.
        let is_pushed = |line: &Line| lines.all.iter().any(|it| it.worktree.is_none() && it.branch == line.branch);
        let is_maker = |line: &Line| line.worktree.is_some() && (has_made(lines, line, line.tip) || is_pushed(line));
        group.sort_by_cached_key(|line| (line.work.commits(), !is_maker(line), line.worktree.is_some()));
        copies.extend(group.into_iter().skip(1));
    }
    parties.retain(|it| it.version.uncommitted.is_some() || !copies.iter().any(|copy| std::ptr::eq(*copy, it.line)));
}

/// Whether `line` has changed `path` in a commit that `other` neither has nor had, in any form. So a branch that
/// another is built on counts only for what it has changed since.
pub fn goes_beyond(lines: &Lines, line: &Line, other: &Line, path: &RepoPath) -> bool {
    let is_related = line.work.is_related_to(&other.work)
        || other.follows(lines.repo, line)
        || other.rewritten(lines.repo).iter().any(|old| *old == line.tip || line.work.begins_with(*old));
    let find = || -> Result<bool> {
        let others = lines.repo.history().likely_new_commits(&[other.tip], &[other.work.fork])?;
        for commit in commits_beyond(lines, line, other)? {
            let Some(change) = change_by(lines, &commit, path)? else { continue };
            let is_copy = |copy: &Rc<Commit>| {
                let has_change =
                    || change_by(lines, copy, path).ok().flatten().is_some_and(|it| is_same(lines, &it, &change));
                // Two deletions are always the same, and may be halves of different renames.
                may_be_rewritten(lines, line, &commit, copy)
                    && has_change()
                    && (change.new.is_some() || added_by(lines, &commit) == added_by(lines, copy))
            };
            if !others.iter().any(is_copy) {
                return Ok(true);
            }
        }
        Ok(false)
    };
    let key = ("beyond", (line.tip, line.work.fork, &line.name), (other.tip, &other.key), path.as_bytes());
    !is_related || lines.memo.get_or_find(key, find).unwrap_or(true)
}

/// Whether `commit` of `line` and `other` may be versions of one commit. A script gives unrelated commits one author, date
/// and message, so there must be some sign of a rewrite too.
fn may_be_rewritten(lines: &Lines, line: &Line, commit: &Commit, other: &Commit) -> bool {
    authorship(commit) == authorship(other)
        && (commit.parents != other.parents
            || commit.commit_time != other.commit_time
            || line.rewritten(lines.repo).contains(&other.id))
}

fn added_by(lines: &Lines, commit: &Commit) -> Option<BTreeSet<RepoPath>> {
    let changes = lines.landed.changes_by(commit).ok()?;
    Some(changes.values().filter(|change| change.old.is_none()).map(|change| change.path.clone()).collect())
}

/// The unlanded commits of `line` that are in no version of `other`.
fn commits_beyond(lines: &Lines, line: &Line, other: &Line) -> Result<Vec<Rc<Commit>>> {
    let repo = lines.repo;
    // What a reset has taken off a branch may live on as other work, but not in that branch's own upstream.
    let mut known = match other.local_ref().filter(|_| other.follows(lines.repo, line)) {
        Some(branch) => repo.refs().reflog(branch)?,
        None => repo.objects().peel_all(other.rewritten(repo).iter().copied())?,
    };
    known.extend([other.tip, line.work.fork]);
    Ok(repo.history().likely_new_commits(&[line.tip], &known)?)
}

/// `None` if `commit` has the file of one of its parents.
fn change_by(lines: &Lines, commit: &Commit, path: &RepoPath) -> Result<Option<Change>> {
    let objects = lines.repo.objects();
    let (mut old, new) = (None, objects.entry_in(commit.id, path)?);
    for parent in commit.parents.iter().rev() {
        old = objects.entry_in(*parent, path)?;
        if old == new {
            return Ok(None);
        }
    }
    Ok(Some(Change { path: path.clone(), old, new }))
}

fn is_same(lines: &Lines, one: &Change, other: &Change) -> bool {
    let of = |change: &Change| edits(lines.repo, lines.memo, change.old.as_ref(), change.new.as_ref());
    let repeats = || of(one).zip(of(other)).is_some_and(|(one, other)| one.repeats(&other));
    one.new == other.new || (one.old != other.old && repeats())
}
