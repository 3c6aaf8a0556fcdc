//! The files and directories that a lease covers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::path::{RepoPath, fold};

/// A file, or with a trailing `/` a directory, from the repository root.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Scope {
    text: String,
    folded: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScopeError {
    #[error("scope `{0}` is absolute; give a path inside the repository")]
    Absolute(String),
    #[error("scope `{0}` leaves the repository or holds `..`")]
    Escapes(String),
    #[error("scope `{0}` holds one of `*?[]!`; name a file, or a directory above it")]
    Wildcard(String),
    #[error("scope `{0}` is the whole repository; name the files or directories to change")]
    Root(String),
    #[error("scope `{0}` names a path that starts or ends with white space; name a directory above it")]
    Spaced(String),
}

impl Scope {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The scope's own text as a path, for matching against patterns.
    pub fn as_path(&self) -> RepoPath {
        RepoPath::new(self.text.as_str())
    }

    pub fn covers(&self, path: &RepoPath) -> bool {
        covers_folded(&self.folded, path.folded())
    }

    /// Whether it covers every path that `other` does.
    pub fn includes(&self, other: &Self) -> bool {
        covers_folded(&self.folded, &other.folded)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        overlap_folded(&self.folded, &other.folded)
    }

    /// The scope in the form that is compared: with letter case and Unicode composition folded away.
    pub fn folded(&self) -> &str {
        &self.folded
    }

    /// Whether the two name the same file or directory, whatever their letter case.
    pub fn is_same_place(&self, other: &Self) -> bool {
        self.folded.trim_end_matches('/') == other.folded.trim_end_matches('/')
    }

    /// The narrowest scope that covers `path`. That is the path itself or, if it is not a valid scope (such as
    /// `app/[id]/a.ts`), the nearest directory above it that is.
    pub fn covering(path: &RepoPath) -> Option<Self> {
        let text = String::from_utf8_lossy(path.as_bytes());
        let directories = text.rmatch_indices('/').map(|(slash, _)| &text[..=slash]);
        std::iter::once(&*text)
            .chain(directories)
            .filter_map(|candidate| candidate.parse::<Self>().ok())
            .find(|scope| scope.covers(path))
    }

    /// The directory that this scope is or lies in; `None` for a file at the root.
    pub fn directory(&self) -> Option<Self> {
        self.text[..=self.text.rfind('/')?].parse().ok()
    }
}

/// [`Scope::covers`] for text that is folded already.
pub fn covers_folded(scope: &str, path: &str) -> bool {
    match scope.strip_suffix('/') {
        // `lib/` also covers `lib`, because Git lists a submodule as one entry without the slash.
        Some(name) => path == name || path.starts_with(scope),
        None => path == scope,
    }
}

/// [`Scope::overlaps`] for text that is folded already.
pub fn overlap_folded(this: &str, that: &str) -> bool {
    covers_folded(this, that) || covers_folded(that, this)
}

impl FromStr for Scope {
    type Err = ScopeError;

    fn from_str(given: &str) -> Result<Self, ScopeError> {
        let slashed = trim(given).replace('\\', "/");
        let parts: Vec<_> = crate::path::segments(&slashed).collect();
        let mut text = parts.join("/");
        let error = if slashed.starts_with('/')
            || matches!(text.as_bytes(), [drive, b':', ..] if drive.is_ascii_alphabetic())
        {
            ScopeError::Absolute
        } else if parts.contains(&"..") {
            ScopeError::Escapes
        } else if text.contains(['*', '?', '[', ']', '!']) {
            ScopeError::Wildcard
        } else if text.is_empty() {
            ScopeError::Root
        } else {
            if slashed.ends_with('/') {
                text.push('/');
            }
            // `./ a` has become ` a`, which would be trimmed to another scope when it is read back. Reject it.
            if trim(&text) == text {
                return Ok(Self { folded: fold(&text), text });
            }
            ScopeError::Spaced
        };
        Err(error(given.to_owned()))
    }
}

/// Trims as JavaScript does, so that a contract has the digest that the Node implementation gives it.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| (c.is_whitespace() && c != '\u{85}') || c == '\u{feff}')
}

impl TryFrom<String> for Scope {
    type Error = ScopeError;

    fn try_from(text: String) -> Result<Self, ScopeError> {
        text.parse()
    }
}

impl From<Scope> for String {
    fn from(scope: Scope) -> Self {
        scope.text
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub fn any_overlap(these: &[Scope], those: &[Scope]) -> bool {
    these.iter().any(|this| those.iter().any(|that| this.overlaps(that)))
}

/// The digest of the sorted, lowercased scopes.
pub fn digest(scopes: &[Scope]) -> String {
    let mut lowered: Vec<_> = scopes.iter().map(|scope| scope.text.to_lowercase()).collect();
    lowered.sort_by(|a, b| saf_canon::compare_utf16(a, b));
    crate::document::digest_of_strings(&lowered.into())
}

/// The scopes for a message, cut short when they are many.
pub fn list(scopes: &[Scope]) -> String {
    const MAX_SHOWN: usize = 5;
    let shown = scopes.iter().take(MAX_SHOWN).map(Scope::as_str).collect::<Vec<_>>().join(", ");
    match scopes.len() {
        0 => "no path".to_owned(),
        1..=MAX_SHOWN => shown,
        count => format!("{shown} and {} more", count - MAX_SHOWN),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(text: &str) -> Scope {
        text.parse().unwrap()
    }

    #[test]
    fn coverage_respects_parts_but_not_case_or_composition() {
        for (text, path, covered) in [
            ("src/", "src/a.rs", true),
            ("src/", "src2/a.rs", false),
            ("src", "src/a.rs", false),
            ("SRC/Orders/", "src/orders/a.rs", true),
            ("caf\u{e9}/", "CAFE\u{301}/menu", true),
            ("cafe/", "cafe\u{301}/menu", false),
            ("ΟΔΟΣ/", "οδος/a", true),
            ("vendor/lib/", "vendor/lib", true),
            ("a.md", "a.md.bak", false),
        ] {
            assert_eq!(scope(text).covers(&RepoPath::new(path)), covered, "{text} {path}");
        }
    }

    #[test]
    fn overlap_runs_both_ways() {
        for (a, b, overlap) in
            [("src/", "SRC/a/", true), ("src/", "src/a.rs", true), ("src/", "src", true), ("src/", "src2/", false)]
        {
            assert_eq!(scope(a).overlaps(&scope(b)), overlap, "{a} {b}");
            assert_eq!(scope(b).overlaps(&scope(a)), overlap, "{b} {a}");
        }
    }

    #[test]
    fn a_normalized_scope_reads_back_as_itself() {
        for text in [" src\\ui\\ ", ".//a/./b/"] {
            assert_eq!(scope(scope(text).as_str()), scope(text));
        }
        assert_eq!(scope("\u{feff}a\u{85}").as_str(), "a\u{85}");
        for text in ["./C:x", "./ a", "a /.", &format!("{}a", "./ ".repeat(100_000))] {
            assert!(text.parse::<Scope>().is_err());
        }
    }

    #[test]
    fn a_path_that_is_no_valid_scope_gets_its_directory() {
        let covering = |path| Scope::covering(&RepoPath::new(path)).map(String::from);
        assert_eq!(covering("app/[id]/page.tsx").as_deref(), Some("app/"));
        assert_eq!(covering("docs/a\\b").as_deref(), Some("docs/"));
        assert_eq!(covering("hello!.txt"), None);
    }
}
