//! A `CODEOWNERS` file, read as GitHub reads it.

use std::fmt;

use crate::path::RepoPath;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    User(String),
    Team { organization: String, slug: String },
    Email(String),
}

impl Owner {
    fn parse(word: &str) -> Option<Self> {
        let is_name = |name: &str| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        match word.split_once('@')? {
            ("", name) => match name.split_once('/') {
                None => is_name(name).then(|| Self::User(name.to_owned())),
                Some((organization, slug)) => (is_name(organization) && is_name(slug))
                    .then(|| Self::Team { organization: organization.to_owned(), slug: slug.to_owned() }),
            },
            (_, domain) => is_name(domain).then(|| Self::Email(word.to_owned())),
        }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User(login) => write!(f, "@{login}"),
            Self::Team { organization, slug } => write!(f, "@{organization}/{slug}"),
            Self::Email(address) => f.write_str(address),
        }
    }
}

pub struct CodeOwners(Vec<Rule>);

impl CodeOwners {
    /// Skips a line with invalid syntax, as GitHub does.
    pub fn parse(content: &[u8]) -> Self {
        Self(String::from_utf8_lossy(saf_canon::strip_bom(content)).lines().filter_map(Rule::parse).collect())
    }

    /// The owners on the last line that matches. Letter case counts, unlike in the policy's patterns.
    pub fn of(&self, path: &RepoPath) -> &[Owner] {
        let path = String::from_utf8_lossy(path.as_bytes());
        let names: Vec<Vec<char>> = path.split('/').map(|name| name.chars().collect()).collect();
        let rule = self.0.iter().rev().find(|rule| {
            matches(&rule.pattern, &names, |glob, name| {
                matches(glob, name, |wanted, letter| wanted.is_none_or(|wanted| wanted == *letter))
            })
        });
        rule.map_or(&[], |rule| &rule.owners)
    }
}

/// A piece of a pattern: of a path, made of names, or of a name, made of letters.
#[derive(Clone, PartialEq)]
enum Piece<T> {
    AnyRun,
    One(T),
}

/// A pattern for one name. `One(None)` is `?`.
type Glob = Vec<Piece<Option<char>>>;

struct Rule {
    pattern: Vec<Piece<Glob>>,
    owners: Vec<Owner>,
}

impl Rule {
    fn parse(line: &str) -> Option<Self> {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with(['#', '!']) || line.starts_with("\\#") {
            return None;
        }
        let (mut letters, mut globs, mut glob) = (line.chars(), Vec::new(), Glob::new());
        while let Some(letter) = letters.next().filter(|letter| !matches!(letter, ' ' | '\t')) {
            match letter {
                '/' => globs.push(std::mem::take(&mut glob)),
                '*' => glob.push(Piece::AnyRun),
                '?' => glob.push(Piece::One(None)),
                '[' | ']' => return None,
                '\\' => glob.push(Piece::One(Some(letters.next()?))),
                _ => glob.push(Piece::One(Some(letter))),
            }
        }
        globs.push(glob);
        let words = letters.as_str().split_whitespace().take_while(|word| !word.starts_with('#'));
        Some(Self { pattern: path_pattern(globs), owners: words.map(Owner::parse).collect::<Option<_>>()? })
    }
}

/// `globs` is the pattern split at each `/`.
fn path_pattern(mut globs: Vec<Glob>) -> Vec<Piece<Glob>> {
    let (star, two_stars) = (vec![Piece::AnyRun], vec![Piece::AnyRun; 2]);
    let only_below = globs.pop_if(|last| last.is_empty()).is_some()
        || (globs.len() > 1 && globs.ends_with(std::slice::from_ref(&two_stars)));
    let is_anchored = globs.len() > 1;
    // GitHub parts from gitignore here: `docs/*` does not reach into the directories that it matches.
    let stops_here = is_anchored && !only_below && globs.last() == Some(&star);

    let mut pattern = Vec::from_iter((!is_anchored).then_some(Piece::AnyRun));
    let named = globs.into_iter().filter(|glob| !glob.is_empty());
    pattern.extend(named.map(|glob| if glob == two_stars { Piece::AnyRun } else { Piece::One(glob) }));
    pattern.extend(only_below.then_some(Piece::One(star)));
    pattern.extend((!stops_here).then_some(Piece::AnyRun));
    pattern
}

/// Goes back only to the latest `AnyRun`, so that no pattern takes exponential time.
fn matches<P, T>(pattern: &[Piece<P>], items: &[T], fits: impl Fn(&P, &T) -> bool) -> bool {
    let (mut piece, mut item, mut retry) = (0, 0, None);
    while let Some(current) = items.get(item) {
        match (pattern.get(piece), retry) {
            (Some(Piece::AnyRun), _) => (piece, retry) = (piece + 1, Some((piece, item + 1))),
            (Some(Piece::One(wanted)), _) if fits(wanted, current) => (piece, item) = (piece + 1, item + 1),
            (_, Some(again)) => (piece, item) = again,
            (_, None) => return false,
        }
    }
    pattern.iter().skip(piece).all(|piece| matches!(piece, Piece::AnyRun))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owners(file: &str, path: &str) -> String {
        let file = CodeOwners::parse(file.as_bytes());
        Vec::from_iter(file.of(&RepoPath::new(path)).iter().map(Owner::to_string)).join(" ")
    }

    #[test]
    fn patterns_match_as_on_github() {
        for (pattern, inside, outside) in [
            ("*.js", "a/b/c.js", "a/c.jsx"),
            ("/*", "a", "a/b"),
            ("/build/logs/", "build/logs/a/b", "x/build/logs/a"),
            ("docs/*", "docs/a.md", "docs/b/a.md"),
            ("docs/*", "docs/a.md", "x/docs/a.md"),
            ("apps/", "x/apps/a/b", "x/apps"),
            ("/apps/web", "apps/web/a", "apps/website"),
            ("**/logs", "a/b/logs/c", "a/blogs/c"),
            ("a/**/z", "a/z", "b/a/z"),
            ("a/**", "a/b/c", "a"),
            ("a?c", "aéc", "a/c"),
            ("Auth/", "Auth/a", "auth/a"),
            (r"my\ app/\[id\]", "my app/[id]/a", "my app/i/a"),
        ] {
            let file = format!("{pattern} @owner");
            assert_eq!([owners(&file, inside), owners(&file, outside)], ["@owner", ""], "{pattern}");
        }
    }

    #[test]
    fn the_last_valid_line_wins() {
        let file = "\u{feff}* @all\r\n# note\r\n/a/\t@org/team a@example.com # why\r\n/a/free\r\n\
                    /b/ nobody\r\n/[bc]/ @range\r\n!b @negated\r\n";
        for (path, expected) in [("x/y", "@all"), ("a/x", "@org/team a@example.com"), ("a/free/x", ""), ("b/x", "@all")]
        {
            assert_eq!(owners(file, path), expected, "{path}");
        }
    }
}
