//! Reads the records that a repository keeps as files in `.safrs/`.

use std::io::ErrorKind;
use std::path::Path;

use saf_repo::Id;
use saf_rules::policy::DIRECTORY;
use saf_rules::review::Attestation;

use super::range::Review;
use crate::{Error, Result};

/// The files in `.safrs/NAME/`, each with its path: the head's, and the work tree's if that has the head checked out.
pub(super) fn files_in(review: &Review, name: &str) -> Result<Vec<(String, Vec<u8>)>> {
    let (objects, directory) = (review.cx().repo().objects(), format!("{DIRECTORY}/{name}"));
    let mut files = Vec::new();
    if let Some(tree) =
        objects.entry_at(objects.commit(review.head())?.tree, &directory)?.filter(|entry| entry.is_tree())
    {
        for entry in objects.tree_entries(tree.id)?.iter().filter(|entry| entry.is_blob()) {
            files.push((format!("{directory}/{}", entry.name), objects.blob(entry.id)?));
        }
    }
    if let Some(entries) = checkout_of_head(review)?.and_then(|top| top.join(&directory).read_dir().ok()) {
        for entry in entries.flatten() {
            let path = format!("{directory}/{}", entry.file_name().to_string_lossy());
            files.extend(read_file(&entry.path())?.map(|content| (path, content)));
        }
    }
    files.sort();
    files.dedup_by(|a, b| a.0 == b.0 && a.1.trim_ascii() == b.1.trim_ascii());
    Ok(files)
}

pub(super) fn json_files_in(review: &Review, name: &str) -> Result<Vec<(String, Vec<u8>)>> {
    Ok(files_in(review, name)?.into_iter().filter(|(path, _)| path.ends_with(".json")).collect())
}

pub(super) fn attestation_at(review: &Review, commit: Option<Id>) -> Result<Option<Vec<u8>>> {
    let objects = review.cx().repo().objects();
    Ok(objects.file_at(objects.tree_of(commit)?, Attestation::PATH)?)
}

/// The attestation that the base will have after the merge, and the work tree's if that differs from the head's.
pub(super) fn attestations(review: &Review) -> Result<Vec<Vec<u8>>> {
    let of_head = attestation_at(review, Some(review.head()))?;
    let mut uncommitted = None;
    if let Some(top) = checkout_of_head(review)? {
        let parsed = |content: &Vec<u8>| saf_canon::parse(content).ok();
        uncommitted =
            read_file(&top.join(Attestation::PATH))?.filter(|file| Some(parsed(file)) != of_head.as_ref().map(parsed));
    }
    let is_unchanged = of_head == attestation_at(review, review.proposal().merge_base)?;
    let merged = if is_unchanged { attestation_at(review, Some(review.base()))? } else { of_head };
    Ok(merged.into_iter().chain(uncommitted).collect())
}

fn checkout_of_head<'a>(review: &'a Review) -> Result<Option<&'a Path>> {
    let repo = review.cx().repo();
    Ok(if repo.refs().head()? == Some(review.head()) { repo.work_dir() } else { None })
}

/// The content of a plain file. A link is not followed, since it could lead to any file on this machine.
fn read_file(path: &Path) -> Result<Option<Vec<u8>>> {
    match path.symlink_metadata().and_then(|found| found.is_file().then(|| std::fs::read(path)).transpose()) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        read => read.map_err(|error| Error::new(format!("cannot read `{}`: {error}", path.display()))),
    }
}
