//! Reads a document into a value.

use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::parser::{Parser, Start, read};
use crate::{CanonError, ErrorKind, MAX_VALUES, require_memory};

/// Reads one JSON document, and accepts it only if it has a canonical form.
///
/// Every number in the result is an integer, and keys keep the order of the input.
pub fn parse(bytes: &[u8]) -> Result<Value, CanonError> {
    parse_up_to(bytes, MAX_VALUES)
}

/// Like [`parse`], with another limit on the number of values.
pub fn parse_up_to(bytes: &[u8], mut values: usize) -> Result<Value, CanonError> {
    read(bytes, |parser| require_memory(bytes, values).and_then(|()| value(parser, 0, &mut values)))
}

fn value(parser: &mut Parser, depth: usize, values_left: &mut usize) -> Result<Value, CanonError> {
    *values_left =
        values_left.checked_sub(1).ok_or_else(|| parser.error_at(parser.offset(), ErrorKind::TooManyValues))?;
    match parser.start(depth)? {
        Start::Scalar(scalar) => Ok(scalar),
        Start::Array => {
            let mut items = Vec::new();
            while parser.has_item(items.len())? {
                items.push(value(parser, depth + 1, values_left).map_err(|error| error.under_index(items.len()))?);
            }
            items.shrink_to_fit();
            Ok(Value::Array(items))
        }
        Start::Object => {
            let mut members = Map::new();
            while let Some((key, offset)) = parser.key(members.len())? {
                let entry = members.entry(key);
                let Entry::Vacant(entry) = entry else {
                    return Err(parser.error_at(offset, ErrorKind::DuplicateKey).under_key(entry.key()));
                };
                let member = value(parser, depth + 1, values_left).map_err(|error| error.under_key(entry.key()))?;
                entry.insert(member);
            }
            Ok(Value::Object(members))
        }
    }
}
