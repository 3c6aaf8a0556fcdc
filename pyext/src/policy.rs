//! Reads the `policy` argument: files by name, or the directory that holds them. A list means the strictest of them.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use pyo3::types::{PyList, PyMapping};
use saf_rules::policy::{DIRECTORY, Policy, PolicyFile};

use crate::encode::to_text;
use crate::errors::value_error;

pub fn from_python(policy: &Bound<PyAny>) -> PyResult<Policy> {
    if let Ok(several) = policy.cast::<PyList>() {
        let policies: Vec<_> = several.iter().map(|policy| from_python(&policy)).collect::<PyResult<_>>()?;
        return policies.into_iter().reduce(|a, b| a.stricter(&b)).ok_or_else(|| value_error("the list has no policy"));
    }
    let Ok(by_name) = policy.cast::<PyMapping>() else {
        return from_files(&read_directory(&policy.extract::<PathBuf>()?)?);
    };
    let mut files = Vec::new();
    for item in by_name.items()? {
        let (name, content): (String, Bound<PyAny>) = item.extract()?;
        files.push((file_named(&name)?, to_text(&content)?.into_bytes()));
    }
    from_files(&files)
}

pub fn from_files(files: &[(PolicyFile, Vec<u8>)]) -> PyResult<Policy> {
    let policy = Policy::from_files(files);
    policy.faults.first().map(value_error).map_or(Ok(policy), Err)
}

/// A file by its name, which may be spelled as a Python name: `tool_inventory`.
fn file_named(name: &str) -> PyResult<PolicyFile> {
    let wanted = format!("{}.json", name.trim_end_matches(".json").replace('_', "-"));
    PolicyFile::ALL.into_iter().find(|file| file.name() == wanted).ok_or_else(|| {
        value_error(format!(
            "`{name}` is not a policy file; expected one of {}",
            PolicyFile::ALL.map(PolicyFile::name).join(", ")
        ))
    })
}

/// Reads `.safrs/`, given as itself or by the repository's root.
fn read_directory(given: &Path) -> PyResult<Vec<(PolicyFile, Vec<u8>)>> {
    let directory = Some(given.join(DIRECTORY)).filter(|below| below.is_dir()).unwrap_or_else(|| given.to_owned());
    if !directory.is_dir() {
        return Err(value_error(format!("the policy `{}` is not a directory", given.display())));
    }
    let mut files = Vec::new();
    for file in PolicyFile::ALL {
        match std::fs::read(directory.join(file.name())) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            content => files.push((file, content?)),
        }
    }
    Ok(files)
}
