//! Converts between Python objects and the JSON values that the rules take.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use saf_canon::Value;
use saf_rules::time::Timestamp;

use crate::encode;
use crate::errors::{canon_error, value_error};

/// A Python program has its values in memory anyway, so their number is not limited.
pub fn parse(py: Python, text: &[u8]) -> PyResult<Value> {
    saf_canon::parse_up_to(text, usize::MAX).map_err(|error| canon_error(py, &error.to_string(), error.path()))
}

/// Raises `CanonError` if the object has no canonical form.
pub fn from_python(value: &Bound<PyAny>) -> PyResult<Value> {
    parse(value.py(), encode::to_text(value)?.as_bytes())
}

pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Null => py.None().into_bound_py_any(py),
        Value::Bool(truth) => truth.into_bound_py_any(py),
        Value::Number(number) => number.as_i64().into_bound_py_any(py),
        Value::String(text) => text.into_bound_py_any(py),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| to_python(py, item)).collect::<PyResult<_>>()?;
            PyList::new(py, items)?.into_bound_py_any(py)
        }
        Value::Object(members) => {
            let dict = PyDict::new(py);
            members.iter().try_for_each(|(key, value)| dict.set_item(key, to_python(py, value)?))?;
            dict.into_bound_py_any(py)
        }
    }
}

pub fn now() -> PyResult<Timestamp> {
    Ok(Timestamp::from_unix(std::time::UNIX_EPOCH.elapsed().map_err(value_error)?.as_secs().try_into()?))
}
