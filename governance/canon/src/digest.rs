//! SHA-256 digests, in lowercase hex.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::encode::write_object;
use crate::string::hex_digits;
use crate::{CanonError, canonicalize};

/// Returns the digest of `bytes`.
pub fn sha256_hex(bytes: &[u8]) -> String {
    let mut digester = Digester::default();
    digester.update(bytes);
    digester.finish()
}

/// The digest of bytes that come in pieces.
#[derive(Default)]
pub struct Digester(Sha256);

impl Digester {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> String {
        let mut hex = String::with_capacity(64);
        hex.extend(self.0.finalize().into_iter().flat_map(hex_digits));
        hex
    }
}

/// Returns the digest of the canonical form of `value`.
pub fn digest(value: &Value) -> Result<String, CanonError> {
    Ok(sha256_hex(canonicalize(value)?.as_bytes()))
}

/// Returns the digest of `value` without its top-level `field`, if it has one.
///
/// This is what a document stores in its own digest field.
pub fn digest_without(value: &Value, field: &str) -> Result<String, CanonError> {
    digest_without_all(value, &[field])
}

/// Like [`digest_without`], for several fields.
pub fn digest_without_all(value: &Value, fields: &[&str]) -> Result<String, CanonError> {
    let Value::Object(members) = value else {
        return digest(value);
    };
    let kept = members.iter().filter(|(key, _)| !fields.contains(&key.as_str())).collect();
    let mut out = String::new();
    write_object(&mut out, kept, 0)?;
    Ok(sha256_hex(out.as_bytes()))
}
