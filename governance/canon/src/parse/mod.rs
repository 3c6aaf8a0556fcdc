//! The strict reader.
//!
//! `serde_json` cannot do this job: it rounds a number before anyone can look at its digits.

mod scalar;
mod text;
mod tree;

use serde_json::Value;

pub use self::text::canonicalize_text;
pub use self::tree::{parse, parse_up_to};
use crate::{CanonError, ErrorKind, MAX_DEPTH, MAX_DOCUMENT_BYTES, Position};

/// Returns `bytes` without a leading UTF-8 byte order mark.
pub fn strip_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
}

/// Reads one document, whose one value `read_value` takes.
fn read<T>(bytes: &[u8], read_value: impl FnOnce(&mut Parser) -> Result<T, CanonError>) -> Result<T, CanonError> {
    if bytes.len() > MAX_DOCUMENT_BYTES {
        return Err(ErrorKind::TooLarge.into());
    }
    let bytes = strip_bom(bytes);
    // Of invalid text the valid start is read, to learn the path at which it breaks off.
    let text = str::from_utf8(bytes).unwrap_or_else(|_| bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()));
    let mut parser = Parser { text, offset: 0 };
    let document = read_value(&mut parser).and_then(|value| match parser.peek_token() {
        None => Ok(value),
        Some(_) => Err(parser.expected("the end of the document")),
    });
    match document {
        _ if text.len() == bytes.len() => document,
        Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEnd(_)) => {
            Err(error.with_kind(ErrorKind::InvalidUtf8))
        }
        _ => Err(parser.error_at(text.len(), ErrorKind::InvalidUtf8)),
    }
}

/// How a value starts. A container's content is still to be read.
enum Start {
    Array,
    Object,
    Scalar(Value),
}

struct Parser<'a> {
    text: &'a str,
    /// Invariant: on a character boundary, because every token starts and ends with ASCII.
    offset: usize,
}

impl<'a> Parser<'a> {
    fn start(&mut self, depth: usize) -> Result<Start, CanonError> {
        let scalar = match self.peek_token() {
            Some(b'[' | b'{') if depth == MAX_DEPTH => return Err(self.error_at(self.offset, ErrorKind::TooDeep)),
            Some(b'"') => Value::String(self.string()?),
            Some(b'-' | b'0'..=b'9') => Value::from(self.integer()?),
            _ if self.eat("[") => return Ok(Start::Array),
            _ if self.eat("{") => return Ok(Start::Object),
            _ if self.eat("true") => Value::Bool(true),
            _ if self.eat("false") => Value::Bool(false),
            _ if self.eat("null") => Value::Null,
            _ => return Err(self.expected("a value")),
        };
        Ok(Start::Scalar(scalar))
    }

    /// Goes on to the item `index` of an array, unless that has ended.
    fn has_item(&mut self, index: usize) -> Result<bool, CanonError> {
        let goes_on = !self.eat_token("]");
        if goes_on && index > 0 && !self.eat(",") {
            return Err(self.expected("`,` or `]`"));
        }
        Ok(goes_on)
    }

    /// Reads the key of the member `index` of an object, unless that has ended. Also returns where it starts.
    fn key(&mut self, index: usize) -> Result<Option<(String, usize)>, CanonError> {
        if self.eat_token("}") {
            return Ok(None);
        }
        if index > 0 && !self.eat(",") {
            return Err(self.expected("`,` or `}`"));
        }
        if self.peek_token() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        let start = self.offset;
        let key = self.string()?;
        if self.eat_token(":") { Ok(Some((key, start))) } else { Err(self.expected("`:`").under_key(&key)) }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    /// Skips white space and returns the byte after it.
    fn peek_token(&mut self) -> Option<u8> {
        while let [b' ' | b'\t' | b'\r' | b'\n', ..] = self.rest() {
            self.offset += 1;
        }
        self.rest().first().copied()
    }

    fn eat_token(&mut self, token: &str) -> bool {
        self.peek_token().is_some() && self.eat(token)
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text.as_bytes());
        if found {
            self.offset += text.len();
        }
        found
    }

    fn expected(&self, what: &'static str) -> CanonError {
        let kind = match self.rest() {
            [] => ErrorKind::UnexpectedEnd(what),
            _ => ErrorKind::UnexpectedCharacter(what),
        };
        self.error_at(self.offset, kind)
    }

    #[cold]
    fn error_at(&self, offset: usize, kind: ErrorKind) -> CanonError {
        CanonError::from(kind).at(Position::after(&self.text[..offset]))
    }
}
