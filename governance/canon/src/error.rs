//! Why a document has no canonical form, and where.

use std::fmt;

use crate::{JsonPath, MAX_DEPTH, MAX_DOCUMENT_BYTES, MAX_SAFE_INTEGER, MAX_VALUES};

/// What is wrong. No variant holds any of the input, which may be secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ErrorKind {
    #[error("document too large, expected at most {} MiB", MAX_DOCUMENT_BYTES >> 20)]
    TooLarge,
    #[error("too many values, expected at most {MAX_VALUES} in a record")]
    TooManyValues,
    #[error("too large for the memory that this process may use, expected about {mebibytes} MiB to be free")]
    OutOfMemory { mebibytes: usize },
    #[error("nesting too deep, expected at most {MAX_DEPTH} levels")]
    TooDeep,
    #[error("invalid byte, expected utf-8")]
    InvalidUtf8,
    #[error("unexpected character, expected {0}")]
    UnexpectedCharacter(&'static str),
    #[error("unexpected end of input, expected {0}")]
    UnexpectedEnd(&'static str),
    #[error("fraction, expected an integer")]
    Fraction,
    #[error("non-finite number, expected an integer")]
    NotFinite,
    #[error("number out of range, expected an integer within ±{MAX_SAFE_INTEGER}")]
    UnsafeInteger,
    #[error("duplicate key, expected each key once")]
    DuplicateKey,
    #[error("lone surrogate, expected a high one followed by a low one")]
    LoneSurrogate,
    #[error("value that contains itself, expected a tree")]
    Cycle,
}

/// A place in a text. Both numbers count from 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    /// Returns the position that follows `before`.
    pub(crate) fn after(before: &str) -> Self {
        let last_line = before.rsplit_once('\n').map_or(before, |(_, last)| last);
        Self { line: before.bytes().filter(|&b| b == b'\n').count() + 1, column: last_line.chars().count() + 1 }
    }
}

/// An [`ErrorKind`] and its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CanonError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    position: Option<Position>,
    path: JsonPath,
}

impl CanonError {
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Returns the line and column, if the error came from reading text.
    pub fn position(&self) -> Option<Position> {
        self.0.position
    }

    pub fn path(&self) -> &JsonPath {
        &self.0.path
    }

    /// Records that the error happened in the member `key` of an object.
    #[must_use]
    pub fn under_key(mut self, key: &str) -> Self {
        self.0.path = self.0.path.under_key(key);
        self
    }

    /// Records that the error happened in the item `index` of an array.
    #[must_use]
    pub fn under_index(mut self, index: usize) -> Self {
        self.0.path = self.0.path.under_index(index);
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn at(mut self, position: Position) -> Self {
        self.0.position = Some(position);
        self
    }
}

impl From<ErrorKind> for CanonError {
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(Details { kind, position: None, path: JsonPath::default() }))
    }
}

impl fmt::Display for CanonError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Position { line, column }) = self.position() {
            write!(f, "line {line}, column {column}, ")?;
        }
        write!(f, "at `{}`: {}", self.path(), self.kind())
    }
}

impl std::error::Error for CanonError {}
