//! Seeded random choices. They are the same on every platform, whatever its word size or byte order.

use std::ops::RangeInclusive;

pub struct Random(fastrand::Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn number(&mut self, range: RangeInclusive<u64>) -> u64 {
        self.0.u64(range)
    }

    pub fn one_in(&mut self, odds: u64) -> bool {
        self.number(1..=odds) == 1
    }

    pub fn pick<T: Clone, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.number(0..=N as u64 - 1) as usize].clone()
    }

    pub fn several<T, C: FromIterator<T>>(
        &mut self,
        count: RangeInclusive<u64>,
        mut make: impl FnMut(&mut Self) -> T,
    ) -> C {
        (0..self.number(count)).map(|_| make(self)).collect()
    }

    /// Any character, most often one on which encoders tend to differ.
    pub fn character(&mut self) -> char {
        if self.one_in(4) {
            return self.pick([
                '"',
                '\\',
                '/',
                '\0',
                '\r',
                '\n',
                '\u{1a}',
                '\u{7f}',
                '\u{301}',
                '\u{2028}',
                '\u{2029}',
                '\u{d7ff}',
                '\u{e000}',
                '\u{feff}',
                '\u{fffd}',
                '\u{ffff}',
                '\u{10000}',
                '\u{10ffff}',
            ]);
        }
        let range = self.pick([
            '\0'..='\u{1f}',
            ' '..='~',
            '\u{7f}'..='\u{ff}',
            '\u{100}'..='\u{d7ff}',
            '\u{e000}'..='\u{f8ff}',
            '\u{f900}'..='\u{ffff}',
            '\u{10000}'..='\u{1ffff}',
            '\u{f0000}'..='\u{10ffff}',
        ]);
        self.0.char(range)
    }

    pub fn text(&mut self, length: RangeInclusive<u64>) -> String {
        self.several(length, Self::character)
    }
}
