//! Tells a credential from a sentence about one.
//!
//! A contract with secret-like text is rejected, so "Fix bearer token refresh" must not count.

use crate::secrets::bytes::{count, is_one_of, starts_with_any_case, trailing};
use crate::secrets::lookalikes::reads_as_words;

/// These are fewer than the names that count in `NAME=value`, because harmless text such as `"key": "ctrl+left"` and
/// `auth: fix login` is common.
#[rustfmt::skip]
const SECRET_NAME_ENDINGS: &[&str] = &[
    "accesskey", "apikey", "authorization", "credential", "credentials", "privatekey", "secret",
    "secretkey", "token",
];

/// Words that follow the name of a flag or a header in a sentence.
#[rustfmt::skip]
const SENTENCE_WORDS: &[&str] = &[
    "a", "an", "and", "are", "arg", "argument", "arguments", "as", "at", "auth", "authentication",
    "by", "can", "does", "flag", "flags", "for", "from", "handling", "has", "header", "headers",
    "if", "in", "instead", "is", "must", "not", "of", "on", "option", "options", "or", "parameter",
    "parsing", "prompt", "scheme", "should", "so", "support", "switch", "that", "the", "to",
    "token", "tokens", "value", "values", "was", "when", "will", "with", "without",
];

const TERMS_WITH_DIGITS: &[&str] = &["base64", "oauth1", "oauth2", "rfc", "sha256", "sha512"];

/// Tells whether a field or flag called `name` holds a secret, however the words are joined.
pub fn is_secret_name(name: &[u8]) -> bool {
    is_password_name(name) || ends_with_any(name, SECRET_NAME_ENDINGS)
}

pub fn is_password_name(name: &[u8]) -> bool {
    ends_with_any(name, &["passphrase", "passwd", "password"])
}

fn ends_with_any(name: &[u8], endings: &[&str]) -> bool {
    endings.iter().any(|ending| {
        let mut letters = name.iter().rev().filter(|b| !matches!(b, b'-' | b'_'));
        ending.bytes().rev().all(|wanted| letters.next().map(u8::to_ascii_lowercase) == Some(wanted))
    })
}

pub fn is_sentence_word(word: &[u8]) -> bool {
    is_one_of(without_punctuation(word), SENTENCE_WORDS)
}

/// Tells whether `value` stands for a secret kept elsewhere: `$TOKEN`, `<token>`, `{{ token }}`.
pub fn is_reference(value: &[u8]) -> bool {
    match value {
        [b'$', b'{' | b'(', ..] | [b'{', b'{', ..] | [b'<', .., b'>'] => true,
        [b'$', name @ ..] => !name.iter().any(u8::is_ascii_lowercase),
        _ => false,
    }
}

/// Tells whether `word` looks randomly generated, and not like a word of a sentence.
pub fn looks_generated(word: &[u8]) -> bool {
    let word = without_punctuation(word);
    let is_term = word.len() <= 10 && TERMS_WITH_DIGITS.iter().any(|term| starts_with_any_case(word, term));
    let has_digits = word.len() >= 6 && word.iter().any(u8::is_ascii_digit) && !is_term;
    let has_mixed_case = count(word, u8::is_ascii_uppercase) >= 4 && count(word, u8::is_ascii_lowercase) >= 4;
    let is_long = word.len() >= 16 && !word.ends_with(b"tion");
    (has_digits || has_mixed_case || is_long) && !reads_as_words(word) && !is_reference(word)
}

fn without_punctuation(word: &[u8]) -> &[u8] {
    let closing = trailing(word, |byte| b",.:;!?)`'\"".contains(&byte));
    &word[..word.len() - closing.len()]
}
