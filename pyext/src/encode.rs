//! Writes the canonical form straight from Python objects.
//!
//! It reads what an object holds and calls none of its methods, so a subclass cannot change the bytes.
//! So no Python code runs until the first fault, and after that it touches only objects that it owns.

#![expect(unsafe_code, reason = "it keeps the promise that `peek` asks for")]

use pyo3::prelude::*;

use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use saf_canon::{CanonError, Digester, ErrorKind, MAX_DEPTH, MAX_DOCUMENT_BYTES};
use saf_canon::{integer_from_f64, safe_integer, write_escaped, write_string};

use crate::fault::Fault;
use crate::peek::{self, Member, Object};
use crate::shape::{self, Ranked, Shape};

/// How much text is held before it is hashed, and how many characters of a long string are read at once.
const PIECE: usize = 8192;

pub fn to_text(value: &Bound<PyAny>) -> PyResult<String> {
    Ok(Encoder::run(value, None)?.text)
}

/// The digest, with no more than a piece of the text in memory at a time.
pub fn to_digest(value: &Bound<PyAny>) -> PyResult<String> {
    let Encoder { text, digester, .. } = Encoder::run(value, Some(Digester::default()))?;
    let mut digester = digester.unwrap_or_default();
    digester.update(text.as_bytes());
    Ok(digester.finish())
}

struct Encoder<'py> {
    text: String,
    digester: Option<Digester>,
    hashed: usize,
    /// The addresses of the open containers.
    open: Vec<usize>,
    /// For each depth, room for a dict's members, and the shape of the last dict there.
    #[expect(clippy::vec_box, reason = "each is taken out and put back for every dict")]
    spare: Vec<Box<(Vec<Member<'py>>, Shape<'py>)>>,
    /// The members of the open dicts that have no shape, the next one last.
    sorted: Vec<Ranked<'py, Object<'py>>>,
    /// Whether this is in a list's second or later item, whose keys have probably been seen.
    is_repeat: bool,
}

impl<'py> Encoder<'py> {
    fn run(value: &Bound<'py, PyAny>, digester: Option<Digester>) -> PyResult<Self> {
        let mut encoder = Self {
            text: String::with_capacity(PIECE / 2),
            digester,
            hashed: 0,
            open: Vec::with_capacity(16),
            spare: Vec::new(),
            sorted: Vec::with_capacity(Shape::MOST_KEYS),
            is_repeat: false,
        };
        encoder.value(value).and_then(|()| encoder.drain_now()).map_err(|fault| fault.raise(value.py()))?;
        Ok(encoder)
    }

    #[inline(always)]
    fn value(&mut self, value: &Bound<'py, PyAny>) -> Result<(), Fault> {
        // The exact types first: they are nearly all that occur, and the quickest to tell.
        if let Ok(text) = value.cast_exact::<PyString>() {
            self.string(text)
        } else if let Ok(integer) = value.cast_exact::<PyInt>() {
            self.integer(integer)
        } else {
            self.other_value(value)
        }
    }

    fn other_value(&mut self, value: &Bound<'py, PyAny>) -> Result<(), Fault> {
        if let Ok(members) = value.cast::<PyDict>() {
            let is_record = self.is_repeat && members.len() <= Shape::MOST_KEYS;
            self.container(value, |encoder| if is_record { encoder.record(members) } else { encoder.table(members) })
        } else if let Ok(items) = value.cast::<PyList>() {
            // SAFETY: `items` returns at the first fault.
            self.container(value, |encoder| encoder.items(unsafe { peek::items(items) }))
        } else if value.is_none() {
            self.word("null")
        } else if let Ok(truth) = value.cast::<PyBool>() {
            self.word(if truth.is_true() { "true" } else { "false" })
        } else if let Ok(items) = value.cast::<PyTuple>() {
            self.container(value, |encoder| encoder.items(items.iter_borrowed()))
        } else if let Ok(text) = value.cast::<PyString>() {
            self.long_string(text)
        } else if let Ok(integer) = value.cast::<PyInt>() {
            self.integer(integer)
        } else if let Ok(float) = value.cast::<PyFloat>() {
            self.word(itoa::Buffer::new().format(integer_from_f64(float.value())?))
        } else {
            Err(Fault::wrong_type(&value.clone(), "value", "a dict, list, tuple, str, int, whole float, bool or None"))
        }
    }

    #[inline]
    fn word(&mut self, word: &str) -> Result<(), Fault> {
        self.text.push_str(word);
        Ok(())
    }

    #[inline]
    fn integer(&mut self, integer: &Bound<PyInt>) -> Result<(), Fault> {
        let integer = peek::integer(integer).ok_or(ErrorKind::UnsafeInteger).and_then(safe_integer)?;
        self.word(itoa::Buffer::new().format(integer))
    }

    #[inline(always)]
    fn string(&mut self, text: &Bound<PyString>) -> Result<(), Fault> {
        if peek::length(text) > PIECE {
            return self.long_string(text);
        }
        write_string(&mut self.text, text.to_str().map_err(|_| ErrorKind::LoneSurrogate)?);
        Ok(())
    }

    /// Reads a string in slices, since Python would keep the UTF-8 of the whole for as long as it lives.
    fn long_string(&mut self, text: &Bound<PyString>) -> Result<(), Fault> {
        self.text.push('"');
        for start in (0..peek::length(text)).step_by(PIECE) {
            let piece = peek::slice(text, start, start + PIECE).map_err(|_| ErrorKind::TooLarge)?;
            write_escaped(&mut self.text, piece.to_str().map_err(|_| ErrorKind::LoneSurrogate)?);
            self.drain()?;
        }
        self.word("\"")
    }

    fn container(
        &mut self,
        value: &Bound<PyAny>,
        content: impl FnOnce(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.open.push(value.as_ptr().addr());
        if self.open.len() > MAX_DEPTH {
            return Err(self.too_deep());
        }
        content(self)?;
        self.open.pop();
        Ok(())
    }

    /// A cycle is looked for only once it has shown as depth, which costs other values nothing.
    fn too_deep(&self) -> Fault {
        let repeat = (1..self.open.len()).find(|depth| self.open[..*depth].contains(&self.open[*depth]));
        repeat.map_or(ErrorKind::TooDeep.into(), Fault::cycle)
    }

    fn items<'a>(&mut self, items: impl Iterator<Item = Borrowed<'a, 'py, PyAny>>) -> Result<(), Fault> {
        let depth = self.open.len();
        let outer = self.is_repeat;
        self.text.push('[');
        for (index, item) in items.enumerate() {
            if index > 0 {
                self.text.push(',');
            }
            self.is_repeat = outer || index > 0;
            self.value(&item).map_err(|fault| fault.under(depth, |error| error.under_index(index)))?;
            self.drain()?;
        }
        self.is_repeat = outer;
        self.word("]")
    }

    fn record(&mut self, dict: &Bound<'py, PyDict>) -> Result<(), Fault> {
        let depth = self.open.len();
        let mut spare = self.spare.pop().unwrap_or_default();
        let (members, shape) = &mut *spare;
        members.clear();
        // SAFETY: after a fault, only the shape's own keys are used.
        members.extend(unsafe { peek::members(dict) });
        self.text.push('{');
        for (opening, key, index) in shape.fit(members, depth)? {
            self.text.push_str(opening);
            self.member(key, members[index].1, depth)?;
        }
        self.spare.push(spare);
        self.word("}")
    }

    fn table(&mut self, dict: &Bound<'py, PyDict>) -> Result<(), Fault> {
        let (depth, start) = (self.open.len(), self.sorted.len());
        self.sorted.reserve(dict.len());
        // SAFETY: after a fault, only the keys are used, and they are owned.
        for (key, value) in unsafe { peek::members(dict) } {
            self.sorted.push(Ranked::new(key, value)?);
        }
        shape::sort(&mut self.sorted[start..], depth)?;
        self.sorted[start..].reverse();
        self.text.push('{');
        for position in 0..self.sorted.len() - start {
            let Some(Ranked { key, with, .. }) = self.sorted.pop() else { break };
            shape::write_opening(&mut self.text, shape::text_of(&key)?, position);
            self.member(&key, with, depth)?;
        }
        self.word("}")
    }

    #[inline(always)]
    fn member(&mut self, key: &Bound<PyAny>, value: Object<'py>, depth: usize) -> Result<(), Fault> {
        let at_key = |error: CanonError| error.under_key(shape::text_of(key).unwrap_or_default());
        self.value(&value).map_err(|fault| fault.under(depth, at_key))?;
        self.drain()
    }

    /// Hashes what has gathered, and stops a value whose shared parts unfold without end.
    #[inline]
    fn drain(&mut self) -> Result<(), Fault> {
        if self.text.len() < PIECE { Ok(()) } else { self.drain_now() }
    }

    fn drain_now(&mut self) -> Result<(), Fault> {
        if self.hashed + self.text.len() > MAX_DOCUMENT_BYTES {
            return Err(ErrorKind::TooLarge.into());
        }
        if let Some(digester) = &mut self.digester {
            digester.update(self.text.as_bytes());
            self.hashed += self.text.len();
            self.text.clear();
        }
        Ok(())
    }
}
