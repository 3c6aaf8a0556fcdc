//! Where the value after a name ends.

use super::markers::is_redacted;
use crate::secrets::bytes::{Span, counted, is_blank, is_line_break, is_quote, leading};

/// A value that is neither empty nor redacted already.
pub struct ValueSpan {
    /// The value without its quotes.
    pub inner: Span,
    /// The value with its quotes.
    pub outer: Span,
}

impl ValueSpan {
    /// Reads a quoted string or a bare word. A quote that never closes ends with its line.
    pub fn at(text: &[u8], start: usize) -> Option<Self> {
        let quote = opening_quote(&text[start..]);
        let inner_start = start + quote.len();
        let rest = &text[inner_start..];
        if is_redacted(rest) {
            return None;
        }
        let len = match quote {
            [] => leading(rest, |byte| !byte.is_ascii_whitespace()).len(),
            _ => quoted_len(rest, quote),
        };
        let closing = if rest[len..].starts_with(quote) { quote.len() } else { 0 };
        // Punctuation alone is no value. In "set `api_key=`, then", it belongs to the sentence.
        let is_closing = |&byte: &u8| is_quote(byte) || b",.;)]}".contains(&byte);
        (!rest[..len].iter().all(is_closing))
            .then(|| Self { inner: inner_start..inner_start + len, outer: start..inner_start + len + closing })
    }

    pub fn is_quoted(&self) -> bool {
        self.inner != self.outer
    }
}

/// Returns the quote that `text` starts with. Inside a JSON string it is escaped.
pub fn opening_quote(text: &[u8]) -> &[u8] {
    match text {
        [b'"' | b'\'', ..] => &text[..1],
        [b'\\', b'"', ..] => &text[..2],
        _ => &[],
    }
}

fn quoted_len(text: &[u8], quote: &[u8]) -> usize {
    let mut rest = text;
    while !rest.starts_with(quote) {
        rest = match rest {
            [b'\\', escaped, after @ ..] if !is_line_break(*escaped) => after,
            [byte, after @ ..] if !is_line_break(*byte) => after,
            _ => break,
        };
    }
    counted(text.len() - rest.len())
}

pub fn skip_blanks(text: &[u8], from: usize) -> usize {
    from + leading(&text[from..], is_blank).len()
}

pub fn line_end(text: &[u8], from: usize) -> usize {
    from + leading(&text[from..], |byte| !is_line_break(byte)).len()
}
