//! Reads Python's objects without counting references, which under the stable ABI costs two calls each.
//!
//! A borrowed object stays alive while no Python code runs. Nothing here runs any, and while there is a
//! [`Stillness`] the garbage collector does not either.

#![expect(unsafe_code, reason = "PyO3 has no borrowing iterator for a dict or a list")]

use std::ptr::null_mut;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PyString};

/// An object that lives as long as the stillness `'s` does.
pub type Object<'s> = Borrowed<'s, 's, PyAny>;

pub struct Stillness<'py> {
    py: Python<'py>,
    was_collecting: bool,
}

impl<'py> Stillness<'py> {
    /// # Safety
    ///
    /// No Python code may run until it is dropped, and each container that it reads must outlive it.
    pub unsafe fn begin(py: Python<'py>) -> Self {
        // SAFETY: this thread is attached.
        Self { py, was_collecting: unsafe { ffi::PyGC_Disable() } != 0 }
    }

    /// Each key and its value.
    #[inline]
    pub fn members<'s>(&'s self, dict: &Bound<PyDict>) -> impl Iterator<Item = (Object<'s>, Object<'s>)> {
        let (py, mut position, mut key, mut value) = (self.py, 0, null_mut(), null_mut());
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

impl Drop for Stillness<'_> {
    fn drop(&mut self) {
        if self.was_collecting {
            // SAFETY: this thread is attached.
            unsafe { ffi::PyGC_Enable() };
        }
    }
}

/// `None` if it is no `str`, or has a lone surrogate.
#[inline]
pub fn text<'s>(text: Object<'s>) -> Option<&'s str> {
    let mut size = 0;
    // SAFETY: Python checks the type, and keeps the UTF-8 for as long as the string lives.
    unsafe {
        let data = ffi::PyUnicode_AsUTF8AndSize(text.as_ptr(), &mut size);
        if data.is_null() {
            ffi::PyErr_Clear();
            return None;
        }
        Some(str::from_utf8_unchecked(std::slice::from_raw_parts(data.cast(), size.cast_unsigned())))
    }
}

/// `None` if it does not fit.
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

pub fn slice<'py>(text: &Bound<'py, PyString>, start: usize, end: usize) -> PyResult<Bound<'py, PyString>> {
    // SAFETY: it is a str, and the result is a new str or null.
    unsafe {
        let piece = ffi::PyUnicode_Substring(text.as_ptr(), start.cast_signed(), end.cast_signed());
        Ok(Bound::from_owned_ptr_or_err(text.py(), piece)?.cast_into_unchecked())
    }
}
