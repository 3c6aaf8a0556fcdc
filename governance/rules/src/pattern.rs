//! The one matcher for policy patterns.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::path::{RepoPath, fold};

/// A case-insensitive pattern in which `*` and `**` both cross `/`, and a leading `**/` also
/// matches at the root. Every other character stands for itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    text: String,
    folded: String,
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        let at_root = self.folded.strip_prefix("**/");
        wildcard_match(&self.folded, path.folded()) || at_root.is_some_and(|rest| wildcard_match(rest, path.folded()))
    }
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self { folded: fold(&text), text }
    }
}

/// Refuses the spellings that match no path of Git's, since the rule would be off without a word.
impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let advice = if text.is_empty() {
            "take it out"
        } else if text.trim() != text {
            "take out the space around it"
        } else if text.contains('\\') {
            "write `/` for `\\`"
        } else if text.starts_with('/') || text.starts_with("./") {
            "start it without `/` or `./`"
        } else if text.ends_with('/') {
            "end it in `/**` for all that a directory holds"
        } else {
            return Ok(text.into());
        };
        Err(D::Error::custom(format!("the pattern `{text}` would match nothing; {advice}")))
    }
}

pub fn any_matches(patterns: &[Pattern], path: &RepoPath) -> bool {
    patterns.iter().any(|pattern| pattern.matches(path))
}

fn wildcard_match(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    rest.strip_suffix(last)
        .and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_cross_slashes_and_case_is_ignored() {
        for (pattern, path, matches) in [
            ("deploy/**", "Deploy/a/b.yml", true),
            ("deploy/*", "deploy/a/b.yml", true),
            ("deploy/**", "x/deploy/a", false),
            ("**/auth/**", "auth/a.rs", true),
            ("**/auth/**", "src/auth/", true),
            ("**/auth/**", "src/oauth/a.rs", false),
            ("*.lock", "a/b.lock", true),
            ("Cargo.toml", "a/Cargo.toml", false),
            ("a*a", "a", false),
            ("app/[id]/*", "app/[id]/page.tsx", true),
            ("a.b", "axb", false),
        ] {
            assert_eq!(Pattern::from(pattern.to_owned()).matches(&RepoPath::new(path)), matches, "{pattern} {path}");
        }
    }
}
