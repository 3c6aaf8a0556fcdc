//! Paths as Git stores them, and the one place where `.` and `..` are removed from a path's text.

use std::ffi::OsStr;
use std::fmt;

use bstr::{BStr, BString, ByteSlice};
use serde::{Serialize, Serializer};
use unicode_normalization::UnicodeNormalization;

use crate::quote;

/// A path from the repository root. It keeps Git's bytes, and also the folded form that patterns match against.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepoPath {
    bytes: BString,
    folded: String,
}

impl RepoPath {
    pub fn new(bytes: impl Into<BString>) -> Self {
        let bytes = bytes.into();
        Self { folded: fold(&bytes.to_str_lossy()), bytes }
    }

    pub fn as_bytes(&self) -> &BStr {
        self.bytes.as_bstr()
    }

    /// The path without letter case or Unicode composition.
    pub fn folded(&self) -> &str {
        &self.folded
    }
}

/// Text that is not UTF-8 is shown as Git quotes it.
impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bytes.to_str() {
            Ok(text) => f.write_str(text),
            Err(_) => f.write_str(&quote::git_path(&self.bytes)),
        }
    }
}

impl Serialize for RepoPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Removes the differences that some file systems do not see: letter case and composition.
pub(crate) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // Converting to uppercase and back unifies letters that have two lowercase forms, such as the Greek sigma.
    text.nfd().flat_map(char::to_lowercase).flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}

/// The parts of a path that a user wrote, with either kind of slash. Empty parts and `.` are left out.
pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."))
}

/// The parts of a path without `.` and `..`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Normalized<P> {
    pub parts: Vec<P>,
    /// Whether a `..` led above the start of the path. That `..` is dropped, as it is at the top of a file system.
    pub escapes: bool,
}

/// Applies each `..` to the text alone, so symlinks are not followed. `parts` come from [`segments`], or from
/// iterating over a relative `Path`.
pub fn normalize<P: AsRef<OsStr>>(parts: impl IntoIterator<Item = P>) -> Normalized<P> {
    let mut normalized = Normalized { parts: Vec::new(), escapes: false };
    for part in parts {
        if part.as_ref() == ".." {
            normalized.escapes |= normalized.parts.pop().is_none();
        } else if part.as_ref() != "." {
            normalized.parts.push(part);
        }
    }
    normalized
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn dots_are_removed_by_the_text_alone() {
        for (path, expected, escapes) in [
            ("a/b", "a/b", false),
            ("./a//b/.", "a/b", false),
            (r"a\b/../c", "a/c", false),
            ("a/..", "", false),
            ("a/.../..b", "a/.../..b", false),
            ("..", "", true),
            ("a/../../b", "b", true),
        ] {
            let normalized = normalize(segments(path));
            assert_eq!((normalized.parts.join("/").as_str(), normalized.escapes), (expected, escapes), "{path}");
        }
        assert_eq!(normalize(Path::new("./a/b/../c")).parts, ["a", "c"]);
    }
}
