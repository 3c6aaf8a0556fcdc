//! The records that a repository keeps as files in `.safrs/`.

use std::io::ErrorKind;
use std::path::Path;

use saf_rules::policy::DIRECTORY;
use saf_rules::review::Attestation;
use serde_json::Value;

use super::Review;
use crate::{Error, Result};

impl Review<'_> {
    /// The top of the work tree, if it has the head checked out. Its files are checked beside the head's.
    fn checkout(&self) -> Result<Option<&Path>> {
        let repo = self.gatherer.cx().repo();
        Ok(if repo.refs().head()? == Some(self.head) { repo.work_dir() } else { None })
    }

    /// The files in `.safrs/NAME/`, each with its path.
    pub(super) fn committed(&self, name: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let (repo, directory) = (self.gatherer.cx().repo(), format!("{DIRECTORY}/{name}"));
        let mut files = Vec::new();
        if let Some(tree) =
            repo.objects().entry_at(repo.objects().commit(self.head)?.tree, &directory)?.filter(|entry| entry.is_tree())
        {
            for entry in repo.objects().tree_entries(tree.id)?.iter().filter(|entry| entry.is_blob()) {
                files.push((format!("{directory}/{}", entry.name), repo.objects().blob(entry.id)?));
            }
        }
        let listed = self.checkout()?.and_then(|top| top.join(&directory).read_dir().ok());
        for entry in listed.into_iter().flatten().flatten() {
            let path = format!("{directory}/{}", entry.file_name().to_string_lossy());
            files.extend(read_file(&entry.path())?.map(|content| (path, content)));
        }
        files.sort();
        files.dedup_by(|a, b| a.0 == b.0 && a.1.trim_ascii() == b.1.trim_ascii());
        Ok(files)
    }

    /// The JSON records in `.safrs/NAME/`, each with its path.
    pub(super) fn records(&self, name: &str) -> Result<Vec<(String, std::result::Result<Value, String>)>> {
        let files = self.committed(name)?.into_iter().filter(|(path, _)| path.ends_with(".json"));
        Ok(files.map(|(path, content)| (path, saf_canon::parse(&content).map_err(|error| error.to_string()))).collect())
    }

    pub(super) fn attestation_of(&self, commit: Option<saf_repo::Id>) -> Result<Option<Vec<u8>>> {
        let repo = self.gatherer.cx().repo();
        Ok(repo.objects().file_at(repo.objects().tree_of(commit)?, Attestation::PATH)?)
    }

    /// The attestation that the base will have after the merge, and one that is not committed yet.
    pub(super) fn attestations(&self) -> Result<Vec<Vec<u8>>> {
        let own = self.attestation_of(Some(self.head))?;
        let here = self.checkout()?.map(|top| read_file(&top.join(Attestation::PATH))).transpose()?.flatten();
        let parsed = |content: &Vec<u8>| saf_canon::parse(content).ok();
        let here = here.filter(|here| Some(parsed(here)) != own.as_ref().map(parsed));
        let is_untouched = own == self.attestation_of(self.proposal.merge_base)?;
        let merged = if is_untouched { self.attestation_of(Some(self.base))? } else { own };
        Ok(merged.into_iter().chain(here).collect())
    }
}

/// The content of a plain file. A link could lead to anything on this machine.
fn read_file(path: &Path) -> Result<Option<Vec<u8>>> {
    match path.symlink_metadata().and_then(|found| found.is_file().then(|| std::fs::read(path)).transpose()) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        read => read.map_err(|error| Error::new(format!("cannot read `{}`: {error}", path.display()))),
    }
}
