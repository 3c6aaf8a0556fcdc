//! Finds secrets, to refuse a commit or to keep them out of a record.
//!
//! The two jobs lean opposite ways. [`scan`] stops someone's work, so it reports only what is
//! a secret by its shape. [`redact`] costs a few characters of a log, so it also goes by names
//! such as `PASSWORD=`.
//!
//! Every scanner is hand-written and linear in time: a hook cannot afford to compile regular
//! expressions each time it starts.

mod bytes;
mod credential_files;
mod key_body;
mod lookalikes;
mod private_keys;
mod redact;
mod scan;
mod shapes;
#[cfg(test)]
mod tests;
mod tokens;
mod version;

pub use credential_files::{SECRET_LIKE_PATTERNS, is_credential_file, is_credential_path};
pub use redact::{find_secret_like, redact, redact_value, redact_with};
pub use scan::{Secret, encoding_mark, scan};
pub use version::RedactionVersion;

/// Redacts a path or a command only if it holds a real token: `data/key=1/` must stay pasteable.
pub fn without_tokens(text: String) -> String {
    if scan(text.as_bytes()).is_empty() { text } else { redact(&text) }
}
