//! The histogram diff, with Git's choice among equally good ones.
//!
//! gix has one too. But it sets aside the common start and end before it counts lines, and passes over other
//! candidates than Git does. In files with many equal lines it then pairs others, which makes a conflict or hides one.

use std::ops::Range;

use gix::diff::blob::{Algorithm, Diff, NoSliderHeuristic, Token};

/// Where every common line occurs more often than this, Git uses Myers's diff.
const MAX_OCCURRENCES: usize = 64;
/// The algorithm can take quadratic time. After looking at this many lines, the rest is left to Myers's too.
const MAX_STEPS: usize = 20_000_000;

type Region = [Range<usize>; 2];

/// The diff of two files whose lines are among `distinct` tokens.
pub(super) fn diff(before: &[Token], after: &[Token], distinct: u32) -> Diff {
    // A `Diff` cannot be built by hand. So gix compares numbers, which are equal only for the lines paired here.
    let number = |line: usize| Token(line as u32);
    let old = Vec::from_iter((0..before.len()).map(number));
    let mut new = Vec::from_iter((before.len()..before.len() + after.len()).map(number));
    for (old_line, new_line) in Histogram::new(before, after, distinct).pairs() {
        new[new_line] = old[old_line];
    }
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::Myers, &old, &new, (old.len() + new.len()) as u32);
    diff.postprocess_with(before, after, NoSliderHeuristic);
    diff
}

/// The lines that `diff` leaves unchanged, by their place in each file.
pub(super) fn unchanged(diff: &Diff, before: usize, after: usize) -> impl Iterator<Item = (usize, usize)> {
    let kept = (0..before).filter(|line| !diff.is_removed(*line as u32));
    kept.zip((0..after).filter(|line| !diff.is_added(*line as u32)))
}

enum Anchor {
    Run(Region),
    NothingInCommon,
    TooRepetitive,
}

struct Histogram<'t> {
    before: &'t [Token],
    after: &'t [Token],
    /// For each token, how often it is in the region of `before` at hand, and where first.
    counts: Vec<usize>,
    first: Vec<Option<usize>>,
    /// For each line of that region, the next one like it.
    next: Vec<Option<usize>>,
    steps: usize,
}

impl<'t> Histogram<'t> {
    fn new(before: &'t [Token], after: &'t [Token], distinct: u32) -> Self {
        let (counts, first) = (vec![0; distinct as usize], vec![None; distinct as usize]);
        Self { before, after, counts, first, next: vec![None; before.len()], steps: 0 }
    }

    /// Pairs the best run of common lines, and then does the same on each side of it.
    fn pairs(mut self) -> Vec<(usize, usize)> {
        let mut pairs = Vec::new();
        let mut regions = vec![[0..self.before.len(), 0..self.after.len()]];
        while let Some([old, new]) = regions.pop() {
            match self.anchor(&old, &new) {
                Anchor::NothingInCommon => {}
                Anchor::Run([old_run, new_run]) => {
                    regions.push([old.start..old_run.start, new.start..new_run.start]);
                    regions.push([old_run.end..old.end, new_run.end..new.end]);
                    pairs.extend(old_run.zip(new_run));
                }
                Anchor::TooRepetitive => {
                    let (before, after) = (&self.before[old.clone()], &self.after[new.clone()]);
                    let mut diff = Diff::default();
                    diff.compute_with(Algorithm::Myers, before, after, self.counts.len() as u32);
                    pairs.extend(unchanged(&diff, old.len(), new.len()).map(|(a, b)| (old.start + a, new.start + b)));
                }
            }
        }
        pairs
    }

    fn anchor(&mut self, old: &Range<usize>, new: &Range<usize>) -> Anchor {
        if old.is_empty() || new.is_empty() {
            return Anchor::NothingInCommon;
        }
        for line in old.clone().rev() {
            let token = self.before[line].0 as usize;
            self.next[line] = self.first[token].replace(line);
            self.counts[token] += 1;
        }
        self.steps += old.len() + new.len();
        let anchor = self.best_run(old, new);
        for token in &self.before[old.clone()] {
            (self.first[token.0 as usize], self.counts[token.0 as usize]) = (None, 0);
        }
        anchor
    }

    /// A run beats the best so far if it is longer, or has a rarer line.
    fn best_run(&mut self, old: &Range<usize>, new: &Range<usize>) -> Anchor {
        let (mut best, mut rarest, mut has_common) = ([0..0, 0..0], MAX_OCCURRENCES + 1, false);
        let mut line = new.start;
        while line < new.end {
            if self.steps > MAX_STEPS {
                return Anchor::TooRepetitive;
            }
            let token = self.after[line].0 as usize;
            has_common |= self.counts[token] > 0;
            let mut candidate = self.first[token].filter(|_| self.counts[token] <= rarest);
            let mut next_line = line + 1;
            while let Some(start) = candidate {
                let run = self.run_around([start, line], old, new);
                let count = self.before[run[0].clone()].iter().map(|token| self.counts[token.0 as usize]).min();
                let count = count.unwrap_or(usize::MAX);
                self.steps += run[0].len();
                next_line = next_line.max(run[1].end);
                candidate = std::iter::successors(Some(start), |at| self.next[*at]).find(|at| *at >= run[0].end);
                if run[0].len() > best[0].len().max(1) || count < rarest {
                    (best, rarest) = (run, count);
                }
            }
            line = next_line;
        }
        match has_common {
            false => Anchor::NothingInCommon,
            true if rarest > MAX_OCCURRENCES => Anchor::TooRepetitive,
            true => Anchor::Run(best),
        }
    }

    /// All the common lines around two equal ones.
    fn run_around(&self, [a, b]: [usize; 2], old: &Range<usize>, new: &Range<usize>) -> Region {
        let is_equal = |(a, b): &(&Token, &Token)| a == b;
        let above = self.before[old.start..a].iter().rev().zip(self.after[new.start..b].iter().rev());
        let up = above.take_while(is_equal).count();
        let down = self.before[a..old.end].iter().zip(&self.after[b..new.end]).take_while(is_equal).count();
        [a - up..a + down, b - up..b + down]
    }
}
