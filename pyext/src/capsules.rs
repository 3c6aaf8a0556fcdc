//! The rules for capsules. A file name need not be UTF-8, so text is read lossily.

use pyo3::prelude::*;
use pyo3::types::{PyInt, PyString};
use saf_report::run_problem;
use saf_rules::capsule;

/// Says whether a directory, given from the capsules' root, is a capsule if it has a contract.
#[pyfunction]
pub fn is_capsule_id(id: &Bound<PyString>) -> bool {
    capsule::is_capsule_id(&id.to_string_lossy())
}

/// Returns what is wrong with the `schemaVersion`, `id` and `risk` of the contract of the capsule `expected_id`.
#[pyfunction]
pub fn verify_capsule_contract(
    version: &Bound<PyInt>,
    id: &Bound<PyString>,
    risk: Option<&Bound<PyString>>,
    expected_id: &Bound<PyString>,
) -> Vec<String> {
    let (id, expected_id) = (id.to_string_lossy(), expected_id.to_string_lossy());
    let risk = risk.map(|risk| risk.to_string_lossy());
    let violations = capsule::check_contract(version.extract().ok(), &id, risk.as_deref(), &expected_id);
    violations.iter().map(|violation| run_problem(violation).message).collect()
}

/// Says whether `target` leads out of a capsule, if it is read in `directory`, which is given from the capsule's top.
#[pyfunction]
pub fn reaches_outside_capsule(directory: &Bound<PyString>, target: &Bound<PyString>) -> bool {
    capsule::reaches_outside(&directory.to_string_lossy(), &target.to_string_lossy())
}

/// Says whether a path starts with `/`, `~/` or a drive such as `C:/`, on whichever system this runs.
#[pyfunction]
pub fn is_absolute_path(path: &Bound<PyString>) -> bool {
    capsule::is_absolute(&path.to_string_lossy())
}
