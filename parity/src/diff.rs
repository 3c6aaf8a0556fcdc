//! Shows bytes, and the first difference between two outputs, in ASCII so that every terminal prints the same.

use similar::{Algorithm, capture_diff_slices};

const CONTEXT_BYTES: usize = 48;
const EXCERPT_BYTES: usize = 160;

pub fn excerpt(bytes: &[u8]) -> String {
    match bytes.split_at_checked(EXCERPT_BYTES) {
        Some((start, [_, ..])) => format!("{}... ({} bytes)", escape(start), bytes.len()),
        _ => escape(bytes),
    }
}

/// A diff of the bytes around the first one that differs, with a line for each item or member.
pub fn first_difference(source: &str, expected: &str, actual: &str) -> String {
    let offset = expected.bytes().zip(actual.bytes()).take_while(|(a, b)| a == b).count();
    let (old, new) = (lines_around(expected, offset), lines_around(actual, offset));
    let operations = capture_diff_slices(Algorithm::Myers, &old, &new);
    let changes = operations.iter().flat_map(|operation| operation.iter_changes(&old, &new));
    let lines: String = changes.map(|change| format!("  {} {}\n", change.tag(), change.value())).collect();
    format!("  at byte {offset}, - {source}, + this encoder:\n{lines}")
}

fn lines_around(text: &str, offset: usize) -> Vec<String> {
    let window = &text.as_bytes()[offset.saturating_sub(CONTEXT_BYTES)..text.len().min(offset + CONTEXT_BYTES)];
    window.split_inclusive(|byte| b",\n".contains(byte)).map(escape).collect()
}

fn escape(bytes: &[u8]) -> String {
    let shown = |&byte: &u8| match byte {
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("<{byte:02x}>"),
    };
    bytes.iter().map(shown).collect()
}
