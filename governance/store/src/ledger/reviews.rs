//! The ledger's approvals, evidence and used idempotency keys. They are added, and never changed.

use saf_repo::parse_id;
use saf_rules::document::{self, Version1};
use saf_rules::review::{Approval, Manifest, Record};
use saf_rules::time::Timestamp;
use serde::{Deserialize, Serialize};

use super::Ledger;
use super::records::{Files, invalid};
use crate::Result;

const APPROVALS: &str = "approvals";
const EVIDENCE: &str = "evidence";
const OPERATIONS: &str = "operations";
const REVOKED: &str = ".revoked";

/// An approval as it is stored. Neither part has been checked.
pub struct SignedApproval {
    pub name: String,
    pub record: Vec<u8>,
    pub signature: Option<Vec<u8>>,
}

impl SignedApproval {
    /// Pairs each `NAME.json` of a directory with its `NAME.json.sig`.
    pub fn among(files: &Files) -> Vec<Self> {
        let records = files.iter().filter(|(name, _)| name.ends_with(".json"));
        Vec::from_iter(records.map(|(name, record)| Self {
            name: name.clone(),
            record: record.clone(),
            signature: files.get(&format!("{name}.sig")).cloned(),
        }))
    }
}

/// Who revoked an approval or used a key, and when.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mark {
    pub version: Version1,
    pub by: String,
    pub at: Timestamp,
}

impl Ledger<'_> {
    /// The approvals of one commit, or with `None` of all.
    pub fn approvals(&self, commit: Option<&str>) -> Result<Vec<SignedApproval>> {
        Ok(self.directories(APPROVALS, commit)?.iter().flat_map(SignedApproval::among).collect())
    }

    pub fn add_approval(&mut self, approval: &Approval, signature: &[u8]) -> Result<()> {
        let path = approval_path(approval, ".json");
        self.added.insert(format!("{path}.sig"), signature.to_vec());
        self.add(path, approval, &format!("APPROVE {}", approval.subject_sha))
    }

    pub fn revocation(&self, approval: &Approval) -> Result<Option<Mark>> {
        self.mark(&approval_path(approval, REVOKED))
    }

    pub fn revoke(&mut self, approval: &Approval, mark: &Mark) -> Result<()> {
        self.add(approval_path(approval, REVOKED), mark, &format!("REVOKE {}", approval.approval_id))
    }

    /// The manifests of one head, oldest first, or with `None` of all. They have not been checked.
    pub fn manifests(&self, head: Option<&str>) -> Result<Vec<Vec<u8>>> {
        Ok(self.directories(EVIDENCE, head)?.into_iter().flat_map(Files::into_values).collect())
    }

    pub fn add_manifest(&mut self, manifest: &Manifest) -> Result<()> {
        let head = manifest.head_sha.as_str();
        let path = format!("{}/{:06}.json", sharded(EVIDENCE, head), self.manifests(Some(head))?.len() + 1);
        self.add(path, manifest, &format!("SEAL {head}"))
    }

    pub fn use_of_key(&self, key: &str) -> Result<Option<Mark>> {
        self.mark(&key_path(key))
    }

    pub fn use_key(&mut self, key: &str, mark: &Mark) -> Result<()> {
        self.add(key_path(key), mark, "USE an idempotency key")
    }

    /// Takes in the valid files that only `other` has.
    pub(super) fn absorb_reviews(&mut self, other: &Self) -> Result<()> {
        for change in self.repo.diff_trees(self.tree()?, other.tree()?)?.iter().filter(|change| change.old.is_none()) {
            let path = change.path.to_string();
            if let Some(id) = change.new.as_ref().filter(|new| new.is_file()).and_then(|new| parse_id(&new.id))
                && other.check_review_file(&path)?.is_empty()
            {
                self.added.insert(path, self.repo.objects().blob(id)?);
            }
        }
        Ok(())
    }

    /// Everything that is wrong with the file at `path`, as one of these records.
    pub(super) fn check_review_file(&self, path: &str) -> Result<Vec<String>> {
        let file = |path: &str| self.repo.objects().file_at(self.tree()?, path).map_err(crate::Error::from);
        let content = file(path)?.unwrap_or_default();
        let require = |is_so: bool, fault: &str| Vec::from_iter((!is_so).then(|| fault.to_owned()));
        Ok(match (path.split('/').next(), path.strip_suffix(".sig")) {
            _ if is_mark(path) => Vec::from_iter(document::from_bytes::<Mark>(&content).err().map(|error| error.0)),
            (Some(APPROVALS), Some(record)) => {
                let is_signature = content.starts_with(b"-----BEGIN SSH SIGNATURE-----");
                require(is_signature && file(record)?.is_some(), "it is not the signature of a record")
            }
            (Some(APPROVALS), None) => match Approval::from_bytes(&content) {
                Ok(approval) if approval_path(&approval, ".json") != path => require(false, "it is out of place"),
                Ok(_) => require(file(&format!("{path}.sig"))?.is_some(), "it is not signed"),
                Err(violations) => saf_report::record_messages(&violations),
            },
            (Some(EVIDENCE), _) => match Manifest::from_bytes(&content) {
                Ok(manifest) => {
                    let directory = path.rsplit_once('/').unwrap_or_default().0;
                    require(directory == sharded(EVIDENCE, manifest.head_sha.as_str()), "it is out of place")
                }
                Err(violations) => saf_report::record_messages(&violations),
            },
            _ => require(false, "a ledger has no such file"),
        })
    }

    fn add(&mut self, path: String, record: &impl Serialize, summary: &str) -> Result<()> {
        let content = document::stored_form(record).map_err(|error| invalid(&path, error))?;
        self.added.insert(path, content.into_bytes());
        self.remark(summary);
        Ok(())
    }

    fn mark(&self, path: &str) -> Result<Option<Mark>> {
        let content = self.repo.objects().file_at(self.tree()?, path)?;
        content.map(|content| document::from_bytes(&content).map_err(|error| invalid(path, error))).transpose()
    }

    fn directories(&self, top: &str, commit: Option<&str>) -> Result<Vec<Files>> {
        let mut found = Vec::new();
        match commit {
            Some(commit) => found.extend(self.repo.objects().entry_at(self.tree()?, &sharded(top, commit))?),
            None => {
                for shard in self.entries(top)?.iter().filter(|shard| shard.is_tree()) {
                    found.extend(self.repo.objects().tree_entries(shard.id)?);
                }
            }
        }
        found.iter().map(|directory| self.files_in(directory)).collect()
    }
}

pub(super) fn is_review_file(path: &str) -> bool {
    path.split_once('/').is_some_and(|(top, _)| [APPROVALS, EVIDENCE, OPERATIONS].contains(&top))
}

/// Whether the file at `path` forbids something, so that losing it would grant that again.
pub(super) fn is_mark(path: &str) -> bool {
    let top = path.split('/').next();
    top == Some(OPERATIONS) || (top == Some(APPROVALS) && path.ends_with(REVOKED))
}

fn sharded(top: &str, hex: &str) -> String {
    format!("{top}/{hex:.2}/{hex}")
}

fn approval_path(approval: &Approval, suffix: &str) -> String {
    let name = approval.approval_id.as_str().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    format!("{}/{name}{suffix}", sharded(APPROVALS, approval.subject_sha.as_str()))
}

fn key_path(key: &str) -> String {
    sharded(OPERATIONS, &saf_canon::sha256_hex(key.as_bytes()))
}
