//! A line for each task that has not ended, so that a check reads only those that concern it.
//!
//! It goes by the ids of the verified trees, so it is never stale, and a change verifies only what has changed.
//! Every commit reads it twice, so it is plain text that is searched in place:
//!
//! ```text
//! TASK-ID*TREE*EXPIRES*WORKTREE*SCOPE*SCOPE?TASK-ID*…?SEAL
//! ```
//!
//! No scope can hold either mark. The seal is the digest of the lines, and then the id of the `live` tree.

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;
use saf_canon::sha256_hex;
use saf_repo::{Id, TreeEntry, parse_id};
use saf_rules::ids::TaskId;
use saf_rules::path::RepoPath;
use saf_rules::scope::{Scope, covers_folded, overlap_folded};
use saf_rules::task::Task;

use super::Ledger;
use super::records::{LIVE, parse_task};
use crate::{Local, Result, files};

const FILE: &str = "roster.v1";
const FIELD: char = '*';
const END: char = '?';

/// Enough of a lease to tell whether its task must be read.
#[derive(Clone, Copy)]
pub struct IndexEntry<'a>(pub(super) &'a str);

impl<'a> IndexEntry<'a> {
    /// The line for a task whose tree has the id `tree`.
    pub(super) fn line(task: &Task, tree: &str) -> String {
        let lease = task.lease();
        let (expires, worktree) = (lease.expires_at.unix(), lease.worktree_id.as_str().replace([FIELD, END], "!"));
        let scopes = String::from_iter(lease.scope_prefixes.iter().map(|scope| format!("{FIELD}{}", scope.folded())));
        format!("{}{FIELD}{tree}{FIELD}{expires}{FIELD}{worktree}{scopes}", task.id())
    }

    /// Not `split`, which is slow for a hook that searches every line.
    fn fields(self) -> impl Iterator<Item = &'a str> {
        let ends = memchr::memchr_iter(FIELD as u8, self.0.as_bytes()).chain([self.0.len()]);
        ends.scan(0, move |start, end| Some(&self.0[std::mem::replace(start, end + 1)..end]))
    }

    fn field(self, index: usize) -> &'a str {
        self.fields().nth(index).unwrap_or_default()
    }

    fn scopes(self) -> impl Iterator<Item = &'a str> {
        self.fields().skip(4)
    }

    pub(super) fn id(self) -> &'a str {
        self.field(0)
    }

    pub fn is(self, id: &TaskId) -> bool {
        self.id() == id.as_str()
    }

    /// In whole seconds since the Unix epoch.
    pub fn expires(self) -> i64 {
        self.field(2).parse().unwrap_or_default()
    }

    pub fn is_held_in(self, worktree: &str) -> bool {
        self.field(3) == worktree
    }

    pub fn covers_any<'p>(self, paths: impl Iterator<Item = &'p RepoPath> + Clone) -> bool {
        self.scopes().any(|scope| paths.clone().any(|path| covers_folded(scope, path.folded())))
    }

    pub fn overlaps(self, scopes: &[Scope]) -> bool {
        self.scopes().any(|own| scopes.iter().any(|scope| overlap_folded(own, scope.folded())))
    }

    /// Whether it has a scope below `directory`, which is folded and ends in `/`.
    pub fn reaches_into(self, directory: &str) -> bool {
        self.scopes().any(|scope| scope.starts_with(directory))
    }
}

#[derive(Default)]
pub(super) struct LeaseIndex {
    text: String,
    /// In the order of the tasks' ids.
    lines: Vec<Range<usize>>,
}

impl LeaseIndex {
    pub fn read(ledger: &Ledger, live: Id) -> Result<Self> {
        let (path, live_id) = (Local::of(ledger.repo).shared.join(FILE), live.to_string());
        let mut text = std::fs::read_to_string(&path).unwrap_or_default();
        let found = text.split_off(text.rfind(END).map_or(0, |end| end + 1));
        let digest = sha256_hex(text.as_bytes());
        let kept_for = found.strip_prefix(&digest);
        let kept = if kept_for.is_some() { Self::of(text) } else { Self::default() };
        if kept_for == Some(&live_id) {
            return Ok(kept);
        }
        let known = HashMap::<_, _>::from_iter(kept.holdings().map(|holding| (holding.field(1), holding)));
        let line = |entry: &TreeEntry| {
            let tree = entry.id.to_string();
            Ok(match known.get(tree.as_str()).filter(|holding| entry.name == holding.id()) {
                Some(holding) => format!("{}{END}", holding.0),
                None => {
                    let task = parse_task(&format!("{LIVE}/{}", entry.name), &ledger.files_in(entry)?)?;
                    format!("{}{END}", IndexEntry::line(&task, &tree))
                }
            })
        };
        let mut entries = ledger.repo.objects().tree_entries(live)?;
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        let text: String = entries.iter().map(line).collect::<Result<_>>()?;
        // A repository that may not be written is only slower.
        let _ = files::replace_cache(&path, format!("{text}{}{live_id}", sha256_hex(text.as_bytes())).as_bytes());
        Ok(Self::of(text))
    }

    fn of(text: String) -> Self {
        let mut start = 0;
        let lines =
            text.as_bytes().find_iter(&[END as u8]).map(|end| std::mem::replace(&mut start, end + 1)..end).collect();
        Self { text, lines }
    }

    pub fn holdings(&self) -> impl Iterator<Item = IndexEntry<'_>> {
        self.lines.iter().map(|line| IndexEntry(&self.text[line.clone()]))
    }

    pub fn tree_of(&self, id: &TaskId) -> Option<Id> {
        let at = |line: &Range<usize>| IndexEntry(&self.text[line.clone()]);
        let position = self.lines.binary_search_by(|line| at(line).id().cmp(id.as_str())).ok()?;
        parse_id(at(&self.lines[position]).field(1))
    }
}
