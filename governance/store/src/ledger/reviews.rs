//! The ledger's approvals, evidence and used idempotency keys. They are added, and never changed.

use saf_rules::document::{self, Version1};
use saf_rules::review::{Approval, Manifest, Record};
use saf_rules::time::Timestamp;
use saf_rules::violation::FileFault;
use serde::{Deserialize, Serialize};

use super::layout::{APPROVALS, EVIDENCE, approval_path, is_mark, sharded};
use super::tree::{Files, LedgerTree};
use crate::error::Result;

/// Stands for the signature of an approval that has none. Servers let in no approval without a signature file.
pub(super) const NO_SIGNATURE: &[u8] = b"-----BEGIN SSH SIGNATURE-----\n-----END SSH SIGNATURE-----\n";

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
            signature: files.get(&format!("{name}.sig")).filter(|signature| *signature != NO_SIGNATURE).cloned(),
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

/// Everything that is wrong with the file at `path`, as one of these records.
pub(super) fn check_review_file(tree: LedgerTree, path: &str) -> Result<Vec<FileFault>> {
    let content = tree.file(path)?.unwrap_or_default();
    let require = |holds: bool, fault| if holds { Vec::new() } else { vec![fault] };
    Ok(match (path.split('/').next(), path.strip_suffix(".sig")) {
        _ if is_mark(path) => match document::from_bytes::<Mark>(&content) {
            Ok(_) => Vec::new(),
            Err(error) => vec![FileFault::Unreadable(error.0)],
        },
        (Some(APPROVALS), Some(record)) => {
            let is_signature = content.starts_with(b"-----BEGIN SSH SIGNATURE-----");
            require(is_signature && tree.file(record)?.is_some(), FileFault::NotASignature)
        }
        (Some(APPROVALS), None) => match Approval::from_bytes(&content) {
            Ok(approval) if approval_path(&approval, ".json") != path => vec![FileFault::Misplaced],
            Ok(_) => require(tree.file(&format!("{path}.sig"))?.is_some(), FileFault::Unsigned),
            Err(faults) => faults.into_iter().map(FileFault::Invalid).collect(),
        },
        (Some(EVIDENCE), _) => match Manifest::from_bytes(&content) {
            Ok(manifest) => {
                let directory = path.rsplit_once('/').unwrap_or_default().0;
                require(directory == sharded(EVIDENCE, manifest.head_sha.as_str()), FileFault::Misplaced)
            }
            Err(faults) => faults.into_iter().map(FileFault::Invalid).collect(),
        },
        _ => vec![FileFault::Unknown],
    })
}

pub(super) fn is_valid_review_file(tree: LedgerTree, path: &str) -> Result<bool> {
    Ok(check_review_file(tree, path)?.is_empty())
}
