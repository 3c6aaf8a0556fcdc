//! Finds the tokens of the shape table in a text.

use super::RedactionVersion;
use super::bytes::{Span, head, is_alphanumeric, leading, tail, trailing};
use super::lookalikes::reads_as_words;
use super::shapes::{SHAPES, Shape};

/// A candidate is judged on this much of its body, so that rejecting one takes constant time.
const JUDGED_BYTES: usize = 96;

/// Bit `n` of `OPENERS[i][byte]` is set if a prefix of shape `n` has `byte` at index `i`.
static OPENERS: [[u32; 256]; 3] = {
    let mut table = [[0; 256]; 3];
    let mut n = 0;
    while n < SHAPES.len() {
        let mut prefixes = SHAPES[n].prefixes;
        while let [prefix, rest @ ..] = prefixes {
            table[0][prefix.as_bytes()[0] as usize] |= 1 << n;
            table[1][prefix.as_bytes()[1] as usize] |= 1 << n;
            table[2][prefix.as_bytes()[2] as usize] |= 1 << n;
            prefixes = rest;
        }
        n += 1;
    }
    table
};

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
    while let Some(skipped) = text[from..].windows(3).position(|w| shapes_opened(w) != 0) {
        let start = from + skipped;
        let token = token_at(text, start, version);
        from = token.as_ref().map_or(start + 1, |token| token.span.end);
        tokens.extend(token);
    }
    tokens
}

fn shapes_opened(text: &[u8]) -> u32 {
    let [a, b, c, ..] = *text else { return 0 };
    OPENERS[0][usize::from(a)] & OPENERS[1][usize::from(b)] & OPENERS[2][usize::from(c)]
}

fn token_at(text: &[u8], start: usize, version: RedactionVersion) -> Option<Token<'_>> {
    let (before, rest) = text.split_at(start);
    if !is_boundary(before, version) {
        return None;
    }
    let opened = shapes_opened(rest);
    let candidates = SHAPES.iter().enumerate();
    candidates.filter(|(n, shape)| opened & (1 << n) != 0 && shape.since <= version).find_map(|(_, shape)| {
        let mut prefixes = shape.prefixes.iter();
        let prefix = prefixes.find(|prefix| rest.starts_with(prefix.as_bytes()))?;
        let after = &rest[prefix.len()..];
        let judged = leading(head(after, JUDGED_BYTES), shape.alphabet);
        (shape.body.accepts(judged) && !reads_as_words(judged)).then(|| {
            let body = leading(after, shape.alphabet);
            let span = start..start + prefix.len() + body.len();
            Token { shape, span, body }
        })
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
