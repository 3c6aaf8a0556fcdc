//! The value of a field with a secret's name, in JSON, YAML, TOML or an HTTP header.

use super::markers::is_redacted;
use super::prose::{is_password_name, is_reference, is_secret_name, is_sentence_word, looks_generated};
use super::values::{ValueSpan, line_end, opening_quote, skip_blanks};
use crate::secrets::bytes::{Span, collect_spans, is_base64url, is_blank, is_line_break, is_one_of, is_quote};
use crate::secrets::bytes::{leading, trailing};

const SCHEMES: &[&str] = &["apikey", "basic", "bearer", "bot", "negotiate", "ntlm", "token"];
const SCHEMES_WITH_PARAMETERS: &[&str] = &["aws4-hmac-sha256", "digest", "oauth"];
const NOT_SECRETS: &[&str] = &["false", "no", "none", "null", "required", "true", "yes", "~"];

pub fn find_field_values(text: &[u8]) -> Vec<Span> {
    collect_spans(memchr::memchr2_iter(b':', b'=', text), |separator| {
        let field = Field::before(text, separator)?;
        let start = skip_blanks(text, separator + 1);
        if !opening_quote(&text[start..]).is_empty() {
            let value = ValueSpan::at(text, start)?.inner;
            return holds_secret(&text[value.clone()]).then_some(value);
        }
        let scheme = leading(&text[start..], is_base64url);
        if text[separator] != b':' {
            // An unquoted value after `=` is likely code, as in `token = next_token()`.
            None
        } else if is_scheme(scheme) && text.get(start + scheme.len()) == Some(&b' ') {
            after_scheme(text, scheme, skip_blanks(text, start + scheme.len()))
        } else if start > separator + 1 {
            field.bare_value(text, start)
        } else {
            None
        }
    })
}

/// Tells whether `value`, the whole value of a field with a secret's name, needs redacting.
pub fn holds_secret(value: &[u8]) -> bool {
    let scheme = leading(value, is_base64url);
    let value = match value[scheme.len()..].strip_prefix(b" ") {
        Some(credentials) if is_scheme(scheme) => credentials,
        _ => value,
    };
    !value.is_empty() && !is_redacted(value) && !is_reference(value)
}

fn is_scheme(word: &[u8]) -> bool {
    is_one_of(word, SCHEMES) || is_one_of(word, SCHEMES_WITH_PARAMETERS)
}

/// Finds the credentials in `Authorization: Basic …`.
fn after_scheme(text: &[u8], scheme: &[u8], start: usize) -> Option<Span> {
    let word = leading(&text[start..], |b| !b.is_ascii_whitespace() && !is_quote(b) && b != b'\\');
    if word.is_empty() || is_redacted(word) || is_reference(word) || is_sentence_word(word) {
        return None;
    }
    let end = start + word.len();
    if is_one_of(scheme, SCHEMES_WITH_PARAMETERS) && word.contains(&b'=') {
        return Some(start..line_end(text, start));
    }
    let ends_header = !text.get(end).copied().is_some_and(is_blank);
    (ends_header || looks_generated(word)).then_some(start..end)
}

struct Field<'a> {
    name: &'a [u8],
    /// How far the name is indented, if it is the first thing on its line.
    indent: Option<usize>,
}

impl<'a> Field<'a> {
    fn before(text: &'a [u8], separator: usize) -> Option<Self> {
        let is_wrapping = |byte: u8| is_quote(byte) || byte == b'\\';
        let before = &text[..separator];
        let padding = trailing(before, |byte| is_blank(byte) || is_wrapping(byte));
        let before = &before[..before.len() - padding.len()];
        let name = trailing(before, is_base64url);
        if !is_secret_name(name) {
            return None;
        }
        let before = &before[..before.len() - name.len()];
        let margin = trailing(before, |byte| is_blank(byte) || byte == b'-');
        let previous = before[..before.len() - margin.len()].last();
        let indent = previous.is_none_or(|&byte| is_line_break(byte)).then_some(margin.len());
        Some(Self { name, indent })
    }

    /// Finds an unquoted value. It must tell a setting (`password: hunter2`) from a sentence
    /// (`password: add a reset form`).
    fn bare_value(&self, text: &[u8], start: usize) -> Option<Span> {
        let span = ValueSpan::at(text, start)?.inner;
        let word = &text[span.clone()];
        let value = word.strip_suffix(b",").unwrap_or(word);
        let is_counter = value.len() < 4 && value.iter().all(u8::is_ascii_digit);
        let is_collection = matches!(value, [b'{' | b'[', ..]);
        if is_counter || is_collection || is_reference(value) || is_one_of(value, NOT_SECRETS) {
            return None;
        }
        let Some(indent) = self.indent else {
            return looks_generated(word).then_some(span);
        };
        let end = line_end(text, start);
        if matches!(word, [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+']) {
            let block_end = block_end(text, end, indent);
            return (block_end > end).then_some(start..block_end);
        }
        let is_alone = matches!(text[span.end..end].trim_ascii(), [] | [b'#', ..]);
        // Only a password can be several words, and only where the line looks like a setting.
        let is_setting = indent > 0 || self.name.contains(&b'_');
        if is_alone {
            Some(span)
        } else if is_setting && is_password_name(self.name) {
            Some(start..end)
        } else {
            looks_generated(word).then_some(span)
        }
    }
}

/// Returns the end of the YAML block after `end`: the lines indented by more than `indent`.
fn block_end(text: &[u8], mut end: usize, indent: usize) -> usize {
    loop {
        let line_start = end + leading(&text[end..], is_line_break).len();
        if skip_blanks(text, line_start) - line_start <= indent {
            return end;
        }
        end = line_end(text, line_start);
    }
}
