//! Redacts and inspects whole JSON documents.

use std::collections::HashMap;

use saf_canon::JsonPath;
use serde_json::{Map, Value};

use super::fields::holds_secret;
use super::flags::is_secret_flag;
use super::markers::ASSIGNMENT;
use super::prose::is_secret_name;
use super::text::{is_secret_like, redact};
use crate::secrets::RedactionVersion::{self, V2};
use crate::secrets::bytes::is_base64url;

/// Redacts every key and string in `value`, by version 2 of the rules.
///
/// If two keys become the same, the later gets a number in front: `(2) [REDACTED:TOKEN]`.
pub fn redact_value(value: &Value) -> Value {
    match value {
        Value::String(text) => redact(text).into(),
        Value::Array(items) => (items.iter().enumerate())
            .map(|(index, item)| hide_or_redact(is_secret_argument(items, index), item))
            .collect(),
        Value::Object(members) => redact_members(members).into(),
        _ => value.clone(),
    }
}

fn hide_or_redact(is_secret: bool, value: &Value) -> Value {
    if is_secret { ASSIGNMENT.into() } else { redact_value(value) }
}

fn redact_members(members: &Map<String, Value>) -> Map<String, Value> {
    let mut redacted = Map::new();
    let mut renamed = Vec::new();
    for (key, value) in members {
        let value = hide_or_redact(is_secret_member(key, value), value);
        if is_secret_like(key, V2) {
            renamed.push((key, value));
        } else {
            redacted.insert(key.clone(), value);
        }
    }
    // Sorted, so that the numbers and the digest do not depend on the order of the input.
    renamed.sort_by_key(|(key, _)| *key);
    let mut last_numbers = HashMap::new();
    for (key, value) in renamed {
        let plain = redact(key);
        let number = last_numbers.entry(plain.clone()).or_insert(1_usize);
        let mut key = plain.clone();
        while redacted.contains_key(&key) {
            *number += 1;
            key = format!("({number}) {plain}");
        }
        redacted.insert(key, value);
    }
    redacted
}

/// Returns the place of the first key or string that `version` would redact, such as `$.a[2]`.
pub fn find_secret_like(value: &Value, version: RedactionVersion) -> Option<String> {
    find_place(value, version).map(|path| path.to_string())
}

fn find_place(value: &Value, version: RedactionVersion) -> Option<JsonPath> {
    let here_or_inside = |is_here: bool, value| match is_here {
        true => Some(JsonPath::default()),
        false => find_place(value, version),
    };
    match value {
        Value::String(text) => is_secret_like(text, version).then(JsonPath::default),
        Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| {
            let is_here = version >= V2 && is_secret_argument(items, index);
            Some(here_or_inside(is_here, item)?.under_index(index))
        }),
        Value::Object(members) => members.iter().find_map(|(key, value)| {
            let is_here = is_secret_like(key, version) || (version >= V2 && is_secret_member(key, value));
            Some(here_or_inside(is_here, value)?.under_key(&redact(key)))
        }),
        _ => None,
    }
}

/// Recognises `{"password": "…"}`. A key such as `src/token` is a path, not a field name.
fn is_secret_member(key: &str, value: &Value) -> bool {
    value.as_str().is_some_and(|text| holds_secret(text.as_bytes()))
        && key.bytes().all(is_base64url)
        && is_secret_name(key.as_bytes())
}

/// Recognises the second item of `["--password", "…"]`.
fn is_secret_argument(items: &[Value], index: usize) -> bool {
    matches!(
        &items[..=index],
        [.., Value::String(flag), Value::String(text)]
            if is_secret_flag(flag.as_bytes())
                && !text.starts_with('-')
                && holds_secret(text.as_bytes())
    )
}
