//! The hunks of a change to a text file, as hashes. They are also placed by the lines around them, so that changes to
//! different versions of the file can be compared.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::hash::quick_hash;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Edits(Vec<Hunk>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Hunk {
    /// The number of lines above it.
    start: usize,
    /// The line above it, each line that it removes, and the line below it.
    place: Vec<u32>,
    /// All that it removes and adds.
    text: u64,
}

/// Hashes of the hunks at which two changes overlap or touch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Contact {
    /// It stays the same while the first change only rewords its side of a conflict.
    pub rough: u64,
    pub exact: u64,
}

impl Hunk {
    fn end(&self) -> usize {
        self.start + self.place.len().saturating_sub(2)
    }
}

impl Edits {
    /// Each of `hunks` is a range of the `old` lines, and the range of the `new` ones that replaces it.
    pub fn new(old: &[&[u8]], new: &[&[u8]], hunks: impl IntoIterator<Item = [Range<usize>; 2]>) -> Self {
        let hunk = |[removed, added]: [Range<usize>; 2]| {
            let lines = (removed.start..removed.end + 2).map(|line| old.get(line.checked_sub(1)?));
            Hunk {
                start: removed.start,
                place: lines.map(|line| quick_hash(line) as u32).collect(),
                text: quick_hash((old.get(removed), new.get(added))),
            }
        };
        Self(hunks.into_iter().map(hunk).collect())
    }

    /// Whether this change makes all of `other`, which is to the same version.
    pub fn contains(&self, other: &Self) -> bool {
        let mut own = self.0.iter();
        other.0.iter().all(|hunk| own.any(|it| it == hunk))
    }

    /// Whether this change overlaps or touches every hunk of `other`, which is to the same version.
    pub fn reaches(&self, other: &Self) -> bool {
        other.0.iter().all(|hunk| self.0.iter().any(|own| own.start <= hunk.end() && hunk.start <= own.end()))
    }

    /// Whether this is `other` made again on another version. Of two additions at one place, a union keeps both, so one
    /// of the lines around a hunk may differ.
    pub fn repeats(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&Hunk, &Hunk)| {
            a.text == b.text && (a.place.first() == b.place.first() || a.place.last() == b.place.last())
        };
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(is_same)
    }

    /// `None` if the two changes touch nowhere, so that Git merges them.
    pub fn contact(&self, other: &Self) -> Option<Contact> {
        // Hunks touch if they share the gap between two lines.
        let gaps = other.0.iter().flat_map(|hunk| hunk.place.windows(2).map(move |gap| (gap, hunk)));
        let (gaps, mut contact) = (HashMap::<_, _>::from_iter(gaps), None);
        for own in &self.0 {
            for (gap, hunk) in own.place.windows(2).filter_map(|gap| gaps.get_key_value(gap)) {
                let Contact { rough, exact } = contact.unwrap_or_default();
                let rough = quick_hash((rough, gap, own.start, hunk.text, own.text == hunk.text));
                contact = Some(Contact { rough, exact: quick_hash((exact, rough, own.text)) });
            }
        }
        contact
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a line. Each hunk is the range that it removes, and its new lines.
    fn edits(old: &str, hunks: &[(usize, usize, &str)]) -> Edits {
        let (mut new, mut ranges) = (Vec::new(), Vec::new());
        for (start, end, added) in hunks {
            ranges.push([*start..*end, new.len()..new.len() + added.len()]);
            new.extend(added.as_bytes().chunks(1));
        }
        Edits::new(&Vec::from_iter(old.as_bytes().chunks(1)), &new, ranges)
    }

    #[test]
    fn hunks_touch_where_git_would_conflict() {
        for (case, ours, theirs, expected) in [
            ("one line", (1, 2, "x"), (1, 2, "y"), true),
            ("neighbours", (1, 2, "x"), (2, 3, "y"), true),
            ("a line between", (1, 2, "x"), (3, 4, "y"), false),
            ("two additions at the end", (5, 5, "x"), (5, 5, "y"), true),
            ("the start and the end", (0, 0, "x"), (5, 5, "y"), false),
            ("an addition inside a removal", (2, 2, "x"), (0, 4, ""), true),
        ] {
            assert_eq!(edits("abcde", &[ours]).contact(&edits("abcde", &[theirs])).is_some(), expected, "{case}");
        }
        let with = |text| edits("abc", &[(1, 2, text)]).contact(&edits("abc", &[(1, 2, "y")])).unwrap();
        assert_eq!(with("x").rough, with("z").rough);
        assert_ne!(with("x").exact, with("z").exact);
        assert_ne!(with("x").rough, with("y").rough);
    }

    #[test]
    fn the_same_text_between_the_same_lines_elsewhere_is_another_change() {
        let change = edits("abab", &[(1, 1, "x")]);
        for (case, hunk, expected) in [
            ("itself", (1, 1, "x"), (true, true)),
            ("elsewhere", (3, 3, "x"), (false, false)),
            ("with the next line", (1, 2, "xy"), (false, true)),
        ] {
            let other = edits("abab", &[hunk]);
            assert_eq!((other.contains(&change), other.reaches(&change)), expected, "{case}");
        }
    }

    #[test]
    fn a_change_is_found_among_others_and_on_another_version() {
        let change = edits("abcde", &[(1, 2, "x"), (5, 5, "y")]);
        assert!(edits("abcde", &[(1, 2, "x"), (3, 4, "z"), (5, 5, "y")]).contains(&change));
        assert!(!edits("abcde", &[(1, 2, "x")]).contains(&change));
        assert!(!edits("abcde", &[(1, 2, "x"), (4, 4, "y")]).contains(&change));
        assert!(edits("zabcdef", &[(2, 3, "x"), (7, 7, "y")]).repeats(&change));
        assert!(!edits("abcde", &[(1, 2, "x"), (3, 3, "y")]).repeats(&change));
    }
}
