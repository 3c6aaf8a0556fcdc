//! The untracked files that `verify` has left. They do not stop a land, and the next `verify` must not see them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use saf_engine::{Context, Error, Result};
use saf_repo::Id;

use super::locks::{Killed, modified};
use super::record::Record;
use super::uncommitted::Uncommitted;

/// Notes the untracked files: all, or those that a `killed` run has written.
pub fn note(cx: &Context, uncommitted: &Uncommitted, killed: Option<&Killed>) -> Result<()> {
    let with_time = |path| Some((ToString::to_string(path), modified(&cx.repo().work_tree_path(path))?));
    let untracked = uncommitted.untracked().filter_map(with_time);
    Record::update(cx, |record| match killed {
        Some(killed) => record.leftovers.extend(untracked.filter(|(_, time)| killed.ran_at(*time))),
        None => record.leftovers = untracked.collect(),
    })
}

/// Removes those at paths that `commit` has, unless someone has changed them since.
pub fn make_room(cx: &Context, uncommitted: &Uncommitted, commit: Id) -> Result<()> {
    let leftovers = Record::of(cx).leftovers;
    for path in uncommitted.untracked() {
        let file = cx.repo().work_tree_path(path);
        let is_as_left = leftovers.get(&path.to_string()).is_some_and(|time| modified(&file) == Some(*time));
        if is_as_left && cx.repo().objects().has_path(Some(commit), path)? {
            // If it stays, it is reported as being in the way.
            let _ = fs::remove_file(file);
        }
    }
    Ok(())
}

fn aside(cx: &Context) -> PathBuf {
    cx.local().own_directory().join("land-leftovers")
}

/// Moves them out of the work tree. They are not deleted, since a person may have made one while `verify` ran.
/// Returns false, with all in place, if one cannot be moved.
pub fn set_aside(cx: &Context) -> Result<bool> {
    if Record::of(cx).leftovers.is_empty() {
        return Ok(true);
    }
    let (top, uncommitted) = (cx.work_dir()?, Uncommitted::of(cx)?);
    let has_moved = uncommitted.untracked().map(|path| cx.repo().work_tree_path(path)).all(|file| {
        let Ok(to) = file.strip_prefix(top).map(|relative| aside(cx).join(relative)) else { return false };
        to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(&file, &to)).is_ok()
    });
    if !has_moved {
        put_back(cx)?;
    }
    Ok(has_moved)
}

/// Brings back those that have not been written anew.
pub fn put_back(cx: &Context) -> Result<()> {
    fn move_missing(from: &Path, to: &Path) -> io::Result<()> {
        if to.symlink_metadata().is_err() {
            fs::rename(from, to)?;
        } else if from.symlink_metadata()?.is_dir() && to.is_dir() {
            for entry in fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
                move_missing(&entry.path(), &to.join(entry.file_name()))?;
            }
        }
        Ok(())
    }
    let aside = aside(cx);
    if !aside.exists() {
        return Ok(());
    }
    move_missing(&aside, cx.work_dir()?)
        .and_then(|()| fs::remove_dir_all(&aside))
        .map_err(|error| Error::new(format!("cannot put back the files in `{}`: {error}", aside.display())))
}
