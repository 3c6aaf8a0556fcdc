//! Reads Python's objects without counting references, which under the stable ABI costs two calls each.
//!
//! A borrowed object stays alive only while no Python code runs, since that could change its container.
//! These could run some while the encoder works, and a [`Reader`] rules each out:
//!
//! - The garbage collector, with its finalizers and callbacks, is off.
//! - A replaced "strict" error handler is never given a lone surrogate.
//! - Other threads wait for the GIL. A free-threaded Python may have none, even for a module that asks
//!   for it, so there each container is copied at once and its content is owned.
//!
//! Nothing here raises an audit event, checks for signals, or drops the last reference to the caller's objects.

#![expect(unsafe_code, reason = "PyO3 has no borrowing iterator for a dict or a list")]

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyCFunction, PyDict, PyInt, PyList, PySlice, PyString};

/// An object that lives as long as the reader `'s` does.
pub type Object<'s> = Borrowed<'s, 's, PyAny>;

pub struct Reader<'py> {
    py: Python<'py>,
    has_builtin_handler: bool,
    #[cfg(not(Py_GIL_DISABLED))]
    was_collecting: bool,
    #[cfg(Py_GIL_DISABLED)]
    owned: typed_arena::Arena<Py<PyAny>>,
}

impl<'py> Reader<'py> {
    /// # Safety
    ///
    /// The caller may run no Python code until it is dropped, and each container that it reads must outlive it.
    pub unsafe fn begin(py: Python<'py>) -> PyResult<Self> {
        // SAFETY: this thread is attached, and the lookup gives a new reference or null.
        unsafe {
            let mut reader = Self {
                py,
                has_builtin_handler: false,
                #[cfg(not(Py_GIL_DISABLED))]
                was_collecting: ffi::PyGC_Disable() != 0,
                #[cfg(Py_GIL_DISABLED)]
                owned: typed_arena::Arena::new(),
            };
            // Look the handler up after the collector is off, since a finalizer could replace it.
            let handler = Bound::from_owned_ptr_or_err(py, ffi::PyCodec_LookupError(c"strict".as_ptr()))?;
            reader.has_builtin_handler = is_builtin_strict_handler(&handler)?;
            Ok(reader)
        }
    }

    /// `None` if it is no `str`, or has a lone surrogate. The bytes may be what a replaced handler gave an earlier
    /// caller, so they need not be UTF-8.
    #[inline]
    pub fn encoded<'s>(&self, text: Object<'s>) -> Option<&'s [u8]> {
        if !self.has_builtin_handler && !is_encodable(&text) {
            return None;
        }
        let mut size = 0;
        // SAFETY: Python checks the type, and keeps the bytes for as long as the string lives.
        unsafe {
            let data = ffi::PyUnicode_AsUTF8AndSize(text.as_ptr(), &mut size);
            if data.is_null() {
                ffi::PyErr_Clear();
                return None;
            }
            Some(std::slice::from_raw_parts(data.cast(), size.cast_unsigned()))
        }
    }

    /// Like [`Self::encoded`], but also `None` if the bytes are not UTF-8.
    #[inline]
    pub fn text<'s>(&self, text: Object<'s>) -> Option<&'s str> {
        let bytes = self.encoded(text)?;
        // SAFETY: ASCII is UTF-8.
        if saf_canon::is_plain_ascii(bytes) {
            Some(unsafe { str::from_utf8_unchecked(bytes) })
        } else {
            str::from_utf8(bytes).ok()
        }
    }
}

#[cfg(not(Py_GIL_DISABLED))]
impl Reader<'_> {
    /// Each key and its value.
    #[inline]
    pub fn members<'s>(&'s self, dict: &Bound<PyDict>) -> impl Iterator<Item = (Object<'s>, Object<'s>)> {
        let (py, mut position, mut key, mut value) = (self.py, 0, std::ptr::null_mut(), std::ptr::null_mut());
        // SAFETY: it is a dict, and a step that succeeds sets both pointers.
        std::iter::from_fn(move || unsafe {
            let has_more = ffi::PyDict_Next(dict.as_ptr(), &mut position, &mut key, &mut value) != 0;
            has_more.then(|| (Borrowed::from_ptr(py, key), Borrowed::from_ptr(py, value)))
        })
    }

    #[inline]
    pub fn items<'s>(&'s self, list: &Bound<PyList>) -> impl Iterator<Item = Object<'s>> {
        // SAFETY: the list does not change, so each index is in range.
        (0..list.len()).map(|index| unsafe {
            Borrowed::from_ptr(self.py, ffi::PyList_GetItem(list.as_ptr(), index.cast_signed()))
        })
    }
}

#[cfg(not(Py_GIL_DISABLED))]
impl Drop for Reader<'_> {
    fn drop(&mut self) {
        if self.was_collecting {
            // SAFETY: this thread is attached.
            unsafe { ffi::PyGC_Enable() };
        }
    }
}

#[cfg(Py_GIL_DISABLED)]
impl Reader<'_> {
    /// Each key and its value.
    pub fn members<'s>(&'s self, dict: &Bound<PyDict>) -> impl Iterator<Item = (Object<'s>, Object<'s>)> {
        let pairs = dict.items().to_tuple();
        let pairs = pairs.iter().flat_map(|pair| pair.cast_into::<pyo3::types::PyTuple>().ok());
        let (pairs, _) = self.owned.alloc_extend(pairs.flatten().map(Bound::unbind)).as_chunks();
        pairs.iter().map(|[key, value]| (key.bind_borrowed(self.py), value.bind_borrowed(self.py)))
    }

    pub fn items<'s>(&'s self, list: &Bound<PyList>) -> impl Iterator<Item = Object<'s>> {
        let items = self.owned.alloc_extend(list.to_tuple().iter().map(Bound::unbind));
        items.iter().map(|item| item.bind_borrowed(self.py))
    }
}

/// Python encodes a string by calling this handler on each lone surrogate. Its own only raises an error.
fn is_builtin_strict_handler(handler: &Bound<PyAny>) -> PyResult<bool> {
    static BUILTIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = handler.py();
    if let Some(builtin) = BUILTIN.get(py) {
        return Ok(handler.is(builtin));
    }
    let is_builtin = handler.is_exact_instance_of::<PyCFunction>()
        && handler.getattr("__name__")?.cast_exact::<PyString>().is_ok_and(|name| name == "strict_errors");
    // Storing it may let other threads run, and one could replace the handler. So this call reports it as replaced.
    let _ = is_builtin.then(|| BUILTIN.set(py, handler.clone().unbind()));
    Ok(false)
}

/// Whether `text` is a `str` without a lone surrogate. The encoder has "surrogatepass" built in, and looks up no handler.
#[cold]
fn is_encodable(text: &Bound<PyAny>) -> bool {
    let encode = || text.py().get_type::<PyString>().call_method1("encode", (text, "utf-8", "surrogatepass"));
    // PyO3 may let other threads run when it takes its first error, so another type must not cause one.
    text.is_instance_of::<PyString>()
        && encode()
            .is_ok_and(|bytes| bytes.cast::<PyBytes>().is_ok_and(|bytes| str::from_utf8(bytes.as_bytes()).is_ok()))
}

/// `None` if it does not fit an `i64`.
#[inline]
pub fn integer(integer: &Bound<PyInt>) -> Option<i64> {
    let mut overflow = 0;
    // SAFETY: for an int this raises nothing.
    let value = unsafe { ffi::PyLong_AsLongLongAndOverflow(integer.as_ptr(), &mut overflow) };
    (overflow == 0).then_some(value)
}

#[inline]
pub fn length(text: &Bound<PyString>) -> usize {
    // SAFETY: it is a str.
    unsafe { ffi::PyUnicode_GetLength(text.as_ptr()) }.cast_unsigned()
}

/// A part of `text`, by the method of `str` and not of a subclass.
pub fn slice<'py>(text: &Bound<'py, PyString>, start: usize, end: usize) -> PyResult<Bound<'py, PyAny>> {
    let range = PySlice::new(text.py(), start.cast_signed(), end.cast_signed(), 1);
    text.py().get_type::<PyString>().call_method1("__getitem__", (text, range))
}
