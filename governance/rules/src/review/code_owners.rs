//! A `CODEOWNERS` file, read as GitHub reads it.

use std::fmt;

use crate::path::RepoPath;
use crate::pattern::glob;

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
        self.0.iter().rev().find(|rule| rule.matches(&path)).map_or(&[], |rule| &rule.owners)
    }
}

struct Rule {
    globs: Vec<String>,
    owners: Vec<Owner>,
}

impl Rule {
    fn parse(line: &str) -> Option<Self> {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with(['#', '!']) || line.starts_with("\\#") {
            return None;
        }
        let (mut letters, mut pattern) = (line.chars(), String::new());
        while let Some(letter) = letters.next().filter(|letter| !matches!(letter, ' ' | '\t')) {
            match letter {
                '[' | ']' => return None,
                '\\' => pattern.extend([letter, letters.next()?]),
                _ => pattern.push(letter),
            }
        }
        let mut globs = glob::of_gitignore_line(&pattern);
        // Unlike in gitignore, `docs/*` does not match the files in subdirectories of `docs`.
        if pattern.ends_with("/*") {
            globs.retain(|glob| !glob.ends_with("/**"));
        }
        let words = letters.as_str().split_whitespace().take_while(|word| !word.starts_with('#'));
        Some(Self { globs, owners: words.map(Owner::parse).collect::<Option<_>>()? })
    }

    fn matches(&self, path: &str) -> bool {
        self.globs
            .iter()
            .any(|it| glob::matches(it, path, glob::PATH_MODE).unwrap_or_else(|| glob::may_match(it, path)))
    }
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
