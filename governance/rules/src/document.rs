//! Reading JSON documents into types, and writing them canonically.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;
use serde_json::Value;

/// What is wrong with a document, and where in it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DocumentError(pub String);

impl From<saf_canon::CanonError> for DocumentError {
    fn from(error: saf_canon::CanonError) -> Self {
        Self(error.to_string())
    }
}

impl From<serde_json::Error> for DocumentError {
    fn from(error: serde_json::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<serde_path_to_error::Error<serde_json::Error>> for DocumentError {
    fn from(error: serde_path_to_error::Error<serde_json::Error>) -> Self {
        match error.path().iter().next() {
            Some(_) if !error.inner().is_syntax() && !error.inner().is_eof() => {
                Self(format!("`{}`: {}", error.path(), error.inner()))
            }
            _ => error.into_inner().into(),
        }
    }
}

/// Reads a settings file. It uses serde's parser and not the strict one, since a key that saf ignores may hold a
/// fraction.
pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DocumentError> {
    let text = str::from_utf8(saf_canon::strip_bom(bytes))
        .map_err(|error| DocumentError(format!("byte {} is not UTF-8; save it as UTF-8", error.valid_up_to())))?;
    saf_canon::require_memory(bytes, usize::MAX)?;
    // Reject an array here, because serde would accept one as the fields of a struct.
    if text.trim_ascii_start().starts_with('[') {
        return Err(DocumentError("expected a JSON object at line 1".to_owned()));
    }
    // Tracking the JSON path would slow every hook, so the text is parsed again with it only after an error.
    serde_json::from_str(text).map_err(|error| {
        let located = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        located.map_or_else(Into::into, |_| error.into())
    })
}

pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, DocumentError> {
    from_value_or(value, &[])
}

/// Reads the object `value`, with `defaults` for the fields that it lacks. The defaults are not inserted into a copy,
/// because `value` may be very large.
pub(crate) fn from_value_or<T: DeserializeOwned>(
    value: &Value,
    defaults: &[(&str, Value)],
) -> Result<T, DocumentError> {
    let given = value.as_object().ok_or_else(|| DocumentError("expected a JSON object".to_owned()))?;
    let lacking = defaults.iter().filter(|(name, _)| !given.contains_key(*name)).map(|(name, value)| (*name, value));
    let fields = given.iter().map(|(name, value)| (name.as_str(), value)).chain(lacking);
    Ok(serde_path_to_error::deserialize(MapDeserializer::<_, serde_json::Error>::new(fields))?)
}

/// The first hundred `errors`, then a line that counts the rest. A large record can have millions.
pub(crate) fn first_few(errors: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut errors = errors.into_iter();
    let mut first = Vec::from_iter(errors.by_ref().take(100));
    let more = errors.count();
    if more > 0 {
        first.push(format!("and {more} more"));
    }
    first
}

/// The canonical text of `record` and a newline.
pub fn stored_form(record: &impl Serialize) -> Result<String, DocumentError> {
    Ok(saf_canon::write_form(&serde_json::to_value(record)?)?)
}

/// The digest of `record` without its own digest field.
pub fn digest_without(record: &impl Serialize, field: &str) -> Result<String, DocumentError> {
    Ok(saf_canon::digest_without(&serde_json::to_value(record)?, field)?)
}

/// The digest of a value that we built from strings and small numbers.
#[expect(clippy::expect_used, reason = "only fractions, huge numbers and deep nesting have no canonical form")]
pub(crate) fn digest_of_strings(value: &Value) -> String {
    saf_canon::digest(value).expect("a shallow value of strings is canonical")
}

/// The version of a stored format. Only 1 exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(try_from = "u64", into = "u64")]
pub struct Version1;

impl TryFrom<u64> for Version1 {
    type Error = String;

    fn try_from(version: u64) -> Result<Self, String> {
        match version {
            1 => Ok(Self),
            _ => Err(format!("this saf reads format version 1, not {version}; upgrade saf")),
        }
    }
}

impl From<Version1> for u64 {
    fn from(_: Version1) -> Self {
        1
    }
}
