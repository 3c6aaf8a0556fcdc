//! Writes the canonical form straight from Python objects.
//!
//! It reads what an object holds and calls none of its methods, so a subclass cannot change the bytes.

use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use saf_canon::{Digester, ErrorKind, MAX_DEPTH, MAX_DOCUMENT_BYTES, integer_from_f64, safe_integer};

use crate::borrow::{self, Object, Reader};
use crate::encode_error::EncodeError;
use crate::output::Output;
use crate::shape::{self, Shape, SortKey};

/// How many characters of a long string are read at once.
const PIECE: usize = 8192;

pub fn to_text(value: &Bound<PyAny>) -> PyResult<String> {
    let mut text = Some(Vec::new());
    encode(value, &mut |piece| {
        // A `Vec` that cannot grow aborts the process. Drop the text instead, and raise `MemoryError` below.
        text.take_if(|text| text.try_reserve(piece.len() + 1).is_err());
        text.iter_mut().for_each(|text| text.extend_from_slice(piece));
    })?;
    let text = text.ok_or_else(|| PyMemoryError::new_err("there is no memory for the canonical text"))?;
    Ok(String::from_utf8(text)?)
}

/// The digest, with no more than a piece of the text in memory at a time.
pub fn to_digest(value: &Bound<PyAny>) -> PyResult<String> {
    let mut digester = Digester::default();
    encode(value, &mut |piece| digester.update(piece))?;
    Ok(digester.finish())
}

fn encode(value: &Bound<PyAny>, sink: &mut dyn FnMut(&[u8])) -> PyResult<()> {
    let written = {
        #[expect(unsafe_code, reason = "the encoder runs no Python code, and reads only what `value` holds")]
        let reader = unsafe { Reader::begin(value.py()) }?;
        let mut encoder = Encoder {
            reader: &reader,
            out: Output::new(sink),
            open: Vec::with_capacity(16),
            shapes: Vec::new(),
            sorted: Vec::with_capacity(Shape::MAX_KEYS / 2),
            is_in_later_item: false,
        };
        encoder.value(value.as_borrowed()).and_then(|()| {
            encoder.out.flush();
            encoder.check_size()
        })
    };
    written.map_err(|error| error.raise(value.py()))
}

struct Encoder<'s, 'o> {
    reader: &'s Reader<'s>,
    out: Output<'o>,
    /// The addresses of the open containers.
    open: Vec<usize>,
    /// For each depth, the shape of the last dict there.
    #[expect(clippy::vec_box, reason = "each is taken out and put back for every dict")]
    shapes: Vec<Box<Shape<'s>>>,
    /// The members of the open dicts that are written without a shape.
    sorted: Vec<SortKey<'s, Object<'s>>>,
    /// Whether this is inside a list's second or later item. Only there are keys likely to repeat, so that a shape pays.
    is_in_later_item: bool,
}

impl<'s> Encoder<'s, '_> {
    #[inline(always)]
    fn value(&mut self, value: Object) -> Result<(), EncodeError> {
        // The exact types first: they are nearly all that occur, and the quickest to tell.
        if let Ok(text) = value.cast_exact::<PyString>() {
            if borrow::length(&text) > PIECE {
                return self.long_string(&text);
            }
            let written = self.reader.encoded(value).and_then(|text| self.out.string(text).ok());
            Ok(written.ok_or(ErrorKind::LoneSurrogate)?)
        } else if let Ok(integer) = value.cast_exact::<PyInt>() {
            self.integer(&integer)
        } else {
            self.other_value(&value)
        }
    }

    fn other_value(&mut self, value: &Bound<PyAny>) -> Result<(), EncodeError> {
        if let Ok(members) = value.cast_exact::<PyDict>() {
            self.dict(members)
        } else if let Ok(items) = value.cast_exact::<PyList>() {
            self.items(value, self.reader.items(items))
        } else if let Ok(truth) = value.cast::<PyBool>() {
            self.word(if truth.is_true() { "true" } else { "false" })
        } else if value.is_none() {
            self.word("null")
        } else {
            self.rare_value(value)
        }
    }

    #[inline(never)]
    fn rare_value(&mut self, value: &Bound<PyAny>) -> Result<(), EncodeError> {
        if let Ok(members) = value.cast::<PyDict>() {
            self.dict(members)
        } else if let Ok(items) = value.cast::<PyList>() {
            self.items(value, self.reader.items(items))
        } else if let Ok(items) = value.cast::<PyTuple>() {
            self.items(value, items.iter_borrowed())
        } else if let Ok(text) = value.cast::<PyString>() {
            self.long_string(text)
        } else if let Ok(integer) = value.cast::<PyInt>() {
            self.integer(integer)
        } else if let Ok(float) = value.cast::<PyFloat>() {
            self.word(itoa::Buffer::new().format(integer_from_f64(float.value())?))
        } else {
            Err(EncodeError::wrong_type(value, "value", "a dict, list, tuple, str, int, whole float, bool or None"))
        }
    }

    #[inline(always)]
    fn word(&mut self, word: &str) -> Result<(), EncodeError> {
        self.out.bytes(word.as_bytes());
        Ok(())
    }

    #[inline(always)]
    fn integer(&mut self, integer: &Bound<PyInt>) -> Result<(), EncodeError> {
        let integer = borrow::integer(integer).ok_or(ErrorKind::UnsafeInteger).and_then(safe_integer)?;
        self.word(itoa::Buffer::new().format(integer))
    }

    /// Reads a string in slices, since Python would keep the UTF-8 of the whole for as long as it lives.
    #[inline(never)]
    fn long_string(&mut self, text: &Bound<PyString>) -> Result<(), EncodeError> {
        self.out.byte(b'"');
        for start in (0..borrow::length(text)).step_by(PIECE) {
            let piece = borrow::slice(text, start, start + PIECE).map_err(|_| ErrorKind::TooLarge)?;
            let written = self.reader.encoded(piece.as_borrowed()).and_then(|text| self.out.unquoted(text).ok());
            written.ok_or(ErrorKind::LoneSurrogate)?;
            self.check_size()?;
        }
        self.word("\"")
    }

    /// Opens a list or a dict, and returns the depth of its content.
    #[inline(always)]
    fn enter(&mut self, container: &Bound<PyAny>, bracket: u8) -> Result<usize, EncodeError> {
        self.open.push(container.as_ptr().addr());
        self.out.byte(bracket);
        if self.open.len() > MAX_DEPTH { Err(self.too_deep()) } else { Ok(self.open.len()) }
    }

    #[inline(always)]
    fn leave(&mut self, bracket: u8) -> Result<(), EncodeError> {
        self.open.pop();
        self.out.byte(bracket);
        Ok(())
    }

    /// A cycle always reaches the depth limit, so it is looked for only here, and costs other values nothing.
    #[cold]
    fn too_deep(&self) -> EncodeError {
        let repeat = (1..self.open.len()).find(|depth| self.open[..*depth].contains(&self.open[*depth]));
        repeat.map_or(ErrorKind::TooDeep.into(), EncodeError::cycle)
    }

    fn items<'i>(&mut self, list: &Bound<PyAny>, items: impl Iterator<Item = Object<'i>>) -> Result<(), EncodeError> {
        let (depth, outer) = (self.enter(list, b'[')?, self.is_in_later_item);
        for (index, item) in items.enumerate() {
            if index > 0 {
                self.out.byte(b',');
                self.is_in_later_item = true;
            }
            self.value(item).map_err(|error| error.under(depth, |inner| inner.under_index(index)))?;
            self.check_size()?;
        }
        self.is_in_later_item = outer;
        self.leave(b']')
    }

    fn dict(&mut self, dict: &Bound<PyDict>) -> Result<(), EncodeError> {
        let depth = self.enter(dict, b'{')?;
        if !(self.is_in_later_item && self.members_by_shape(dict, depth)?) {
            self.members_by_sorting(dict, depth)?;
        }
        self.leave(b'}')
    }

    /// Writes the members in the order that their [`Shape`] has cached. Returns false, and writes nothing, if they
    /// are too many for one.
    #[inline(always)]
    fn members_by_shape(&mut self, dict: &Bound<PyDict>, depth: usize) -> Result<bool, EncodeError> {
        let mut shape = self.shapes.pop().unwrap_or_default();
        let fits = shape.load(self.reader, self.reader.members(dict), depth)?;
        for (opening, key, value) in shape.members() {
            self.out.bytes(opening);
            self.member(key, value, depth)?;
        }
        self.shapes.push(shape);
        Ok(fits)
    }

    #[inline(never)]
    fn members_by_sorting(&mut self, dict: &Bound<PyDict>, depth: usize) -> Result<(), EncodeError> {
        let start = self.sorted.len();
        for (key, value) in self.reader.members(dict) {
            self.sorted.push(SortKey::new(self.reader, key, value)?);
        }
        shape::sort(&mut self.sorted[start..], depth)?;
        for index in start..self.sorted.len() {
            let SortKey { key, with, .. } = self.sorted[index];
            if index > start {
                self.out.byte(b',');
            }
            self.out.string(key.as_bytes()).map_err(|_| ErrorKind::LoneSurrogate)?;
            self.out.byte(b':');
            self.member(key, with, depth)?;
        }
        self.sorted.truncate(start);
        Ok(())
    }

    #[inline(always)]
    fn member(&mut self, key: &str, value: Object, depth: usize) -> Result<(), EncodeError> {
        self.value(value).map_err(|error| error.under(depth, |inner| inner.under_key(key)))?;
        self.check_size()
    }

    /// A small value can hold the same list many times over, and so have a huge text.
    #[inline(always)]
    fn check_size(&self) -> Result<(), EncodeError> {
        if self.out.flushed > MAX_DOCUMENT_BYTES { Err(ErrorKind::TooLarge.into()) } else { Ok(()) }
    }
}
