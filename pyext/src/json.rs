//! Canonical JSON.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::{encode, values};

/// Reads JSON as `saf canon` does. Fractions and duplicate keys raise `CanonError`.
#[pyfunction]
pub fn parse_json<'py>(text: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = text.py();
    // Encode a lone surrogate as invalid UTF-8, so that the parser reports where it is.
    let bytes = match text.cast::<PyString>() {
        Ok(text) => py.get_type::<PyString>().call_method1("encode", (text, "utf-8", "surrogatepass"))?,
        Err(_) => text.clone(),
    };
    values::to_python(py, &values::parse(py, bytes.cast::<PyBytes>()?.as_bytes())?)
}

/// Returns the canonical text, whose UTF-8 bytes are what is hashed.
#[pyfunction]
pub fn canonicalize(value: &Bound<PyAny>) -> PyResult<String> {
    encode::to_text(value)
}

/// Returns the SHA-256 of the canonical text, in lowercase hex.
#[pyfunction]
pub fn digest_canonical(value: &Bound<PyAny>) -> PyResult<String> {
    encode::to_digest(value)
}

/// Returns the stored form: the canonical text and a newline.
#[pyfunction]
pub fn write_form(value: &Bound<PyAny>) -> PyResult<String> {
    Ok(encode::to_text(value)? + "\n")
}
