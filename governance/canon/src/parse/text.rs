//! Turns a document into its canonical form without building its value, which can take forty times the memory.

use std::ops::Range;

use super::parser::{Parser, Start, read};
use crate::encode::write_value;
use crate::{CanonError, ErrorKind, compare_utf16, write_string};

/// Returns the canonical form of the document `bytes`, however many values it has.
pub fn canonicalize_text(bytes: &[u8]) -> Result<String, CanonError> {
    let mut out = String::new();
    read(bytes, |parser| value(parser, 0, &mut out))?;
    Ok(out)
}

/// Where one member of an object is in the input, in the buffer of keys and in the output. An object may have millions
/// of members, so these are `u32`, which the limit on a document's size allows.
struct Member {
    in_input: u32,
    in_keys: Range<u32>,
    /// With the comma after it.
    in_output: Range<u32>,
}

fn part<'t>(text: &'t str, range: &Range<u32>) -> &'t str {
    &text[range.start as usize..range.end as usize]
}

fn value(parser: &mut Parser, depth: usize, out: &mut String) -> Result<(), CanonError> {
    match parser.start(depth)? {
        Start::Scalar(scalar) => write_value(out, &scalar, depth),
        Start::Array => array(parser, depth, out),
        Start::Object => object(parser, depth, out),
    }
}

fn array(parser: &mut Parser, depth: usize, out: &mut String) -> Result<(), CanonError> {
    out.push('[');
    let mut index = 0;
    while parser.has_item(index)? {
        out.extend((index > 0).then_some(','));
        value(parser, depth + 1, out).map_err(|error| error.under_index(index))?;
        index += 1;
    }
    out.push(']');
    Ok(())
}

fn object(parser: &mut Parser, depth: usize, out: &mut String) -> Result<(), CanonError> {
    out.push('{');
    let (start, mut keys, mut members) = (out.len(), String::new(), Vec::new());
    while let Some((key, offset)) = parser.key(members.len())? {
        let (in_keys, in_output) = (keys.len() as u32, (out.len() - start) as u32);
        keys.push_str(&key);
        write_string(out, &key);
        out.push(':');
        value(parser, depth + 1, out).map_err(|error| error.under_key(&key))?;
        out.push(',');
        let (in_keys, in_output) = (in_keys..keys.len() as u32, in_output..(out.len() - start) as u32);
        members.push(Member { in_input: offset as u32, in_keys, in_output });
    }
    let key = |member: &Member| part(&keys, &member.in_keys);
    if !members.is_sorted_by(|left, right| compare_utf16(key(left), key(right)).is_lt()) {
        members.sort_unstable_by(|left, right| {
            compare_utf16(key(left), key(right)).then(left.in_input.cmp(&right.in_input))
        });
        let repeats = members.windows(2).filter(|pair| key(&pair[0]) == key(&pair[1])).map(|pair| &pair[1]);
        if let Some(repeat) = repeats.min_by_key(|member| member.in_input) {
            return Err(parser.error_at(repeat.in_input as usize, ErrorKind::DuplicateKey).under_key(key(repeat)));
        }
        let written = out.split_off(start);
        out.extend(members.iter().map(|member| part(&written, &member.in_output)));
    }
    out.truncate(out.len() - usize::from(!members.is_empty()));
    out.push('}');
    Ok(())
}
