//! Refuses a document that would not fit in memory. An allocation that fails later would abort the process.

use crate::{CanonError, ErrorKind, MAX_DEPTH};

/// A smaller document needs too little to be worth the scan.
const MIN_CHECKED_BYTES: usize = 64 << 10;

// The most bytes of memory that each part of a document can take. Each sums all the copies that saf may hold: the
// parsed value, the typed record, and the value and text that the record is written back to.
const VALUE: usize = 300;
const STRING: usize = 250;
const ARRAY: usize = 250;
const OBJECT: usize = 800;
const BYTE_OF_STRING: usize = 9;

/// Checks that enough memory can be allocated to work on the JSON in `text`. Only the first `max_values` values count,
/// since the parser stops there.
pub fn require_memory(text: &[u8], max_values: usize) -> Result<(), CanonError> {
    if text.len() < MIN_CHECKED_BYTES {
        return Ok(());
    }
    let (needed, mut reserved) = (estimate(text, max_values), Vec::<u8>::new());
    let outcome = reserved.try_reserve_exact(needed);
    // The buffer is never written to, so it takes only address space. `black_box` keeps the compiler from removing the
    // allocation.
    std::hint::black_box(&reserved);
    outcome.map_err(|_| ErrorKind::OutOfMemory { mebibytes: needed >> 20 }.into())
}

fn estimate(text: &[u8], max_values: usize) -> usize {
    let (mut needed, mut values, mut depth) = (0_usize, 0_usize, 0_usize);
    let mut bytes = text.iter().peekable();
    let is_in_word = |byte: &&u8| !b"\"[]{},: \t\r\n".contains(byte);
    while let Some(byte) = bytes.next().filter(|_| values <= max_values && depth <= MAX_DEPTH) {
        let own = match byte {
            b'"' => {
                let mut length = 0_usize;
                while let Some(byte) = bytes.next().filter(|byte| !matches!(byte, b'"' | b'\n')) {
                    bytes.next_if(|next| *byte == b'\\' && **next != b'\n');
                    length += 1;
                }
                while bytes.next_if(|byte| byte.is_ascii_whitespace()).is_some() {}
                let text = length.saturating_mul(BYTE_OF_STRING).saturating_add(STRING);
                if bytes.next_if_eq(&&b':').is_some() {
                    needed = needed.saturating_add(text);
                    continue;
                }
                text
            }
            b'[' | b'{' => {
                depth += 1;
                if *byte == b'[' { ARRAY } else { OBJECT }
            }
            b']' | b'}' => {
                depth = depth.saturating_sub(1);
                continue;
            }
            _ if is_in_word(&byte) => {
                while bytes.next_if(is_in_word).is_some() {}
                0
            }
            _ => continue,
        };
        (needed, values) = (needed.saturating_add(own).saturating_add(VALUE), values + 1);
    }
    needed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_counts_once() {
        for (text, expected) in [
            ("[ 10, true ]", 3 * VALUE + ARRAY),
            (r#"{"a" : "[\"{"}"#, 2 * VALUE + OBJECT + 2 * STRING + 4 * BYTE_OF_STRING),
            ("\"open\n0", 2 * VALUE + STRING + 4 * BYTE_OF_STRING),
        ] {
            assert_eq!(estimate(text.as_bytes(), usize::MAX), expected, "{text}");
        }
        assert_eq!(estimate(b"0 0 0 0 0", 2), 3 * VALUE);
    }
}
