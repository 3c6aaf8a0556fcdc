//! The tokens of a JSON document. `tree` and `text` each walk a document with this parser.

use serde_json::Value;

use crate::number::{Decimal, saturating_value};
use crate::string::unescaped_len;
use crate::{CanonError, ErrorKind, MAX_DEPTH, MAX_DOCUMENT_BYTES, Position};

/// Returns `bytes` without a leading UTF-8 byte order mark.
pub fn strip_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
}

/// Reads one document. `read_value` parses its top-level value, and only white space may follow that.
pub(super) fn read<T>(
    bytes: &[u8],
    read_value: impl FnOnce(&mut Parser) -> Result<T, CanonError>,
) -> Result<T, CanonError> {
    if bytes.len() > MAX_DOCUMENT_BYTES {
        return Err(ErrorKind::TooLarge.into());
    }
    let bytes = strip_bom(bytes);
    // If the bytes are not UTF-8, parse the valid start anyway, so that the error can name the JSON path of the bad
    // byte.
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
pub(super) enum Start {
    Array,
    Object,
    Scalar(Value),
}

pub(super) struct Parser<'a> {
    text: &'a str,
    /// Invariant: on a character boundary, because every token starts and ends with ASCII.
    offset: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn start(&mut self, depth: usize) -> Result<Start, CanonError> {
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

    /// Returns whether the array has an item at `index`, and consumes the `,` before it or the closing `]`.
    pub(super) fn has_item(&mut self, index: usize) -> Result<bool, CanonError> {
        let has_item = !self.eat_token("]");
        if has_item && index > 0 && !self.eat(",") {
            return Err(self.expected("`,` or `]`"));
        }
        Ok(has_item)
    }

    /// Reads the key and the `:` of the object's member at `index`. Returns the key and its offset; `None` at the
    /// closing `}`.
    pub(super) fn key(&mut self, index: usize) -> Result<Option<(String, usize)>, CanonError> {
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

    pub(super) fn offset(&self) -> usize {
        self.offset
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
    pub(super) fn error_at(&self, offset: usize, kind: ErrorKind) -> CanonError {
        CanonError::from(kind).at(Position::after(&self.text[..offset]))
    }

    /// Reads the string whose opening quote is next.
    fn string(&mut self) -> Result<String, CanonError> {
        self.offset += 1;
        let mut text = String::new();
        loop {
            let run_end = self.offset + unescaped_len(self.rest());
            text.push_str(&self.text[self.offset..run_end]);
            self.offset = run_end;
            match self.rest() {
                [b'"', ..] => break,
                [b'\\', ..] => text.push(self.escape()?),
                [] => return Err(self.expected("a closing `\"`")),
                _ => return Err(self.expected("a closing `\"` or an escape such as `\\n`")),
            }
        }
        self.offset += 1;
        Ok(text)
    }

    fn escape(&mut self) -> Result<char, CanonError> {
        let start = self.offset;
        self.offset += 1;
        if self.eat("u") {
            return self.unicode_escape(start);
        }
        let character = match self.rest().first() {
            Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return Err(self.expected("one of `\"\\/bfnrtu` after a backslash")),
        };
        self.offset += 1;
        Ok(character)
    }

    fn unicode_escape(&mut self, start: usize) -> Result<char, CanonError> {
        let first = self.code_unit()?;
        let is_high_surrogate = (0xd800..0xdc00).contains(&first);
        let second = if is_high_surrogate && self.eat("\\u") { Some(self.code_unit()?) } else { None };
        char::decode_utf16([first].into_iter().chain(second))
            .next()
            .and_then(Result::ok)
            .ok_or_else(|| self.error_at(start, ErrorKind::LoneSurrogate))
    }

    fn code_unit(&mut self) -> Result<u16, CanonError> {
        let mut unit = 0;
        for _ in 0..4 {
            let digit = self.rest().first().and_then(|&b| char::from(b).to_digit(16));
            unit = unit << 4 | digit.ok_or_else(|| self.expected("a hex digit"))? as u16;
            self.offset += 1;
        }
        Ok(unit)
    }

    fn integer(&mut self) -> Result<i64, CanonError> {
        let start = self.offset;
        let negative = self.eat("-");
        let whole = self.digits()?;
        if let [b'0', _, ..] = whole {
            let kind = ErrorKind::UnexpectedCharacter("a number without a leading zero");
            return Err(self.error_at(start, kind));
        }
        let decimal = Decimal {
            negative,
            whole,
            fraction: if self.eat(".") { self.digits()? } else { &[] },
            exponent: self.exponent()?,
        };
        decimal.to_integer().map_err(|kind| self.error_at(start, kind))
    }

    fn exponent(&mut self) -> Result<i64, CanonError> {
        if !self.eat("e") && !self.eat("E") {
            return Ok(0);
        }
        let negative = !self.eat("+") && self.eat("-");
        let magnitude = saturating_value(self.digits()?);
        Ok(if negative { -magnitude } else { magnitude })
    }

    fn digits(&mut self) -> Result<&'a [u8], CanonError> {
        let rest = self.rest();
        let count = rest.iter().take_while(|b| b.is_ascii_digit()).count();
        if count == 0 {
            return Err(self.expected("a digit"));
        }
        self.offset += count;
        Ok(&rest[..count])
    }
}
