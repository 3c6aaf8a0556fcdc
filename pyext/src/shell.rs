//! Shell scripts.

use pyo3::prelude::*;
use pyo3::types::PyString;
use serde_json::json;

use crate::values::to_python;

/// Returns the simple commands of a POSIX shell script, as the agent guard parses it. Nothing is expanded.
#[pyfunction]
pub fn split_commands<'py>(script: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
    to_python(script.py(), &json!(saf_shell::split_commands(&script.to_string_lossy())))
}
