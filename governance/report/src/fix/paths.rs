//! How a path is written in a command. `directory` is the user's, from the repository root: empty, or ending in `/`.

use bstr::ByteSlice;
use saf_rules::path::RepoPath;
use saf_rules::quote::shell;

pub(crate) fn pathspec(directory: &[u8], path: &RepoPath) -> String {
    let relative = relative(directory, path.as_bytes());
    let is_glob = relative.find_byteset(b"*?[\\").is_some();
    shell([if is_glob { &b":(literal)"[..] } else { b"" }, &relative].concat())
}

/// `path` as seen from the user's directory, and never readable as an option.
pub(crate) fn relative(directory: &[u8], path: &[u8]) -> Vec<u8> {
    let mut rest = path;
    let mut levels = directory.split_inclusive(|byte| *byte == b'/').peekable();
    while let Some(level) = levels.next_if(|level| rest.starts_with(level)) {
        rest = &rest[level.len()..];
    }
    let relative = [&b"../".repeat(levels.count()), rest].concat();
    if matches!(relative.first(), None | Some(b'-' | b':')) { [b"./", &relative[..]].concat() } else { relative }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_in_a_fix_are_seen_from_the_users_directory_and_stay_text() {
        for (directory, path, expected) in [
            ("", "docs/api.md", "docs/api.md"),
            ("src/a/", "src/b/x.rs", "../b/x.rs"),
            ("src/", "src/--force", "./--force"),
            ("src/", "src2/x", "../src2/x"),
            ("", "app/[id].ts", "':(literal)app/[id].ts'"),
            ("", "a b;c", "'a b;c'"),
        ] {
            assert_eq!(pathspec(directory.as_bytes(), &RepoPath::new(path)), expected);
        }
    }
}
