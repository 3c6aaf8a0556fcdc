//! Reads Python's containers without counting references, which under the stable ABI costs two calls each.
//!
//! A borrowed object stays alive while no Python code runs. None of these functions runs any, or starts the
//! garbage collector, unless it fails.

#![expect(unsafe_code, reason = "PyO3 has no borrowing iterator for a dict or a list")]

use std::ptr::null_mut;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PyString};

pub type Object<'py> = Borrowed<'py, 'py, PyAny>;
/// A key and its value.
pub type Member<'py> = (Object<'py>, Object<'py>);

/// # Safety
///
/// No Python code may run between this call and the last use of the iterator or a member.
#[inline]
pub unsafe fn members<'py>(dict: &Bound<'py, PyDict>) -> impl Iterator<Item = Member<'py>> {
    let (py, mut position, mut key, mut value) = (dict.py(), 0, null_mut(), null_mut());
    // SAFETY: it is a dict, and a step that succeeds sets both pointers.
    std::iter::from_fn(move || unsafe {
        let has_more = ffi::PyDict_Next(dict.as_ptr(), &mut position, &mut key, &mut value) != 0;
        has_more.then(|| (Borrowed::from_ptr(py, key), Borrowed::from_ptr(py, value)))
    })
}

/// # Safety
///
/// No Python code may run between this call and the last use of the iterator or an item.
#[inline]
pub unsafe fn items<'py>(list: &Bound<'py, PyList>) -> impl Iterator<Item = Object<'py>> {
    // SAFETY: the list does not change, so each index is in range.
    (0..list.len())
        .map(|index| unsafe { Borrowed::from_ptr(list.py(), ffi::PyList_GetItem(list.as_ptr(), index.cast_signed())) })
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
