//! Puts the keys of a dict in order.

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::PyString;
use saf_canon::{ErrorKind, compare_utf16, write_string};

use crate::borrow::{Object, Reader};
use crate::encode_error::EncodeError;

/// The keys of a small dict, already sorted and escaped. The dicts in a list nearly always have the very same key
/// objects, so the next one can reuse this.
#[derive(Default)]
pub struct Shape<'s> {
    /// The members of the present dict, in its own order.
    members: Vec<(Object<'s>, Object<'s>)>,
    /// The text before each value, such as `,"key":`, joined in canonical order.
    openings: String,
    /// In canonical order: each opening, and the index of its member.
    order: Vec<SortKey<'s, (Range<usize>, usize)>>,
}

impl<'s> Shape<'s> {
    /// The keys of a larger dict seldom repeat, so its shape would only cost memory.
    pub const MAX_KEYS: usize = 64;

    /// Takes the members of the next dict, and sorts its keys only if they differ. Returns false if they are too many.
    #[inline]
    pub fn load(
        &mut self,
        reader: &Reader,
        mut members: impl Iterator<Item = (Object<'s>, Object<'s>)>,
        depth: usize,
    ) -> Result<bool, EncodeError> {
        for (index, known) in self.members.iter_mut().enumerate() {
            match members.next() {
                Some((key, value)) if key.as_ptr() == known.0.as_ptr() => known.1 = value,
                other => return self.rebuild(reader, index, other.into_iter().chain(members), depth),
            }
        }
        members
            .next()
            .map_or(Ok(true), |more| self.rebuild(reader, self.members.len(), [more].into_iter().chain(members), depth))
    }

    /// In canonical order: what comes before each value, its key, and the value.
    #[inline]
    pub fn members(&self) -> impl Iterator<Item = (&[u8], &'s str, Object<'s>)> {
        self.order.iter().map(|SortKey { key, with: (opening, index), .. }| {
            (&self.openings.as_bytes()[opening.clone()], *key, self.members[*index].1)
        })
    }

    #[inline(never)]
    fn rebuild(
        &mut self,
        reader: &Reader,
        kept: usize,
        rest: impl Iterator<Item = (Object<'s>, Object<'s>)>,
        depth: usize,
    ) -> Result<bool, EncodeError> {
        self.members.truncate(kept);
        self.members.extend(rest.take(Self::MAX_KEYS + 1 - kept));
        self.openings.clear();
        self.order.clear();
        if self.members.len() > Self::MAX_KEYS {
            self.members.clear();
            return Ok(false);
        }
        for (index, (key, _)) in self.members.iter().enumerate() {
            self.order.push(SortKey::new(reader, *key, (0..0, index))?);
        }
        sort(&mut self.order, depth)?;
        for member in &mut self.order {
            let start = self.openings.len();
            self.openings.extend((start > 0).then_some(','));
            write_string(&mut self.openings, member.key);
            self.openings.push(':');
            member.with.0 = start..self.openings.len();
        }
        Ok(true)
    }
}

/// A key that is known to be text, and what goes with it.
#[derive(Clone, Copy)]
pub struct SortKey<'s, T> {
    /// The key's first eight bytes as a number, for a quick sort. From the first byte that is not ASCII, all bits are
    /// set, since UTF-8 and UTF-16 sort differently there. Keys of equal rank are compared in full.
    rank: u64,
    pub key: &'s str,
    pub with: T,
}

impl<'s, T> SortKey<'s, T> {
    #[inline]
    pub fn new(reader: &Reader, key: Object<'s>, with: T) -> Result<Self, EncodeError> {
        let key = reader.text(key).ok_or_else(|| match key.is_instance_of::<PyString>() {
            true => ErrorKind::LoneSurrogate.into(),
            false => EncodeError::wrong_type(&key, "key", "a str"),
        })?;
        let short = || key.bytes().rev().fold(0, |word, byte| word >> 8 | u64::from(byte) << 56);
        let word = key.as_bytes().first_chunk().map_or_else(short, |head| u64::from_be_bytes(*head));
        let beyond_ascii = u64::MAX.unbounded_shr((word & 0x8080_8080_8080_8080).leading_zeros());
        Ok(Self { rank: word | beyond_ascii, key, with })
    }
}

/// Sorts keys canonically. Two keys with the same text, which subclasses of `str` allow, are an error.
pub fn sort<T>(members: &mut [SortKey<T>], depth: usize) -> Result<(), EncodeError> {
    members.sort_unstable_by_key(|member| member.rank);
    for alike in members.chunk_by_mut(|left, right| left.rank == right.rank).filter(|alike| alike.len() > 1) {
        alike.sort_unstable_by(|left, right| compare_utf16(left.key, right.key));
        if let Some(pair) = alike.windows(2).find(|pair| pair[0].key == pair[1].key) {
            return Err(EncodeError::from(ErrorKind::DuplicateKey).under(depth, |inner| inner.under_key(pair[0].key)));
        }
    }
    Ok(())
}
