//! What a task has changed, counted against its budgets.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

pub const CHANGED_FILES: &str = "changed_files";
pub const DIFF_LINES: &str = "diff_lines";
pub const NETWORK_REQUESTS: &str = "network_requests";
pub const RUNTIME_MINUTES: &str = "runtime_minutes";
pub const TOOL_CALLS: &str = "tool_calls";
pub const SPEND: &str = "spend";

/// Every budget that a contract sets.
pub const DIMENSIONS: [&str; 10] = [
    RUNTIME_MINUTES,
    "attempts",
    "retries",
    TOOL_CALLS,
    "model_calls",
    NETWORK_REQUESTS,
    CHANGED_FILES,
    DIFF_LINES,
    "concurrent_children",
    SPEND,
];

/// The changed files and the changed lines, each with the name of its budget.
pub type Totals = [(&'static str, u64); 2];

/// Lines added and removed, by path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage(BTreeMap<String, u64>);

impl Usage {
    pub fn record(&mut self, path: String, lines: u64) {
        let total = self.0.entry(path).or_default();
        *total = total.saturating_add(lines);
    }

    /// Adds the work of a later commit on the same branch.
    pub fn add(&mut self, later: &Self) {
        for (path, lines) in &later.0 {
            self.record(path.clone(), *lines);
        }
    }

    /// Adds the work of another branch. A path that is counted already is skipped, so that a cherry-pick, a squash or a
    /// backup branch does not count twice.
    pub fn add_branch(&mut self, other: &Self) {
        for (path, lines) in &other.0 {
            self.0.entry(path.clone()).or_insert(*lines);
        }
    }

    pub fn totals(&self) -> Totals {
        [(CHANGED_FILES, self.0.len() as u64), (DIFF_LINES, self.0.values().fold(0, |sum, n| sum.saturating_add(*n)))]
    }
}

/// Whether Git takes `content` for binary: it has a NUL in its first 8,000 bytes.
pub fn is_binary(content: &[u8]) -> bool {
    content.iter().take(8000).any(|byte| *byte == 0)
}

/// Lines added plus lines removed, as `git diff --numstat` counts them.
pub fn changed_lines(old: &[u8], new: &[u8]) -> u64 {
    if is_binary(old) || is_binary(new) {
        return 0;
    }
    count_few_changes(old, new).unwrap_or_else(|| differing_lines(old, new).iter().map(Vec::len).sum()) as u64
}

/// The fast path of [`changed_lines`]; `None` if more than `MAX_EDITS` lines differ. It is the forward pass of Myers'
/// diff algorithm, run on byte offsets so that the texts need not be split into lines.
fn count_few_changes(old: &[u8], new: &[u8]) -> Option<usize> {
    const MAX_EDITS: usize = 64;
    let next_line = |text: &[u8], at: usize| text[at..].find_byte(b'\n').map_or(text.len(), |end| at + end + 1);
    // A diagonal is the number of lines removed minus the number added, with 0 at index `middle`. `reached` holds for
    // each the furthest offsets in `old` and `new` that the edits so far can reach.
    let (middle, mut reached) = (MAX_EDITS + 1, [(0, 0); 2 * MAX_EDITS + 3]);
    (0..=MAX_EDITS).find(|&edits| {
        (middle - edits..=middle + edits).step_by(2).any(|diagonal| {
            let (left, right) = (reached[diagonal - 1], reached[diagonal + 1]);
            let after_removal = (diagonal > middle - edits).then(|| (next_line(old, left.0), left.1));
            let after_addition = (diagonal < middle + edits).then(|| (right.0, next_line(new, right.1)));
            let (in_old, in_new) = after_removal.max(after_addition).unwrap_or_default();
            let same = common_lines_len(&old[in_old..], &new[in_new..]);
            reached[diagonal] = (in_old + same, in_new + same);
            reached[diagonal] == (old.len(), new.len())
        })
    })
}

/// The length in bytes of the whole lines that both start with.
fn common_lines_len(a: &[u8], b: &[u8]) -> usize {
    let in_chunks = 16 * a.as_chunks::<16>().0.iter().zip(b.as_chunks().0).take_while(|(a, b)| a == b).count();
    let same = in_chunks + a[in_chunks..].iter().zip(&b[in_chunks..]).take_while(|(a, b)| a == b).count();
    if same == a.len() && same == b.len() { same } else { a[..same].rfind_byte(b'\n').map_or(0, |end| end + 1) }
}

/// The lines removed, and the lines added.
pub fn differing_lines<'a>(old: &'a [u8], new: &'a [u8]) -> [Vec<&'a [u8]>; 2] {
    let [old, new] = [old, new].map(|content| content.lines_with_terminator().collect::<Vec<_>>());
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    for step in
        similar::capture_diff_slices(Algorithm::Myers, &old, &new).iter().filter(|step| step.tag() != DiffTag::Equal)
    {
        removed.extend(&old[step.old_range()]);
        added.extend(&new[step.new_range()]);
    }
    [removed, added]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_count_as_in_numstat() {
        assert_eq!(changed_lines(b"", b"a\nb"), 2);
        assert_eq!(changed_lines(b"a\nb\nc\n", b"a\nB\nc\n"), 2);
        assert_eq!(changed_lines(b"a\nb\n", b"b\na\n"), 2);
        assert_eq!(changed_lines(b"a\n", b"\0\n\n\n"), 0);
    }

    #[test]
    fn the_count_is_that_of_the_differing_lines() {
        let mut random = fastrand::Rng::with_seed(7);
        for round in 0..3000 {
            let mut text = || Vec::from_iter((0..random.usize(..=round / 30)).map(|_| b"ab\n\n"[random.usize(..4)]));
            let shared = text();
            let [old, new] = [(); 2].map(|()| [text(), shared.clone(), text()].concat());
            assert_eq!(changed_lines(&old, &new), differing_lines(&old, &new).concat().len() as u64);
        }
    }

    #[test]
    fn a_path_on_two_branches_counts_once() {
        let usage = |rows: &[(&str, u64)]| Usage(rows.iter().map(|(path, n)| ((*path).to_owned(), *n)).collect());
        let mut total = usage(&[("a", 5)]);
        total.add(&usage(&[("a", 1)]));
        total.add_branch(&usage(&[("a", 5), ("b", 2)]));
        assert_eq!(total.totals(), [(CHANGED_FILES, 2), (DIFF_LINES, 8)]);
    }
}
