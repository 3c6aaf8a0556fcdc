//! The markers that replace redacted text.

pub const ASSIGNMENT: &str = "[REDACTED:ASSIGNMENT]";
pub const PRIVATE_KEY: &str = "[REDACTED:PRIVATE_KEY]";
pub const TOKEN: &str = "[REDACTED:TOKEN]";
pub const URL_CREDENTIALS: &str = "[REDACTED:URL_CREDENTIALS]";

/// Returns what follows the marker that `text` starts with.
pub fn strip_marker(text: &[u8]) -> Option<&[u8]> {
    let markers = [ASSIGNMENT, PRIVATE_KEY, TOKEN, URL_CREDENTIALS];
    markers.iter().find_map(|marker| text.strip_prefix(marker.as_bytes()))
}

/// Tells whether `text` starts with a marker that no letter or digit follows.
pub fn is_redacted(text: &[u8]) -> bool {
    strip_marker(text).is_some_and(|after| !after.first().is_some_and(u8::is_ascii_alphanumeric))
}
