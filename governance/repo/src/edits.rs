//! Compares two texts line by line.

use bstr::ByteSlice;
use gix::diff::blob::{Algorithm, Diff, InternedInput, sources::byte_lines};
use saf_rules::forecast::Edits;

/// Git looks this far for the zero byte that makes a file binary.
const SNIFFED_BYTES: usize = 8000;

/// `None` if one of them is binary.
pub fn edits_between(old: &[u8], new: &[u8]) -> Option<Edits> {
    if [old, new].iter().any(|text| text[..text.len().min(SNIFFED_BYTES)].contains(&0)) {
        return None;
    }
    let input = InternedInput::new(byte_lines(old), byte_lines(new));
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_no_heuristic(&input);
    let hunks = diff.hunks().map(|it| [it.before, it.after].map(|lines| lines.start as usize..lines.end as usize));
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines_with_terminator()));
    Some(Edits::new(&old, &new, hunks))
}
