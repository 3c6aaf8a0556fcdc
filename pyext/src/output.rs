//! Buffers the many short pieces of a text, and gives them to a sink a few thousand bytes at a time.

use std::str::Utf8Error;

use saf_canon::{is_plain_ascii, write_escaped};

const SIZE: usize = 4096;
/// Up to this length a piece is copied in two moves, which is quicker than calling `memcpy`.
const SHORT: usize = 32;

pub struct Output<'s> {
    buffer: [u8; SIZE],
    filled: usize,
    /// How many bytes have been given to the sink.
    pub flushed: usize,
    sink: &'s mut dyn FnMut(&[u8]),
    escaped: String,
}

/// Copies between `N` and `2 * N` bytes, as the first `N` and the last `N`, which may overlap.
#[inline(always)]
fn copy_ends<const N: usize>(from: &[u8], to: &mut [u8]) {
    let last = from.len() - N;
    to[..N].copy_from_slice(&from[..N]);
    to[last..last + N].copy_from_slice(&from[last..]);
}

impl<'s> Output<'s> {
    #[inline]
    pub fn new(sink: &'s mut dyn FnMut(&[u8])) -> Self {
        Self { buffer: [0; SIZE], filled: 0, flushed: 0, sink, escaped: String::new() }
    }

    #[inline(never)]
    pub fn flush(&mut self) {
        (self.sink)(&self.buffer[..self.filled]);
        self.flushed += std::mem::take(&mut self.filled);
    }

    /// Reserves the next `length` bytes of the buffer. `length` is at most `SIZE`.
    #[inline(always)]
    fn next(&mut self, length: usize) -> &mut [u8] {
        if self.filled > SIZE - length {
            self.flush();
        }
        let start = self.filled;
        self.filled += length;
        &mut self.buffer[start..start + length]
    }

    #[inline(always)]
    pub fn byte(&mut self, byte: u8) {
        self.next(1)[0] = byte;
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        if bytes.len() <= SHORT { copy_short(bytes, self.next(bytes.len())) } else { self.long_bytes(bytes) }
    }

    #[inline(never)]
    fn long_bytes(&mut self, bytes: &[u8]) {
        bytes.chunks(SIZE).for_each(|chunk| self.next(chunk.len()).copy_from_slice(chunk));
    }

    /// Writes `text`, quoted and escaped. It fails if that is not UTF-8.
    #[inline(always)]
    pub fn string(&mut self, text: &[u8]) -> Result<(), Utf8Error> {
        if text.len() > SHORT || !is_plain_ascii(text) {
            return self.other_string(text);
        }
        if let [open, inside @ .., close] = self.next(text.len() + 2) {
            (*open, *close) = (b'"', b'"');
            copy_short(text, inside);
        }
        Ok(())
    }

    #[inline(never)]
    fn other_string(&mut self, text: &[u8]) -> Result<(), Utf8Error> {
        self.byte(b'"');
        self.unquoted(text).map(|()| self.byte(b'"'))
    }

    /// Writes a piece of a string, escaped but without quotes.
    pub fn unquoted(&mut self, text: &[u8]) -> Result<(), Utf8Error> {
        if is_plain_ascii(text) {
            self.long_bytes(text);
            return Ok(());
        }
        let text = str::from_utf8(text)?;
        let mut escaped = std::mem::take(&mut self.escaped);
        escaped.clear();
        write_escaped(&mut escaped, text);
        self.long_bytes(escaped.as_bytes());
        self.escaped = escaped;
        Ok(())
    }
}

#[inline(always)]
fn copy_short(from: &[u8], to: &mut [u8]) {
    match from.len() {
        16.. => copy_ends::<16>(from, to),
        8.. => copy_ends::<8>(from, to),
        4.. => copy_ends::<4>(from, to),
        2.. => copy_ends::<2>(from, to),
        1 => to[0] = from[0],
        0 => {}
    }
}
