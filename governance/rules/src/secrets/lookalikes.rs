//! Recognizes text that has the format of a secret but is none: words, placeholders and parts of longer base64 data.

use super::bytes::{Span, count, head, is_base64url, leading, starts_with_any_case, tail, trailing};

const MAX_WORD_LETTERS: usize = 14;

/// Tells whether `text` is several words, as in `your-api-key-v2` or `ENV_VAR_NAME`.
pub fn reads_as_words(text: &[u8]) -> bool {
    let is_separator = |byte: &u8| matches!(byte, b'-' | b'_' | b'/');
    text.iter().any(is_separator)
        && text.iter().any(u8::is_ascii_alphabetic)
        && text.split(is_separator).all(is_word_or_small_number)
}

fn is_word_or_small_number(part: &[u8]) -> bool {
    let (letters, digits) = part.split_at(leading(part, |b| b.is_ascii_alphabetic()).len());
    let is_cased_like_a_word =
        letters.iter().skip(1).all(u8::is_ascii_lowercase) || letters.iter().all(u8::is_ascii_uppercase);
    is_cased_like_a_word
        && letters.len() <= MAX_WORD_LETTERS
        && digits.len() <= if letters.is_empty() { 4 } else { 2 }
        && digits.iter().all(u8::is_ascii_digit)
}

/// Tells whether `body` is a placeholder, such as `xxxxxxxx` or `yourTokenHere`.
///
/// Other repetitive bodies still count as secrets, because people test the hooks with tokens such as `ghp_aaaa…`.
pub fn is_placeholder(body: &[u8]) -> bool {
    let all_x = |run: &[u8]| run.iter().all(|byte| matches!(byte, b'x' | b'X'));
    all_x(body)
        || body.windows(8).any(all_x)
        || body.windows(7).any(|word| word == b"EXAMPLE")
        || ["your", "redacted", "placeholder"].iter().any(|word| starts_with_any_case(body, word))
}

/// Tells whether at least a fifth of `text` is capitals, which is usual in base64 and rare in names and paths.
pub fn has_base64_capitals(text: &[u8]) -> bool {
    count(text, u8::is_ascii_uppercase) * 5 >= text.len()
}

/// Tells whether `span` is part of longer base64 data, such as an integrity hash, and matches a token only by chance.
pub fn is_inside_blob(text: &[u8], span: &Span) -> bool {
    const MAX_NEIGHBOURS_PER_SIDE: usize = 64;
    const MIN_NEIGHBOURS: usize = 20;
    let is_url_safe = text[span.clone()].iter().any(|b| matches!(b, b'-' | b'_'));
    let in_alphabet = |byte: u8| match byte {
        b'+' | b'/' => !is_url_safe,
        b'-' | b'_' => is_url_safe,
        _ => is_base64url(byte),
    };
    let before = trailing(tail(&text[..span.start], MAX_NEIGHBOURS_PER_SIDE), in_alphabet);
    let after = leading(head(&text[span.end..], MAX_NEIGHBOURS_PER_SIDE), in_alphabet);
    let neighbours = [before, after].concat();
    neighbours.len() >= MIN_NEIGHBOURS
        && has_base64_capitals(&neighbours)
        && count(&neighbours, u8::is_ascii_punctuation) * 8 <= neighbours.len()
        && !reads_as_words(&neighbours)
}
