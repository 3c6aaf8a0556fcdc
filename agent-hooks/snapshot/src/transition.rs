//! One path's change from one state to another. A path is only written if it still holds what the change expects, so
//! that nobody else's edit is lost.

use std::cmp::Reverse;
use std::io;

use saf_engine::CommandResult;
use saf_rules::code::Code;

use crate::blobs::Blobs;
use crate::error::{io_error, refusal, rollback_conflict};
use crate::state::PathState;
use crate::tree::{Tree, split};

#[derive(Clone, Copy, Debug)]
pub struct Transition<'t> {
    pub path: &'t str,
    pub before: &'t PathState,
    pub after: &'t PathState,
}

impl<'t> Transition<'t> {
    /// Sorts changes into the order in which they are applied: new directories, writes, deletes of files, and deletes
    /// of directories, the deepest first. Within each of those, a lower `rank` goes first. A restore uses the reverse.
    pub fn order(self, rank: u8) -> impl Ord + use<'t> {
        let last = (3, 0, "", Reverse(self.path));
        let phase = match (self.before, self.after) {
            // Nothing in a directory can be written once it is read-only.
            (PathState::Directory { .. }, PathState::Directory { mode: Some(mode) }) if mode & 0o200 == 0 => {
                return last;
            }
            (_, PathState::Directory { .. }) => 0,
            (PathState::Directory { .. }, _) => return last,
            (_, PathState::Absent) => 2,
            _ => 1,
        };
        (phase, rank, self.path, Reverse(""))
    }

    /// Whether `found` is the new state, or what a killed restore has left of it: to replace a file by a directory or
    /// the reverse takes two steps, and a read-only directory is writable for a moment.
    pub fn can_restore_from(self, found: &PathState) -> bool {
        self.after.matches(found)
            || [self.before, self.after].into_iter().any(|state| made_writable(state).as_ref() == Some(found))
            || (*found == PathState::Absent && self.before.is_directory() != self.after.is_directory())
    }

    /// Changes the path back to `before`, if it is not that already.
    pub fn restore(self, tree: &Tree, blobs: &Blobs) -> CommandResult<()> {
        let Self { path, before, after } = self;
        let found = tree.observe(path)?;
        if before.matches(&found) {
            return Ok(());
        }
        let removes_directory = found.is_directory() && after.is_directory() && !before.is_directory();
        if removes_directory && !tree.list(path)?.is_empty() {
            // Someone else has put a file into the new directory. It can stay, unless a file must take its place.
            let why = "a directory with other files is in its place; move that away, or keep it";
            return if *before == PathState::Absent { Ok(()) } else { Err(refusal(Code::RollbackConflict, path, why)) };
        }
        if !self.can_restore_from(&found) {
            return Err(rollback_conflict(path).into());
        }
        if found == PathState::Absent {
            tree.make_parents(path)?;
        }
        let is_restored = swap(tree, blobs, path, &found, before)?;
        if is_restored { Ok(()) } else { Err(rollback_conflict(path).into()) }
    }

    /// Writes `after` again, if the path holds `before`. Any other content is left alone.
    pub fn redo(self, tree: &Tree, blobs: &Blobs) -> CommandResult<()> {
        swap(tree, blobs, self.path, self.before, self.after).map(drop)
    }
}

/// Like [`Tree::swap`], in a read-only directory too.
fn swap(tree: &Tree, blobs: &Blobs, path: &str, expected: &PathState, target: &PathState) -> CommandResult<bool> {
    let content = blobs.content(target).map_err(io_error(path))?;
    let parent = split(path).0;
    let above = if parent.is_empty() { PathState::Absent } else { tree.observe(parent)? };
    let Some(writable) = made_writable(&above) else { return tree.swap(path, expected, target, content) };
    // Only its owner may do that. Anyone else may be able to write in it as it is.
    let is_opened = tree.swap(parent, &above, &writable, io::empty()).unwrap_or(false);
    let swapped = tree.swap(path, expected, target, content);
    if is_opened {
        tree.swap(parent, &writable, &above, io::empty())?;
    }
    swapped
}

/// `None` unless `state` is a read-only directory.
fn made_writable(state: &PathState) -> Option<PathState> {
    match *state {
        PathState::Directory { mode: Some(mode) } if mode & 0o200 == 0 => {
            Some(PathState::Directory { mode: Some(mode | 0o200) })
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_is_there_and_writable_while_its_paths_change() {
        let [writable, read_only] = [0o755, 0o555].map(|mode| PathState::Directory { mode: Some(mode) });
        let (absent, link) = (PathState::Absent, PathState::Link { target: "a".to_owned() });
        let changes = [
            ("new", &absent, &writable),
            ("new/deep", &absent, &writable),
            ("opened", &read_only, &writable),
            ("closed/link", &absent, &link),
            ("gone/deep/link", &link, &absent),
            ("gone/deep", &writable, &absent),
            ("gone", &writable, &link),
            ("closed", &writable, &read_only),
        ];
        assert!(changes.map(|(path, before, after)| Transition { path, before, after }.order(0)).is_sorted());
    }
}
