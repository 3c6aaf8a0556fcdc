//! Writes the canonical form.

use serde_json::{Number, Value};

use crate::{CanonError, ErrorKind, MAX_DEPTH};
use crate::{compare_utf16, integer_from_f64, safe_integer, write_string};

/// Returns the canonical form of `value`: the bytes that are hashed.
pub fn canonicalize(value: &Value) -> Result<String, CanonError> {
    let mut out = String::new();
    write_value(&mut out, value, 0)?;
    Ok(out)
}

/// Returns the stored form of `value`: the canonical form and a newline.
pub fn write_form(value: &Value) -> Result<String, CanonError> {
    Ok(canonicalize(value)? + "\n")
}

pub(crate) fn write_value(out: &mut String, value: &Value, depth: usize) -> Result<(), CanonError> {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(true) => out.push_str("true"),
        Value::Bool(false) => out.push_str("false"),
        Value::Number(number) => out.push_str(itoa::Buffer::new().format(to_integer(number)?)),
        Value::String(text) => write_string(out, text),
        Value::Array(_) | Value::Object(_) if depth == MAX_DEPTH => {
            return Err(ErrorKind::TooDeep.into());
        }
        Value::Array(items) => write_array(out, items, depth)?,
        Value::Object(members) => write_object(out, members.iter().collect(), depth)?,
    }
    Ok(())
}

fn to_integer(number: &Number) -> Result<i64, ErrorKind> {
    match number.as_i64() {
        Some(integer) => safe_integer(integer),
        None => integer_from_f64(number.as_f64().ok_or(ErrorKind::NotFinite)?),
    }
}

fn write_array(out: &mut String, items: &[Value], depth: usize) -> Result<(), CanonError> {
    out.push('[');
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write_value(out, item, depth + 1).map_err(|error| error.under_index(index))?;
    }
    out.push(']');
    Ok(())
}

pub(crate) fn write_object(
    out: &mut String,
    mut members: Vec<(&String, &Value)>,
    depth: usize,
) -> Result<(), CanonError> {
    members.sort_unstable_by(|(left, _), (right, _)| compare_utf16(left, right));
    out.push('{');
    for (index, (key, value)) in members.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write_string(out, key);
        out.push(':');
        write_value(out, value, depth + 1).map_err(|error| error.under_key(key))?;
    }
    out.push('}');
    Ok(())
}
