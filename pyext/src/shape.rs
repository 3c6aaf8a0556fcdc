//! Puts the keys of a dict in order.

use pyo3::prelude::*;
use pyo3::types::PyString;
use saf_canon::{ErrorKind, compare_utf16, write_string};

use crate::fault::Fault;
use crate::peek::Member;

/// The keys of a small dict, sorted and written. The records in a list nearly always have the very
/// same key objects, and then share this work.
#[derive(Default)]
pub struct Shape<'py> {
    keys: Vec<Bound<'py, PyAny>>,
    /// What comes before each value, one after the other.
    openings: String,
    /// In canonical order: where each opening ends, and the index of its member.
    order: Vec<(usize, usize)>,
}

impl<'py> Shape<'py> {
    /// A larger dict is a table and not a record, and its shape would only cost memory.
    pub const MOST_KEYS: usize = 64;

    /// Returns, in canonical order, what comes before each value, its key, and the index of its member.
    #[inline]
    pub fn fit(
        &mut self,
        members: &[Member<'py>],
        depth: usize,
    ) -> Result<impl Iterator<Item = (&str, &Bound<'py, PyAny>, usize)>, Fault> {
        let fits = self.keys.len() == members.len()
            && self.keys.iter().zip(members).all(|(known, (key, _))| known.as_ptr() == key.as_ptr());
        if !fits {
            self.learn(members, depth)?;
        }
        let (openings, keys, mut start) = (&self.openings, &self.keys, 0);
        Ok(self
            .order
            .iter()
            .map(move |(end, index)| (&openings[std::mem::replace(&mut start, *end)..*end], &keys[*index], *index)))
    }

    fn learn(&mut self, members: &[Member<'py>], depth: usize) -> Result<(), Fault> {
        let ranked = members.iter().enumerate().map(|(index, (key, _))| Ranked::new(*key, index));
        let mut sorted: Vec<_> = ranked.collect::<Result<_, _>>()?;
        sort(&mut sorted, depth)?;
        self.keys.clear();
        self.keys.extend(members.iter().map(|(key, _)| Borrowed::to_owned(*key)));
        self.openings.clear();
        self.order.clear();
        for (position, member) in sorted.iter().enumerate() {
            write_opening(&mut self.openings, member.text(), position);
            self.order.push((self.openings.len(), member.with));
        }
        Ok(())
    }
}

/// A key that is known to be text, and what goes with it.
pub struct Ranked<'py, T> {
    /// Orders keys as far as their first eight bytes do while they are ASCII.
    rank: u64,
    pub key: Bound<'py, PyAny>,
    pub with: T,
}

impl<'py, T> Ranked<'py, T> {
    #[inline]
    pub fn new(key: Borrowed<'_, 'py, PyAny>, with: T) -> Result<Self, Fault> {
        let key = Borrowed::to_owned(key);
        let bytes = text_of(&key)?.as_bytes();
        let short = || bytes.iter().rev().fold(0, |word, byte| word >> 8 | u64::from(*byte) << 56);
        let word = bytes.first_chunk().map_or_else(short, |head| u64::from_be_bytes(*head));
        let beyond_ascii = u64::MAX.unbounded_shr((word & 0x8080_8080_8080_8080).leading_zeros());
        Ok(Self { rank: word | beyond_ascii, key, with })
    }

    fn text(&self) -> &str {
        text_of(&self.key).unwrap_or_default()
    }
}

/// Subclasses of `str` can be different keys with the same text, which is a fault.
pub fn sort<T>(members: &mut [Ranked<T>], depth: usize) -> Result<(), Fault> {
    members.sort_unstable_by_key(|member| member.rank);
    for alike in members.chunk_by_mut(|left, right| left.rank == right.rank).filter(|alike| alike.len() > 1) {
        alike.sort_unstable_by(|left, right| compare_utf16(left.text(), right.text()));
        if let Some(twins) = alike.windows(2).find(|pair| pair[0].text() == pair[1].text()) {
            return Err(Fault::from(ErrorKind::DuplicateKey).under(depth, |error| error.under_key(twins[0].text())));
        }
    }
    Ok(())
}

#[inline]
pub fn text_of<'a>(key: &'a Bound<PyAny>) -> Result<&'a str, Fault> {
    let key =
        key.cast_exact::<PyString>().or_else(|_| key.cast()).map_err(|_| Fault::wrong_type(key, "key", "a str"))?;
    Ok(key.to_str().map_err(|_| ErrorKind::LoneSurrogate)?)
}

/// Writes what comes before the value of the member at `position`.
#[inline]
pub fn write_opening(out: &mut String, key: &str, position: usize) {
    if position > 0 {
        out.push(',');
    }
    write_string(out, key);
    out.push(':');
}
