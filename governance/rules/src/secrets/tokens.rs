//! Finds the tokens of the shape table in a text.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, Match, MatchKind, packed};

use super::RedactionVersion;
use super::bytes::{Span, head, is_alphanumeric, leading, tail, trailing};
use super::lookalikes::reads_as_words;
use super::shapes::{SHAPES, Shape};

/// Only this much of a possible token's body is examined, so that rejecting one takes constant time.
const EXAMINED_BYTES: usize = 96;

/// No token is shorter, so a shorter text needs no search.
const MIN_TOKEN_BYTES: usize = 20;

/// Finds the prefixes with SIMD instructions; `None` on a processor without them. Every hook builds it afresh,
/// and it takes a fraction of the time to build that a full automaton takes.
static SIMD_SEARCHER: LazyLock<Option<packed::Searcher>> = LazyLock::new(|| {
    let mut config = packed::Config::new();
    // The default limit on the number of patterns is as low as 48 on Arm.
    config.match_kind(packed::MatchKind::LeftmostLongest).heuristic_pattern_limits(false);
    config.builder().extend(prefixes()).build()
});

/// Built only where `SIMD_SEARCHER` is `None`.
#[expect(clippy::expect_used, reason = "building fails only for billions of states")]
static AUTOMATON: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(prefixes()).expect("the prefixes are few")
});

pub struct Token<'a> {
    pub shape: &'static Shape,
    pub span: Span,
    /// What follows the prefix.
    pub body: &'a [u8],
}

/// Returns the tokens that `version` knows, in order and without overlap.
pub fn find_tokens(text: &[u8], version: RedactionVersion) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut from = 0;
    while let Some(prefix) = next_prefix(text, from) {
        let token = token_at(text, prefix, version);
        from = token.as_ref().map_or(prefix.start() + 1, |token| token.span.end);
        tokens.extend(token);
    }
    tokens
}

fn prefixes() -> impl Iterator<Item = &'static &'static str> {
    SHAPES.iter().flat_map(|shape| shape.prefixes)
}

/// Finds the first prefix at or after `from`. Of two that start there, it takes the longer: `sk-ant-`, not `sk-`.
fn next_prefix(text: &[u8], from: usize) -> Option<Match> {
    if text.len() - from < MIN_TOKEN_BYTES {
        return None;
    }
    match &*SIMD_SEARCHER {
        Some(searcher) => searcher.find_in(text, (from..text.len()).into()),
        None => AUTOMATON.find(Input::new(text).range(from..)),
    }
}

fn token_at(text: &[u8], prefix: Match, version: RedactionVersion) -> Option<Token<'_>> {
    if !is_boundary(&text[..prefix.start()], version) {
        return None;
    }
    let shape = shape_of(prefix).filter(|shape| shape.since <= version)?;
    let after = &text[prefix.end()..];
    let examined = leading(head(after, EXAMINED_BYTES), shape.alphabet);
    if !shape.body.accepts(examined) || reads_as_words(examined) {
        return None;
    }
    let body = leading(after, shape.alphabet);
    Some(Token { shape, span: prefix.start()..prefix.end() + body.len(), body })
}

/// The searchers number their patterns in the order of `prefixes()`.
fn shape_of(prefix: Match) -> Option<&'static Shape> {
    let mut prefixes_so_far = 0;
    SHAPES.iter().find(|shape| {
        prefixes_so_far += shape.prefixes.len();
        prefix.pattern().as_usize() < prefixes_so_far
    })
}

/// Tells whether a token may start after `before`: the `sk-live-` in `task-live-` may not.
pub fn is_boundary(before: &[u8], version: RedactionVersion) -> bool {
    !before.last().copied().is_some_and(is_alphanumeric)
        || (version >= RedactionVersion::V2 && ends_with_escape(before))
}

/// Recognises `\n`, `%3D`, `\u0022` and terminal colours: they end in a letter or digit, but are
/// not part of the next word.
fn ends_with_escape(before: &[u8]) -> bool {
    let is_hex = |digits: &[&u8]| digits.iter().all(|digit| digit.is_ascii_hexdigit());
    match before {
        [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., b'%', a, b] if is_hex(&[a, b]) => true,
        [.., b'\\', b'u', a, b, c, d] if is_hex(&[a, b, c, d]) => true,
        [colour @ .., b'm'] => {
            let codes = trailing(tail(colour, 24), |b| b.is_ascii_digit() || b == b';');
            colour[..colour.len() - codes.len()].ends_with(b"\x1b[")
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secrets::shapes::Body::{AtLeast, Between, UppercaseExactly};

    #[test]
    fn the_shortest_token_of_each_prefix_is_found_by_both_searchers() {
        for shape in SHAPES {
            let (AtLeast(len) | Between(len, _) | UppercaseExactly(len)) = shape.body;
            for prefix in shape.prefixes {
                let token = format!("{prefix}{}", "7".repeat(len));
                let found = find_tokens(token.as_bytes(), RedactionVersion::V2);
                let found = Vec::from_iter(found.iter().map(|token| (token.shape.kind, token.span.len())));
                assert_eq!(found, [(shape.kind, token.len())], "{prefix}");
                assert_eq!(AUTOMATON.find(&token), next_prefix(token.as_bytes(), 0), "{prefix}");
            }
        }
    }
}
