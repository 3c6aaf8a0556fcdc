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

pub use credential_files::{SECRET_LIKE_PATTERNS, is_credential_file, is_credential_path};
pub use redact::{find_secret_like, redact, redact_value, redact_with};
pub use scan::{Secret, encoding_mark, scan};

/// The set of redaction rules that a manifest names. Each version includes the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "u64", into = "u64")]
pub enum RedactionVersion {
    V1,
    V2,
}

impl TryFrom<u64> for RedactionVersion {
    type Error = String;

    fn try_from(version: u64) -> Result<Self, String> {
        match version {
            1 => Ok(Self::V1),
            2 => Ok(Self::V2),
            _ => Err(format!("this saf knows redaction versions 1 and 2, not {version}")),
        }
    }
}

impl From<RedactionVersion> for u64 {
    fn from(version: RedactionVersion) -> Self {
        version as Self + 1
    }
}

/// Redacts a path or a command only if it holds a real token: `data/key=1/` must stay pasteable.
pub fn without_tokens(text: String) -> String {
    if scan(text.as_bytes()).is_empty() { text } else { redact(&text) }
}
