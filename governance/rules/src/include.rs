//! `.worktreeinclude`: which of a work tree's ignored files a new checkout gets. It has the syntax of `.gitignore`.

use bstr::ByteSlice;
use gix_glob::Pattern;
use gix_glob::pattern::{Case, Mode};
use gix_glob::wildmatch;

use crate::action::is_cache;

pub const FILE: &str = ".worktreeinclude";

/// Paths start at the top of the work tree, and a directory's has no `/` at its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Includes {
    patterns: Vec<Pattern>,
    case: Case,
}

impl Includes {
    pub fn new(content: &[u8], ignores_case: bool) -> Self {
        let patterns = gix_ignore::parse(content, false).map(|(pattern, ..)| pattern).collect();
        Self { patterns, case: if ignores_case { Case::Fold } else { Case::Sensitive } }
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.iter().all(Pattern::is_negative)
    }

    /// Whether `path` or a directory above it is named. As in Git, `!` takes nothing out of a directory that is.
    pub fn names(&self, path: &[u8], is_directory: bool) -> bool {
        path.find_iter("/").any(|end| self.matches(&path[..end], true)) || self.matches(path, is_directory)
    }

    /// Whether the file is named for itself, as by `build/key` or `*.pem`, and not as one of all in a directory.
    pub fn singles_out(&self, path: &[u8]) -> bool {
        let is_for_all = |pattern: &Pattern| matches!(pattern.text.rsplit_str("/").next(), Some(b"*" | b"**"));
        self.last_match(path, false).is_some_and(|pattern| !pattern.is_negative() && !is_for_all(pattern))
    }

    fn matches(&self, path: &[u8], is_directory: bool) -> bool {
        self.last_match(path, is_directory).is_some_and(|pattern| !pattern.is_negative())
    }

    fn last_match(&self, path: &[u8], is_directory: bool) -> Option<&Pattern> {
        let (name_start, mode) = (path.rfind_byte(b'/').map(|end| end + 1), wildmatch::Mode::NO_MATCH_SLASH_LITERAL);
        self.patterns.iter().rfind(|pattern| {
            pattern.matches_repo_relative_path(path.into(), name_start, Some(is_directory), self.case, mode)
        })
    }

    /// Whether an ignored directory that is not named itself is to be searched for what is.
    ///
    /// A pattern for any depth, such as `.env`, does not lead into a cache such as `node_modules`. It would only find
    /// the files of other people's packages, and leave a directory that looks installed.
    pub fn reaches_into(&self, directory: &[u8]) -> bool {
        let names = Vec::from_iter(directory.split_str("/"));
        self.patterns.iter().filter(|pattern| !pattern.is_negative()).any(|pattern| self.leads_below(pattern, &names))
    }

    fn leads_below(&self, pattern: &Pattern, names: &[&[u8]]) -> bool {
        let mode = if self.case == Case::Fold { wildmatch::Mode::IGNORE_CASE } else { wildmatch::Mode::empty() };
        let fits = |part: &[u8], name: &[u8]| wildmatch(part.into(), name.into(), mode);
        let is_anchored = !pattern.mode.contains(Mode::NO_SUB_DIR) || pattern.mode.contains(Mode::ABSOLUTE);
        let start = if is_anchored { None } else { Some(&b"**"[..]) };
        let parts = Vec::from_iter(start.into_iter().chain(pattern.text.split_str("/")));
        for (depth, (part, name)) in parts.iter().zip(names).enumerate() {
            if *part == b"**" {
                let is_open = |name: &&[u8]| !is_cache(&name.to_str_lossy()) || parts.contains(name);
                return names[depth..].iter().all(is_open);
            }
            if !fits(part, name) {
                return false;
            }
        }
        parts.len() > names.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_named_as_in_gitignore() {
        for (content, path, expected) in [
            ("\u{feff}.env\r\n", "app/.env", true),
            ("/.env", "app/.env", false),
            ("# .env", ".env", false),
            (".env*\n!.env.prod", ".env.prod", false),
            ("keys/", "app/keys/a/b", true),
            ("keys/", "keys", false),
            ("keys/*\n!keys/big", "keys/big", false),
            ("keys/\n!keys/big", "keys/big", true),
            (".ENV", ".env", false),
        ] {
            assert_eq!(Includes::new(content.as_bytes(), false).names(path.as_bytes(), false), expected, "{content}");
        }
        assert!(Includes::new(b".ENV", true).names(b".env", false));
    }

    #[test]
    fn a_file_may_be_named_for_itself() {
        for (content, expected) in [
            ("build/key", true),
            ("k*", true),
            ("build/", false),
            ("build/*", false),
            ("build/**", false),
            ("!key", false),
        ] {
            assert_eq!(Includes::new(content.as_bytes(), false).singles_out(b"build/key"), expected, "{content}");
        }
    }

    #[test]
    fn a_cache_is_searched_only_if_a_pattern_leads_into_it() {
        for (content, directory, expected) in [
            (".env", "config", true),
            (".env", "app/node_modules", false),
            ("**/*.pem", ".venv", false),
            ("*.pem", "dist/keys", true),
            (".env", "build", true),
            ("/.env", "config", false),
            ("config/*.json", "config", true),
            ("config/*.json", "config/old", false),
            ("config/*.json", "data", false),
            ("!config/a", "config", false),
            ("node_modules/.cache/key", "node_modules/.cache", true),
            ("vendor/**/key", "vendor/a/b", true),
            ("**/node_modules/a/key", "app/node_modules/a", true),
        ] {
            let found = Includes::new(content.as_bytes(), false).reaches_into(directory.as_bytes());
            assert_eq!(found, expected, "{content} in {directory}");
        }
    }
}
