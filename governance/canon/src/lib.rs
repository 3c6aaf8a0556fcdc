//! Canonical JSON and its digests.
//!
//! The canonical form is RFC 8785 restricted to safe integers, so that every language agrees on
//! its bytes without agreeing on how to print a float.
//!
//! ```
//! let value = saf_canon::parse(br#"{ "b": 1e2, "a": "\u00e9" }"#)?;
//! assert_eq!(saf_canon::canonicalize(&value)?, r#"{"a":"é","b":100}"#);
//! # Ok::<(), saf_canon::CanonError>(())
//! ```
//!
//! An encoder for other kinds of value gets the same bytes from [`write_string`],
//! [`compare_utf16`], [`safe_integer`] and [`integer_from_f64`].

mod digest;
mod encode;
mod error;
mod memory;
mod number;
mod parse;
mod path;
mod string;

pub use digest::{Digester, digest, digest_without, digest_without_all, sha256_hex};
pub use encode::{canonicalize, write_form};
pub use error::{CanonError, ErrorKind, Position};
pub use memory::require_memory;
pub use number::{integer_from_f64, safe_integer};
pub use parse::{canonicalize_text, parse, parse_up_to, strip_bom};
pub use path::JsonPath;
pub use serde_json::Value;
pub use string::{compare_utf16, is_plain_ascii, write_escaped, write_string};

/// The largest integer that a double tells apart from its neighbours: 2^53 − 1.
pub const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// How many arrays and objects may be open at once.
pub const MAX_DEPTH: usize = 128;

/// The size of the largest document that [`parse`] reads.
pub const MAX_DOCUMENT_BYTES: usize = 256 << 20;

/// How many values [`parse`] holds in memory.
pub const MAX_VALUES: usize = 5_000_000;
