//! How strings are escaped and ordered.

use std::cmp::Ordering;

/// Appends `text` to `out`, quoted and escaped as in RFC 8785.
#[inline]
pub fn write_string(out: &mut String, text: &str) {
    out.push('"');
    if has_none(text.as_bytes(), needs_escape) {
        out.push_str(text);
    } else {
        write_escaped(out, text);
    }
    out.push('"');
}

/// Whether every byte is ASCII and needs no escape, as in nearly every string.
#[inline]
pub fn is_plain_ascii(bytes: &[u8]) -> bool {
    has_none(bytes, |byte| (byte.cast_signed() < 0x20) | (byte == b'"') | (byte == b'\\'))
}

#[inline(always)]
fn has_none(bytes: &[u8], is_special: impl Fn(u8) -> bool + Copy) -> bool {
    // Tests `N` bytes at a time. The last window overlaps the one before, so no loop over the remaining bytes is
    // needed.
    #[inline(always)]
    fn by_windows<const N: usize>(bytes: &[u8], is_special: impl Fn(u8) -> bool + Copy) -> bool {
        let is_clean = |window| is_clean::<N>(window, is_special);
        bytes.as_chunks::<N>().0.iter().all(is_clean) && bytes.last_chunk::<N>().is_some_and(is_clean)
    }
    match bytes.len() {
        16.. => by_windows::<16>(bytes, is_special),
        8.. => by_windows::<8>(bytes, is_special),
        4.. => by_windows::<4>(bytes, is_special),
        _ => !bytes.iter().copied().any(is_special),
    }
}

fn needs_escape(byte: u8) -> bool {
    (byte < 0x20) | (byte == b'"') | (byte == b'\\')
}

/// This has no early exit, so that the compiler can test all `N` bytes with one SIMD instruction.
fn is_clean<const N: usize>(window: &[u8; N], is_special: impl Fn(u8) -> bool) -> bool {
    !window.iter().fold(false, |any, byte| any | is_special(*byte))
}

/// Appends a piece of a string, without its quotes.
pub fn write_escaped(out: &mut String, text: &str) {
    let mut rest = text;
    loop {
        let (run, tail) = rest.split_at(unescaped_len(rest.as_bytes()));
        out.push_str(run);
        let Some(byte) = tail.bytes().next() else {
            break;
        };
        write_escape(out, byte);
        rest = &tail[1..];
    }
}

/// Returns how many leading bytes need no escape in a JSON string.
pub(crate) fn unescaped_len(bytes: &[u8]) -> usize {
    const CHUNK: usize = 16;
    let clean = bytes.as_chunks::<CHUNK>().0.iter().take_while(|chunk| is_clean(chunk, needs_escape)).count() * CHUNK;
    let rest = bytes[clean..].iter();
    clean + rest.take_while(|&&byte| !needs_escape(byte)).count()
}

fn write_escape(out: &mut String, byte: u8) {
    match byte {
        b'"' => out.push_str("\\\""),
        b'\\' => out.push_str("\\\\"),
        0x08 => out.push_str("\\b"),
        b'\t' => out.push_str("\\t"),
        b'\n' => out.push_str("\\n"),
        0x0c => out.push_str("\\f"),
        b'\r' => out.push_str("\\r"),
        _ => {
            out.push_str("\\u00");
            out.extend(hex_digits(byte));
        }
    }
}

pub(crate) fn hex_digits(byte: u8) -> [char; 2] {
    [byte >> 4, byte & 0xf].map(|nibble| char::from(b"0123456789abcdef"[usize::from(nibble)]))
}

/// Orders strings by UTF-16 code unit, which is the order of object keys.
#[inline]
pub fn compare_utf16(left: &str, right: &str) -> Ordering {
    // UTF-8 sorts the same way, except that U+E000 to U+FFFF (lead bytes EE and EF) must come
    // after the characters that UTF-16 writes with surrogates (lead bytes F0 to F4).
    let rank = |byte: u8| (matches!(byte, 0xee | 0xef), byte);
    match left.bytes().zip(right.bytes()).find(|(l, r)| l != r) {
        Some((l, r)) => rank(l).cmp(&rank(r)),
        None => left.len().cmp(&right.len()),
    }
}
