//! The hunks between two texts, as a merge would find them.

use bstr::ByteSlice;
use gix::diff::blob::Interner;
use saf_rules::forecast::Edits;

use super::file::is_binary;
use super::histogram;

/// `None` if one of them is binary.
pub fn edits_between(old: &[u8], new: &[u8]) -> Option<Edits> {
    if is_binary(old) || is_binary(new) {
        return None;
    }
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines_with_terminator()));
    let mut interner = Interner::new(old.len());
    let [before, after] = [&old, &new].map(|lines| Vec::from_iter(lines.iter().map(|line| interner.intern(*line))));
    let diff = histogram::diff(&before, &after, interner.num_tokens());
    let hunks = diff.hunks().map(|it| [it.before, it.after].map(|lines| lines.start as usize..lines.end as usize));
    Some(Edits::new(&old, &new, hunks))
}
