//! Replaces secrets in text with `[REDACTED:LABEL]`.

mod assignments;
mod bearer;
mod documents;
mod fields;
mod flags;
mod markers;
mod text;
mod urls;
mod values;
mod wording;

pub use documents::{find_secret_like, redact_value};
pub use text::{redact, redact_with};
