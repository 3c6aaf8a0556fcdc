//! Three-way merges of lines.

use std::io::Write;
use std::num::NonZeroU8;
use std::ops::Range;

use bstr::ByteSlice;
use gix::diff::blob::{Algorithm, InternedInput, Interner, Token};
use gix::merge::blob::builtin_driver::text::{self, ConflictStyle};

use super::histogram;

/// Git joins two conflicts that have no more lines than this between them.
const MAX_LINES_BETWEEN: usize = 3;

/// The first and last line of each conflict in our file, from 1.
pub(super) type Lines = Vec<(u32, u32)>;
/// Some lines of our file, and of theirs.
type Region = [Range<usize>; 2];

/// The places that Git would put between conflict markers. Where our file has no line, it is the next one.
pub(super) fn conflicts(base: &[u8], ours: &[u8], theirs: &[u8]) -> Lines {
    let mut interner = Interner::new(base.len() / 32);
    let [base, ours, theirs] =
        [base, ours, theirs].map(|text| Vec::from_iter(text.lines_with_terminator().map(|it| interner.intern(it))));
    let distinct = interner.num_tokens();

    let mut found: Vec<Region> = Vec::new();
    for [a, b] in changed_by_both(&base, [&ours, &theirs], distinct) {
        // What both have written alike is no part of a conflict.
        for hunk in histogram::diff(&ours[a.clone()], &theirs[b.clone()], distinct).hunks() {
            let within = |region: &Range<usize>, part: Range<u32>| {
                region.start + part.start as usize..region.start + part.end as usize
            };
            let (a, b) = (within(&a, hunk.before), within(&b, hunk.after));
            match found.last_mut() {
                Some([last_a, last_b])
                    if a.start - last_a.end <= MAX_LINES_BETWEEN
                        && ours[last_a.end..a.start] == theirs[last_b.end..b.start] =>
                {
                    (last_a.end, last_b.end) = (a.end, b.end);
                }
                _ => found.push([a, b]),
            }
        }
    }
    let lines = found.into_iter().map(|[range, _]| {
        let first = (range.start + 1).min(ours.len()).max(1);
        (first as u32, range.end.max(first) as u32)
    });
    lines.collect()
}

/// The merged text, with markers around any conflict.
pub(super) fn with_markers(base: &[u8], ours: &[u8], theirs: &[u8]) -> Vec<u8> {
    merge(base, ours, theirs, ConflictStyle::Merge)
}

fn merge(base: &[u8], ours: &[u8], theirs: &[u8], style: ConflictStyle) -> Vec<u8> {
    let conflict = text::Conflict::Keep { style, marker_size: NonZeroU8::MIN };
    let mut merged = Vec::new();
    text::Merge::new(&mut InternedInput::default(), ours, base, theirs, Algorithm::Histogram).run(
        &mut merged,
        Default::default(),
        conflict,
    );
    merged
}

/// The regions where changes of the two sides overlap or touch, and are not the same.
///
/// gix cannot be handed a diff. So it merges stand-ins for the files that have only one diff, which is Git's: a line of
/// the base becomes its number, and a new line its token.
fn changed_by_both(base: &[Token], sides: [&[Token]; 2], distinct: u32) -> Vec<Region> {
    let places = sides.map(|side| {
        let mut places = vec![None; base.len()];
        for (line, place) in histogram::unchanged(&histogram::diff(base, side, distinct), base.len(), side.len()) {
            places[line] = Some(place);
        }
        places
    });
    // Of a run of lines that neither side has changed, the last is enough.
    let is_needed = |line: usize| {
        !places.iter().all(|side| matches!(side[line..], [Some(this), Some(next), ..] if next == this + 1))
    };
    let unchanged = Vec::from_iter((0..base.len()).map(Some));
    let [base, ours, theirs] = [(base, &unchanged), (sides[0], &places[0]), (sides[1], &places[1])]
        .map(|(tokens, places)| stand_in(tokens, places, is_needed));

    let merged = merge(&base, &ours, &theirs, ConflictStyle::Diff3);
    let (mut lines, mut starts, mut regions) = (merged.lines(), [0, 0], Vec::new());
    while let Some(line) = lines.next() {
        if line == b"<" {
            let mut count_until = |marker: &[u8]| lines.by_ref().take_while(|line| *line != marker).count();
            let [ours, _base, theirs] = [count_until(b"|"), count_until(b"="), count_until(b">")];
            regions.push([starts[0]..starts[0] + ours, starts[1]..starts[1] + theirs]);
        } else if let Some(number) = line.to_str().ok().and_then(|line| line.parse::<usize>().ok()) {
            starts = [0, 1].map(|side| places[side][number].map_or(0, |place| place + 1));
        }
    }
    regions
}

/// `places` says where each line of the base is among `tokens`.
fn stand_in(tokens: &[Token], places: &[Option<usize>], is_needed: impl Fn(usize) -> bool) -> Vec<u8> {
    let mut kept = places.iter().enumerate().filter_map(|(line, place)| Some((line, (*place)?))).peekable();
    let mut text = Vec::new();
    for (place, token) in tokens.iter().enumerate() {
        // Writing to memory cannot fail.
        let _ = match kept.next_if(|(_, at)| *at == place) {
            Some((line, _)) if is_needed(line) => writeln!(text, "{line}"),
            Some(_) => Ok(()),
            None => writeln!(text, "new {}", token.0),
        };
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conflicts_have_the_lines_of_our_file() {
        // Each letter is a line.
        let cases: [(&str, &str, &str, &[_]); 11] = [
            ("abcdefg", "abcdXfg", "abcdYfg", &[(5, 5)]),
            ("abcdefg", "abcdXfg", "abcdXfg", &[]),
            ("abcdefg", "abXdefg", "abcdYfg", &[]),
            ("abcdefg", "abXdefg", "abcYefg", &[(3, 4)]),
            ("abcdefg", "12abcdXfg", "abcdYfg", &[(7, 7)]),
            ("abcdefg", "abcdXfg", "12abcdYfg", &[(5, 5)]),
            ("abcdefg", "XbcdXfg", "YbcdYfg", &[(1, 5)]),
            ("abcdefg", "XbcdeXg", "YbcdeYg", &[(1, 1), (6, 6)]),
            ("abcdefg", "abcdef", "abcdefY", &[(6, 6)]),
            ("", "abXd", "abYd", &[(3, 3)]),
            ("a", "", "Y", &[(1, 1)]),
        ];
        for (base, ours, theirs, expected) in cases {
            let [a, b, c] = [base, ours, theirs].map(|text| Vec::from_iter(text.bytes().flat_map(|it| [it, b'\n'])));
            assert_eq!(conflicts(&a, &b, &c), expected, "{base} {ours} {theirs}");
        }
    }
}
