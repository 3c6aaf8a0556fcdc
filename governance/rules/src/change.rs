//! The changes between two trees, and their digest.

use serde_json::json;

use crate::path::RepoPath;
use crate::quote;

/// One side of a change: a file, a symlink or a submodule entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Entry {
    pub mode: u32,
    /// The object id in hex.
    pub id: String,
}

impl Entry {
    pub const SUBMODULE: u32 = 0o160_000;

    pub fn is_file(&self) -> bool {
        self.mode & 0o170_000 == 0o100_000
    }
}

/// One path that differs between two trees. A rename is a deletion and an addition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: RepoPath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Change {
    /// The old mode, new mode, old id, new id and path, spelled as `git diff-tree` prints them.
    fn diff_tree_fields(&self) -> [String; 5] {
        let id_length = self.old.iter().chain(&self.new).map(|entry| entry.id.len()).max().unwrap_or(0);
        let mode = |side: &Option<Entry>| format!("{:06o}", side.as_ref().map_or(0, |entry| entry.mode));
        let id = |side: &Option<Entry>| side.as_ref().map_or_else(|| "0".repeat(id_length), |entry| entry.id.clone());
        [mode(&self.old), mode(&self.new), id(&self.old), id(&self.new), quote::git_path(self.path.as_bytes())]
    }

    /// A short hash of the path with its new mode and content. A squash or a rebase leaves it the same, so it
    /// recognizes a change in a rewritten commit.
    pub fn outcome(&self) -> String {
        let [_, mode, _, id, path] = self.diff_tree_fields();
        saf_canon::sha256_hex(format!("{mode} {id} {path}").as_bytes()).chars().take(16).collect()
    }
}

/// The diff digest of `changes`, which must be in Git's order.
pub fn diff_digest(changes: &[Change]) -> String {
    let changes: Vec<_> = changes.iter().map(Change::diff_tree_fields).collect();
    crate::document::digest_of_strings(&json!({"version": 1, "changes": changes}))
}
