//! Patterns that protect what they match. One that matches too little turns a rule off without a
//! word, so each is read in every way that its author may have meant it.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use serde::{Deserialize, Deserializer};

use super::glob::{self, Mode, PATH_MODE, literals, outline};
use super::{Pattern, WRITE_SLASH, any_matches, braces, read_spelling};
use crate::path::{RepoPath, fold};

/// Matches what it would as a [`Pattern`] or as a line of `.gitignore`, with or without its braces expanded.
#[derive(Clone, Debug)]
pub struct ProtectivePattern {
    written: Pattern,
    /// Literal text that every match holds, folded. A hook meets few paths that have it.
    needle: String,
    globs_of: fn(&str) -> Vec<String>,
    readings: OnceLock<Readings>,
}

/// The other ways to read a pattern.
#[derive(Clone, Debug)]
struct Readings {
    /// What its braces give.
    expanded: Vec<Pattern>,
    globs: Vec<Glob>,
}

impl ProtectivePattern {
    /// A pattern of full ref names. Unlike a directory, a ref does not cover the names below it.
    pub fn of_refs(text: String) -> Self {
        Self::new(text, |spelling| vec![spelling.to_owned()])
    }

    pub fn of_paths(text: String) -> Self {
        Self::new(text, glob::of_gitignore_line)
    }

    fn new(text: String, globs_of: fn(&str) -> Vec<String>) -> Self {
        let written = Pattern::from(text);
        let needle = literals(&written.folded).max_by_key(|literal| literal.len()).unwrap_or_default().to_owned();
        Self { written, needle, globs_of, readings: OnceLock::new() }
    }

    fn readings(&self) -> &Readings {
        self.readings.get_or_init(|| {
            let text = self.written.as_str();
            let without_comma =
                |inside: &str| braces::range(inside, usize::MAX).or_else(|| Some(vec![inside.to_owned()]));
            let expand =
                |text: String| braces::expand(text.clone(), without_comma).unwrap_or_else(|| vec![outline(&text)]);
            // People put a space after a comma, and double a slash.
            let tidied = if text.contains('{') { text.replace(", ", ",") } else { text.to_owned() }.replace("//", "/");
            let mut expanded = Vec::from_iter(BTreeSet::from([text.to_owned(), tidied]).into_iter().flat_map(expand));
            expanded.retain(|spelling| spelling != text);
            // A name such as `app/[id]` has brackets of its own.
            let quoted = Vec::from_iter(
                expanded
                    .iter()
                    .map(String::as_str)
                    .chain([text])
                    .filter(|it| it.contains('['))
                    .map(|it| it.replace('[', "\\[")),
            );
            let spellings = expanded.iter().chain(&quoted).map(String::as_str).chain([text]);
            let globs = spellings.flat_map(self.globs_of).map(Glob::new).collect();
            Readings { globs, expanded: expanded.into_iter().map(Pattern::from).collect() }
        })
    }

    /// The text as it was written, and then what its braces give.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        [&self.written].into_iter().chain(&self.readings().expanded).map(Pattern::as_str)
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        // Folding may join a letter of the needle with the accent after it.
        if !path.folded().contains(&self.needle) && path.as_bytes().is_ascii() {
            return false;
        }
        let Readings { expanded, globs } = self.readings();
        self.written.matches(path) || any_matches(expanded, path) || globs.iter().any(|glob| glob.matches(path))
    }

    /// Whether it matches as SAFRS reads it, which is what a contract's digest depends on.
    pub fn matches_as_safrs(&self, path: &RepoPath) -> bool {
        self.written.matches(path)
    }
}

impl<'de> Deserialize<'de> for ProtectivePattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_spelling(deserializer, |text| {
            // Before anything else, `*` included, a backslash is far more likely a separator of Windows.
            let quotes = |rest: &str| rest.starts_with(['[', ']', '{', '}', ',', '?', '!', '#', ' ']);
            if text.split('\\').skip(1).all(quotes) {
                text.trim_matches('/').is_empty().then_some("write `**` for all paths")
            } else {
                Some(WRITE_SLASH)
            }
        })
        .map(Self::of_paths)
    }
}

#[derive(Clone, Debug)]
struct Glob {
    written: String,
    folded: String,
    /// Whether it has `?` or `[…]`.
    takes_letters: bool,
}

impl Glob {
    fn new(written: String) -> Self {
        let folded = fold(&written);
        Self { takes_letters: written.contains(['?', '[']), written, folded }
    }

    fn matches(&self, path: &RepoPath) -> bool {
        let beyond_limits = || glob::may_match(&self.folded, path.folded());
        if glob::matches(&self.folded, path.folded(), PATH_MODE | Mode::IGNORE_CASE).unwrap_or_else(beyond_limits) {
            return true;
        }
        // Folding can lose a match that Git finds: it changes the number of letters, and what `[!a-z]` leaves out.
        (self.takes_letters || !path.as_bytes().is_ascii())
            && glob::matches_bytes(self.written.as_bytes(), path.as_bytes(), PATH_MODE).unwrap_or_else(beyond_limits)
    }
}
