//! The review records, and publication.

use pyo3::prelude::*;
use saf_report::{PublicationResult, record_messages};
use saf_rules::review::{self, Approval, Attestation, Manifest, Operation, Record, RunContract};
use serde_json::json;

use crate::values::{from_python, now, to_python};

fn messages<R: Record>(record: &Bound<PyAny>) -> PyResult<Vec<String>> {
    Ok(record_messages(&R::verify(&from_python(record)?)))
}

/// Returns what is wrong with an approval record in itself; its expiry, signature and subject are not checked.
#[pyfunction]
pub fn verify_approval_record(approval: &Bound<PyAny>) -> PyResult<Vec<String>> {
    messages::<Approval>(approval)
}

/// Returns what is wrong with an evidence manifest's fields, digest and redaction.
#[pyfunction]
pub fn verify_manifest(manifest: &Bound<PyAny>) -> PyResult<Vec<String>> {
    messages::<Manifest>(manifest)
}

/// Returns what is wrong with a platform attestation's fields and digest; its expiry is not checked.
#[pyfunction]
pub fn verify_attestation(attestation: &Bound<PyAny>) -> PyResult<Vec<String>> {
    messages::<Attestation>(attestation)
}

/// Returns what is wrong with a run contract's fields.
#[pyfunction]
pub fn verify_run_contract(run: &Bound<PyAny>) -> PyResult<Vec<String>> {
    messages::<RunContract>(run)
}

/// Returns what is wrong with an operation contract's fields and digests; its expiry is not checked.
#[pyfunction]
pub fn verify_operation_contract(operation: &Bound<PyAny>) -> PyResult<Vec<String>> {
    messages::<Operation>(operation)
}

/// Says whether a pull request may go to auto-merge now. `None` stands for a missing record.
#[pyfunction]
pub fn evaluate_publication<'py>(
    pull_request: &Bound<'py, PyAny>,
    evidence: &Bound<PyAny>,
    platform: &Bound<PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let eligibility = review::evaluate_publication(
        &from_python(pull_request)?,
        &from_python(evidence)?,
        &from_python(platform)?,
        &now()?,
    );
    to_python(pull_request.py(), &json!(PublicationResult::from(eligibility)))
}
