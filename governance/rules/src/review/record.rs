//! What all review records share: a schema, their own digest, and no secret.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::document;
use crate::secrets::{self, RedactionVersion};

pub trait Record: Serialize + DeserializeOwned {
    /// The field that holds the record's own digest, if it has one.
    const DIGEST_FIELD: Option<&'static str>;

    /// The other fields that the digest leaves out.
    const UNHASHED: &'static [&'static str] = &[];

    /// What is wrong with the record beyond its schema and digest.
    fn faults(&self) -> Vec<String> {
        Vec::new()
    }

    fn redaction_version(&self) -> RedactionVersion {
        RedactionVersion::V2
    }

    /// Returns the record, or everything that is wrong with it. No message quotes a secret.
    fn read(value: &Value) -> Result<Self, Vec<String>> {
        let record: Self = document::from_value(value).map_err(|error| vec![secrets::redact(&error.0)])?;
        let mut faults = Vec::new();
        // serde also fills a nested struct from an array.
        if json!(record) != *value {
            faults.push("a field does not have the form that the schema gives it".to_owned());
        }
        if let Some(field) = Self::DIGEST_FIELD.filter(|field| value[*field] != own_digest::<Self>(value, field)) {
            faults.push(format!("`{field}` does not match the record"));
        }
        if let Some(place) = secrets::find_secret_like(value, record.redaction_version()) {
            faults.push(format!("`{place}` holds secret-like text"));
        }
        faults.extend(record.faults().iter().map(|fault| secrets::redact(fault)));
        if faults.is_empty() { Ok(record) } else { Err(faults) }
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, Vec<String>> {
        Self::read(&saf_canon::parse(bytes).map_err(|error| vec![secrets::redact(&error.to_string())])?)
    }

    /// Everything that is wrong with a record.
    fn verify(value: &Value) -> Vec<String> {
        Self::read(value).err().unwrap_or_default()
    }

    /// Gives `value` its digest, and returns it if it is then a valid record.
    fn seal_value(mut value: Value) -> Result<Self, Vec<String>> {
        if let Some(field) = Self::DIGEST_FIELD.filter(|_| value.is_object()) {
            value[field] = own_digest::<Self>(&value, field).into();
        }
        Self::read(&value)
    }
}

/// Empty, and so equal to no digest, if `value` has no canonical form.
fn own_digest<R: Record>(value: &Value, field: &str) -> String {
    saf_canon::digest_without_all(value, &[&[field], R::UNHASHED].concat()).unwrap_or_default()
}
