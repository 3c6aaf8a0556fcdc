//! Git's wildcard matcher, kept within its limits. It needs no compile step, which a hook has no time for.

use bstr::ByteSlice;
use gix_glob::wildmatch;
pub use gix_glob::wildmatch::Mode;

/// `wildmatch` recurses once for each run of stars, and answers "no match" at a depth of 64.
const MAX_STAR_RUNS: usize = 60;
/// Each `**/` can double the time that `wildmatch` takes.
const MAX_DOUBLE_STARS: usize = 8;
/// How many letters beyond ASCII fit in the upper 128 bytes, with a byte for each gap between them.
const MAX_WIDE_LETTERS: usize = 63;

/// In this mode only a `**` that is a whole part of the path matches `/`.
pub const PATH_MODE: Mode = Mode::NO_MATCH_SLASH_LITERAL;

/// Matches `*`, `?` and `[…]`, of which the last two take one character. A backslash quotes.
/// `None` if the pattern is too complex to tell.
pub fn matches(pattern: &str, text: &str, mode: Mode) -> Option<bool> {
    if text.is_ascii() && pattern.is_ascii() || !pattern.contains(['?', '[']) {
        return matches_bytes(pattern.as_bytes(), text.as_bytes(), mode);
    }
    // `wildmatch` takes bytes, so each character becomes one, in an order that keeps ranges right.
    let mut letters = Vec::from_iter(pattern.chars().filter(|letter| !letter.is_ascii()));
    letters.sort_unstable();
    letters.dedup();
    if letters.len() > MAX_WIDE_LETTERS {
        return None;
    }
    let byte_of = |letter: char| match letters.binary_search(&letter) {
        _ if letter.is_ascii() => letter as u8,
        Ok(index) => 0x81 + 2 * index as u8,
        Err(index) => 0x80 + 2 * index as u8,
    };
    let [pattern, text] = [pattern, text].map(|it| Vec::from_iter(it.chars().map(byte_of)));
    matches_bytes(&pattern, &text, mode)
}

/// The same as Git does it, where `?` and `[…]` take one byte.
pub fn matches_bytes(pattern: &[u8], text: &[u8], mode: Mode) -> Option<bool> {
    let is_too_slow = mode.contains(PATH_MODE) && pattern.find_iter("**/").count() > MAX_DOUBLE_STARS;
    let is_too_deep = pattern.len() > MAX_STAR_RUNS && star_runs(pattern).count() > MAX_STAR_RUNS;
    (!is_too_slow && !is_too_deep).then(|| wildmatch(pattern.as_bstr(), text.as_bstr(), mode))
}

/// The globs for what a line of `.gitignore` names, and for all below that. A leading `!` or `#` is
/// taken as part of a name.
pub fn of_gitignore_line(line: &str) -> Vec<String> {
    let name = line.trim_end_matches('/');
    let named = if name.contains('/') { name.trim_start_matches('/').to_owned() } else { format!("**/{name}") };
    match name {
        "" => Vec::new(),
        _ if line.ends_with('/') => vec![format!("{named}/**")],
        _ if name.ends_with("/**") => vec![named],
        _ => vec![format!("{named}/**"), named],
    }
}

/// Where each run of stars ends.
fn star_runs(pattern: &[u8]) -> impl Iterator<Item = usize> {
    (0..pattern.len()).filter(|at| pattern[*at] == b'*' && pattern.get(at + 1) != Some(&b'*'))
}

/// Matches a pattern whose only wildcard is `*`, which crosses `/`. It has no limit.
pub(super) fn matches_stars(pattern: &str, text: &str) -> bool {
    // Nearly all paths differ from a pattern in its literal start or end.
    let agree = |(wanted, found): (u8, u8)| (wanted != b'*').then_some(wanted == found);
    let mut starts = pattern.bytes().zip(text.bytes()).map_while(agree);
    let mut ends = pattern.bytes().rev().zip(text.bytes().rev()).map_while(agree);
    if !(starts.all(|agrees| agrees) && ends.all(|agrees| agrees)) {
        return false;
    }
    let mut quoted = Vec::with_capacity(pattern.len());
    for byte in pattern.bytes() {
        quoted.extend(b"?[\\".contains(&byte).then_some(b'\\'));
        quoted.push(byte);
    }
    let is_match = |pattern: &[u8], text: &[u8]| wildmatch(pattern.as_bstr(), text.as_bstr(), Mode::empty());
    let (mut pattern, mut text) = (&quoted[..], text.as_bytes());
    // A long pattern is taken in parts that share a star, each using as little of the text as it can.
    while let Some(star) = star_runs(pattern).nth(MAX_STAR_RUNS) {
        let lengths = Vec::from_iter(0..=text.len());
        let used = lengths.partition_point(|length| !is_match(&pattern[..=star], &text[..*length]));
        let Some(rest) = text.get(used..) else { return false };
        (pattern, text) = (&pattern[star..], rest);
    }
    is_match(pattern, text)
}

/// Pieces of text that each match of `pattern` has, in this order.
pub(super) fn literals(pattern: &str) -> impl Iterator<Item = &str> {
    let (before, rest) = pattern.split_once(['[', '{']).unwrap_or((pattern, ""));
    let after = rest.rsplit_once([']', '}']).map_or(rest, |(_, after)| after);
    [before, after].into_iter().flat_map(|text| text.split(['*', '?', '/', '\\'])).filter(|piece| !piece.is_empty())
}

/// Stands in for a pattern that is too complex: its literals with stars around them, which match more and never less.
pub(super) fn outline(pattern: &str) -> String {
    literals(pattern).fold("*".to_owned(), |outline, literal| outline + literal + "*")
}

/// For a pattern that is too complex to tell: false only if it cannot match.
pub fn may_match(pattern: &str, text: &str) -> bool {
    matches_stars(&outline(pattern), text)
}
