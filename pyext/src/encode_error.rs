//! The error of the encoder, which learns its place as it is returned from each nested container.

use pyo3::prelude::*;
use saf_canon::{CanonError, ErrorKind, MAX_DEPTH};

use crate::errors::canon_error;

/// Why a Python value has no canonical form, and where. Boxed, so that a result fits a register.
pub struct EncodeError(Box<Details>);

struct Details {
    error: CanonError,
    /// An object of a type that JSON lacks, its role, and what was expected. Its type's name is read only in
    /// `raise`, since that may run Python code.
    wrong_type: Option<(Py<PyAny>, &'static str, &'static str)>,
    /// The most steps that the place may have. A cycle's place ends where a container first repeats.
    depth: usize,
}

impl From<ErrorKind> for EncodeError {
    #[cold]
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(Details { error: kind.into(), wrong_type: None, depth: MAX_DEPTH }))
    }
}

impl EncodeError {
    /// A container holds itself, first at `depth`.
    pub fn cycle(depth: usize) -> Self {
        let mut error = Self::from(ErrorKind::Cycle);
        error.0.depth = depth;
        error
    }

    pub fn raise(self, py: Python) -> PyErr {
        let Details { error, wrong_type, .. } = *self.0;
        let what = wrong_type.map_or_else(
            || error.kind().to_string(),
            |(value, role, expected)| {
                let name = value.bind(py).get_type().name().map_or_else(|_| "?".to_owned(), |name| name.to_string());
                format!("{role} of type `{}`, expected {expected}", name.escape_debug())
            },
        );
        canon_error(py, &format!("at `{}`: {what}", error.path()), error.path())
    }

    #[cold]
    pub fn wrong_type(value: &Bound<PyAny>, role: &'static str, expected: &'static str) -> Self {
        let mut error = Self::from(ErrorKind::UnexpectedCharacter(expected));
        error.0.wrong_type = Some((value.clone().unbind(), role, expected));
        error
    }

    /// Adds a step to the place, as the error leaves the container at `depth`.
    #[cold]
    pub fn under(mut self, depth: usize, step: impl FnOnce(CanonError) -> CanonError) -> Self {
        if depth <= self.0.depth {
            self.0.error = step(self.0.error);
        }
        self
    }
}
