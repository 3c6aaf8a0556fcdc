//! The module's exceptions. No message holds a secret.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use saf_rules::code::Code;
use saf_rules::secrets::{redact, without_tokens};

pyo3::create_exception!(safrs_canon, CanonError, PyValueError, "A value or text has no canonical form.");
pyo3::create_exception!(
    safrs_canon,
    ContractError,
    PyValueError,
    "A contract is malformed, or asks for what the policy does not grant."
);

pub fn canon_error(py: Python, message: &str, place: &saf_canon::JsonPath) -> PyErr {
    let error = CanonError::new_err(without_tokens(message.to_owned()));
    with_details(py, error, Code::InputInvalid, "path", without_tokens(place.to_string()))
}

pub fn contract_error(py: Python, faults: &[String]) -> PyErr {
    let problems = redacted(faults);
    with_details(py, ContractError::new_err(problems.join("; ")), Code::ContractInvalid, "problems", problems)
}

pub fn value_error(cause: impl ToString) -> PyErr {
    PyValueError::new_err(redact(&cause.to_string()))
}

pub fn redacted(faults: &[String]) -> Vec<String> {
    faults.iter().map(|fault| redact(fault)).collect()
}

fn with_details<'py>(py: Python<'py>, error: PyErr, code: Code, name: &str, detail: impl IntoPyObject<'py>) -> PyErr {
    let raised = error.value(py);
    raised.setattr("code", code.name()).and_then(|()| raised.setattr(name, detail)).err().unwrap_or(error)
}
