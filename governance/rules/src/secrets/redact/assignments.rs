//! The value in `NAME=value`.

use super::values::ValueSpan;
use crate::secrets::bytes::{Span, collect_spans, is_word, trailing};

const NAME_PARTS: &[&str] = &["PASSWORD", "TOKEN", "KEY", "SECRET", "CREDENTIAL", "AUTH"];

pub fn find_assignments(text: &[u8]) -> Vec<Span> {
    collect_spans(memchr::memchr_iter(b'=', text), |equals| {
        let name = trailing(&text[..equals], is_word);
        NAME_PARTS.iter().find(|part| contains_in_any_case(name, part))?;
        Some(ValueSpan::at(text, equals + 1)?.outer)
    })
}

fn contains_in_any_case(name: &[u8], part: &str) -> bool {
    let mut windows = name.windows(part.len());
    windows.any(|window| window.eq_ignore_ascii_case(part.as_bytes()))
}
