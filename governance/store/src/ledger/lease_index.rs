//! A cache with a line for each task that has not ended, so that a check parses only the tasks that concern it.
//!
//! Every commit reads it twice, so it is plain text that is searched in place:
//!
//! ```text
//! TASK-ID*TREE*EXPIRES*WORKTREE*SCOPE*SCOPE?TASK-ID*…?FOOTER
//! ```
//!
//! `*` and `?` separate, because no scope can hold them. The footer is the digest of the lines, which shows damage,
//! and the id of the `live` tree, which shows that the ledger has changed. Each line has the id of its task's tree, so
//! after a change only the tasks with a new tree are verified again.

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;
use saf_canon::sha256_hex;
use saf_repo::{Id, parse_id};
use saf_rules::ids::TaskId;
use saf_rules::path::RepoPath;
use saf_rules::scope::{Scope, covers_folded, overlap_folded};
use saf_rules::task::Task;

use super::layout::LIVE;
use super::tree::{LedgerTree, invalid, parse_task};
use crate::directories::Directories;
use crate::error::Result;
use crate::files;

const FILE: &str = "roster.v1";
const FIELD: char = '*';
const END: char = '?';

/// Enough of a lease to tell whether its task must be read.
#[derive(Clone, Copy)]
pub struct IndexEntry<'a>(&'a str);

impl<'a> IndexEntry<'a> {
    /// Whether `wanted` picks a task that is not in the index yet.
    pub(super) fn matches(task: &Task, wanted: impl Fn(IndexEntry) -> bool) -> bool {
        wanted(IndexEntry(&Self::line(task, "")))
    }

    /// The line for a task whose tree has the id `tree`.
    fn line(task: &Task, tree: &str) -> String {
        let lease = task.lease();
        let (expires, worktree) = (lease.expires_at.unix(), lease.worktree_id.as_str().replace([FIELD, END], "!"));
        let scopes = String::from_iter(lease.scope_prefixes.iter().map(|scope| format!("{FIELD}{}", scope.folded())));
        format!("{}{FIELD}{tree}{FIELD}{expires}{FIELD}{worktree}{scopes}", task.id())
    }

    /// It uses `memchr`, because `str::split` is measurably slower in a hook that searches every line.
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

    fn id(self) -> &'a str {
        self.field(0)
    }

    fn tree(self) -> &'a str {
        self.field(1)
    }

    pub(super) fn task_id(self) -> Result<TaskId> {
        self.id().parse().map_err(|error| invalid(self.id(), error))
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
    /// The index of the ledger whose `live` directory has the tree `live`. It verifies what the cache does not have.
    pub fn read(ledger: LedgerTree, live: Id) -> Result<Self> {
        let (path, live_id) = (Directories::of(ledger.repo()).shared().join(FILE), live.to_string());
        let mut text = std::fs::read_to_string(&path).unwrap_or_default();
        let footer = text.split_off(text.rfind(END).map_or(0, |end| end + 1));
        let cached = match footer.strip_prefix(&sha256_hex(text.as_bytes())) {
            Some(cached_for) if cached_for == live_id => return Ok(Self::of(text)),
            Some(_) => Self::of(text),
            None => Self::default(),
        };

        let by_tree = HashMap::<_, _>::from_iter(cached.entries().map(|entry| (entry.tree(), entry)));
        let mut directories = ledger.repo().objects().tree_entries(live)?;
        directories.sort_by(|a, b| a.name.cmp(&b.name));
        let mut text = String::new();
        for directory in &directories {
            let tree = directory.id.to_string();
            match by_tree.get(tree.as_str()).filter(|entry| directory.name == entry.id()) {
                Some(entry) => text.push_str(entry.0),
                None => {
                    let task = parse_task(&format!("{LIVE}/{}", directory.name), &ledger.files_in(directory)?)?;
                    text.push_str(&IndexEntry::line(&task, &tree));
                }
            }
            text.push(END);
        }
        // In a read-only repository this fails, and the next check only takes longer.
        let _ = files::replace_cache(&path, format!("{text}{}{live_id}", sha256_hex(text.as_bytes())).as_bytes());
        Ok(Self::of(text))
    }

    fn of(text: String) -> Self {
        let mut start = 0;
        let lines =
            text.as_bytes().find_iter(&[END as u8]).map(|end| std::mem::replace(&mut start, end + 1)..end).collect();
        Self { text, lines }
    }

    pub fn entries(&self) -> impl Iterator<Item = IndexEntry<'_>> {
        self.lines.iter().map(|line| IndexEntry(&self.text[line.clone()]))
    }

    pub fn tree_of(&self, id: &TaskId) -> Option<Id> {
        let at = |line: &Range<usize>| IndexEntry(&self.text[line.clone()]);
        let position = self.lines.binary_search_by(|line| at(line).id().cmp(id.as_str())).ok()?;
        parse_id(at(&self.lines[position]).tree())
    }
}
