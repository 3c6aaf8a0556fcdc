//! What the commits of a line of work add to the protected branch.

use saf_engine::Result;
use saf_engine::landed::Landed;
use saf_repo::{Commit, Id, Repo, parse_id};
use saf_rules::hash::quick_hash;
use saf_store::Memo;
use serde::{Deserialize, Serialize};

const MAX_PATHS: usize = 256;
const MAX_AUTHORSHIPS: usize = 32;

pub struct Work {
    /// Its merge base with the protected branch.
    pub fork: Id,
    summary: Summary,
}

/// The numbers are hashes, and the field names a stored format.
#[derive(Default, Serialize, Deserialize)]
struct Summary {
    /// The tip of the protected branch that it was last found to hold for.
    onto: String,
    /// Empty if the histories are unrelated.
    fork: String,
    commits: usize,
    /// The commits whose parents have all landed. Whoever has any of the commits has one of these.
    roots: Vec<u64>,
    /// The [`authorship`] of the first commits.
    authorships: Vec<u32>,
    /// The changed files, and with a `/` the directories of added and deleted ones. Sorted, or `None` if too many.
    paths: Option<Vec<u32>>,
    deletes: bool,
}

impl Work {
    /// `None` if `tip` has no history in common with `onto`, the tip that `landed` searches.
    pub fn of(repo: &Repo, memo: &Memo, (onto, landed): (Id, &Landed), tip: Id) -> Result<Option<Self>> {
        if tip == onto {
            return Ok(Some(Self::none(onto)));
        }
        let (key, now) = (("work", tip, repo.objects().shallow_boundary().len()), onto.to_string());
        let summary = match memo.get::<Summary>(key) {
            Some(known) if known.onto == now => known,
            known => {
                let kept = known.filter(|known| known.holds_for(repo, onto, landed).unwrap_or(false));
                let summary = Summary { onto: now, ..kept.map_or_else(|| Summary::find(repo, onto, tip), Ok)? };
                memo.set(key, &summary);
                summary
            }
        };
        Ok(parse_id(&summary.fork).map(|fork| Self { fork, summary }))
    }

    /// That of a commit of the protected branch.
    pub fn none(commit: Id) -> Self {
        Self { fork: commit, summary: Summary { paths: Some(Vec::new()), ..Summary::default() } }
    }

    pub fn commits(&self) -> usize {
        self.summary.commits
    }

    pub fn deletes_a_file(&self) -> bool {
        self.summary.deletes
    }

    /// With `false`, the commits leave the file as it is at the fork. A `path` with a last `/` asks for new or lost files.
    pub fn may_change(&self, path: &[u8]) -> bool {
        self.summary.paths.as_ref().is_none_or(|paths| paths.binary_search(&path_hash(path)).is_ok())
    }

    /// It is the same for lines of work that begin with the same commit.
    pub fn origin(&self) -> Option<u64> {
        self.summary.roots.first().copied()
    }

    pub fn begins_with(&self, commit: Id) -> bool {
        self.summary.roots.contains(&quick_hash(commit))
    }

    pub fn shares_a_commit_with(&self, other: &Self) -> bool {
        self.summary.roots.iter().any(|root| other.summary.roots.contains(root))
    }

    /// Whether the two may have a commit in common, perhaps rebased.
    pub fn is_related_to(&self, other: &Self) -> bool {
        self.shares_a_commit_with(other)
            || self.summary.authorships.iter().any(|authorship| other.summary.authorships.contains(authorship))
    }
}

impl Summary {
    fn find(repo: &Repo, onto: Id, tip: Id) -> Result<Self> {
        let (objects, history) = (repo.objects(), repo.history());
        let Some(fork) = history.merge_base(onto, tip)? else { return Ok(Self::default()) };
        let commits = history.likely_new_commits(&[tip], &[fork])?;
        let ids = std::collections::HashSet::<_>::from_iter(commits.iter().map(|commit| commit.id));
        let roots = commits.iter().filter(|commit| !commit.parents.iter().any(|parent| ids.contains(parent)));
        let changes = repo.diff_trees(objects.commit(fork)?.tree, objects.commit(tip)?.tree)?;
        let mut paths = Vec::new();
        for change in &changes {
            let path = change.path.as_bytes();
            let slashes =
                (0..path.len()).filter(|at| (change.old.is_none() || change.new.is_none()) && path[*at] == b'/');
            paths.extend(slashes.map(|at| &path[..=at]).chain([path]).map(|path| path_hash(path)));
        }
        paths.sort_unstable();
        paths.dedup();
        Ok(Self {
            onto: String::new(),
            fork: fork.to_string(),
            commits: commits.len(),
            roots: roots.map(|commit| quick_hash(commit.id)).collect(),
            authorships: commits.iter().take(MAX_AUTHORSHIPS).map(|commit| authorship(commit)).collect(),
            paths: (paths.len() <= MAX_PATHS).then_some(paths),
            deletes: changes.iter().any(|change| change.new.is_none()),
        })
    }

    /// Whether the protected branch has only advanced, and by none of these commits.
    fn holds_for(&self, repo: &Repo, onto: Id, landed: &Landed) -> Result<bool> {
        let Some(old) = parse_id(&self.onto) else { return Ok(false) };
        let is_own = |id: Id| self.roots.contains(&quick_hash(id));
        Ok(repo.history().is_ancestor(old, onto)? && !landed.commits_since(old)?.iter().any(|new| is_own(new.id)))
    }
}

/// A hash of what a rebase leaves of a commit.
pub fn authorship(commit: &Commit) -> u32 {
    quick_hash((&commit.author_email, commit.author_time, commit.message.split(|byte| *byte == b'\n').next())) as u32
}

fn path_hash(path: &[u8]) -> u32 {
    quick_hash(path) as u32
}
