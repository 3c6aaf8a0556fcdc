//! Patterns that protect what they match. One that matches too little turns a rule off without a
//! word, so each is read in every way that its author may have meant it.

use serde::{Deserialize, Deserializer};

use super::glob::{self, Mode, PATH_MODE, literals, outline};
use super::{Pattern, WRITE_SLASH, braces, read_spelling};
use crate::path::{RepoPath, fold};

/// Matches what it would as a [`Pattern`] or as a line of `.gitignore`, with or without its braces expanded.
#[derive(Clone, Debug)]
pub struct ProtectivePattern {
    /// The text as it was written, and then what its braces give.
    spellings: Vec<Pattern>,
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
        let without_comma = |inside: &str| braces::range(inside, usize::MAX).or_else(|| Some(vec![inside.to_owned()]));
        let spellings = match text.contains('{').then(|| braces::expand(text.clone(), without_comma)) {
            None => vec![text],
            Some(Some(expanded)) => [vec![text], expanded].concat(),
            Some(None) => vec![text.clone(), outline(&text)],
        };
        let globs = spellings.iter().flat_map(|spelling| globs_of(spelling)).map(Glob::new).collect();
        Self { globs, spellings: spellings.into_iter().map(Pattern::from).collect() }
    }

    /// The text as it was written, and then what its braces give.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        self.spellings.iter().map(Pattern::as_str)
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        self.spellings.iter().any(|spelling| spelling.matches(path)) || self.globs.iter().any(|glob| glob.matches(path))
    }

    /// Whether it matches as SAFRS reads it, which is what a contract's digest depends on.
    pub fn matches_as_safrs(&self, path: &RepoPath) -> bool {
        self.spellings.first().is_some_and(|written| written.matches(path))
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
    /// Literal text that each folded match holds. Looking for it is much quicker than matching.
    needle: String,
    /// Whether it has `?` or `[…]`.
    takes_letters: bool,
}

impl Glob {
    fn new(written: String) -> Self {
        let folded = fold(&written);
        let needle = literals(&folded).max_by_key(|literal| literal.len()).unwrap_or_default().to_owned();
        Self { takes_letters: written.contains(['?', '[']), written, folded, needle }
    }

    fn matches(&self, path: &RepoPath) -> bool {
        let beyond_limits = || glob::may_match(&self.folded, path.folded());
        let when_folded = || glob::matches(&self.folded, path.folded(), PATH_MODE | Mode::IGNORE_CASE);
        if path.folded().contains(&self.needle) && when_folded().unwrap_or_else(beyond_limits) {
            return true;
        }
        // Folding can lose a match that Git finds: it changes the number of letters, and what `[!a-z]` leaves out.
        (self.takes_letters || !path.as_bytes().is_ascii())
            && glob::matches_bytes(self.written.as_bytes(), path.as_bytes(), PATH_MODE).unwrap_or_else(beyond_limits)
    }
}
