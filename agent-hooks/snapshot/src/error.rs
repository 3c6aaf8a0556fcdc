//! Errors and refusals about one path.

use std::{fmt, io};

use saf_engine::{CommandError, Error};
use saf_report::Problem;
use saf_rules::code::Code;

pub fn refusal(code: Code, path: &str, message: impl ToString) -> CommandError {
    Problem::new(code, message).at(path).into()
}

pub fn rollback_conflict(path: &str) -> Problem {
    Problem::new(Code::RollbackConflict, "it has been changed since, and stays as it is").at(path)
}

/// Names the file on which the operating system failed.
pub fn io_error(path: impl fmt::Display) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::with_problems([Problem::new(Code::IoError, error).at(path)])
}

/// Reports an I/O error as `IO_ERROR`, where the engine's own conversion says `CANNOT_CHECK`.
pub fn store_error(error: saf_store::Error) -> Error {
    match error {
        saf_store::Error::Io { .. } => Error::with_problems([Problem::new(Code::IoError, error)]),
        _ => error.into(),
    }
}
