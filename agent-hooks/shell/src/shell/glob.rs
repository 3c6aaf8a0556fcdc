//! Shell patterns, and the paths that they match.

use saf_rules::pattern::glob::{self, Mode};

use super::Shell;
use crate::text::{SOME, is_known};

const MAX_PATTERN: usize = 512;

/// Matches `*`, `?` and `[…]`; a backslash quotes. A pattern too complex to try matches everything.
pub fn matches(pattern: &str, name: &str) -> bool {
    // To a shell a `[` that is never closed stands for itself, where Git would match nothing.
    let (closed, open) = pattern.split_at(pattern.rfind(']').unwrap_or(0));
    let quoted = open.contains('[').then(|| closed.to_owned() + &open.replace("\\[", "[").replace('[', "\\["));
    pattern.len() > MAX_PATTERN
        || glob::matches(quoted.as_deref().unwrap_or(pattern), name, Mode::empty()).unwrap_or(true)
}

pub fn is_pattern(text: &str) -> bool {
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'*' | b'?' | b'[' => return true,
            _ => {}
        }
    }
    false
}

pub fn unquote(pattern: &str) -> String {
    let mut chars = pattern.chars();
    std::iter::from_fn(|| chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) })).collect()
}

impl Shell<'_> {
    /// Returns the paths that `pattern` matches, or else the pattern itself, as a shell does.
    pub fn glob(&mut self, pattern: &str) -> Vec<String> {
        if !is_pattern(pattern) || !is_known(pattern) || pattern.len() > MAX_PATTERN || self.scope.is_remote {
            return vec![unquote(pattern)];
        }
        let parts: Vec<&str> = pattern.split('/').collect();
        let (mut found, mut entries) = (Vec::new(), 0);
        let mut pending = vec![(String::new(), 0)];
        while let Some((prefix, index)) = pending.pop() {
            let Some(part) = parts.get(index) else {
                let path = &prefix[..prefix.len() - 1];
                found.extend(self.exists(path).then(|| path.to_owned()));
                continue;
            };
            if !is_pattern(part) {
                pending.push((format!("{prefix}{}/", unquote(part)), index + 1));
                continue;
            }
            if entries > self.most_entries {
                self.has_stopped_early = true;
                found.push(format!("{prefix}{SOME}"));
                continue;
            }
            let is_deep = *part == "**" && index + 1 < parts.len();
            let names = self.list(&prefix);
            entries += names.len() + 1;
            for name in names.iter().rev().filter(|name| !name.starts_with('.') || part.starts_with('.')) {
                let path = format!("{prefix}{name}");
                if is_deep && self.is_directory(&path) {
                    pending.push((path + "/", index));
                } else if !is_deep && matches(part, name) {
                    pending.push((path + "/", index + 1));
                }
            }
            pending.extend(is_deep.then_some((prefix, index + 1)));
        }
        self.matched.extend(found.iter().cloned());
        self.patterns.extend(found.first().map(|first| (first.clone(), pattern.to_owned())));
        if found.is_empty() { vec![unquote(pattern)] } else { found }
    }
}
