//! Why the workspace said no.

use std::{fmt, io};

use saf_engine::Kind;
use saf_report::Problem;
use saf_rules::code::Code;
use serde::Serialize;
use serde_json::{Map, Value, json};

pub type Result<T> = std::result::Result<T, Error>;

/// With these codes, saf could not do its work. The others are refusals.
const FAILURES: [Code; 7] = [
    Code::CannotCheck,
    Code::IoError,
    Code::AuditFailed,
    Code::CommitRecoveryFailed,
    Code::RollbackRecoveryFailed,
    Code::SnapshotFailed,
    Code::SnapshotIntegrityFailed,
];

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: Kind,
    /// The first is the one that decides.
    pub problems: Vec<Problem>,
    /// The fields of the transaction, once there is one.
    pub details: Box<Map<String, Value>>,
}

impl Error {
    pub(crate) fn new(code: Code, message: impl ToString) -> Self {
        Problem::new(code, message).into()
    }

    pub(crate) fn at(code: Code, path: &str, message: impl ToString) -> Self {
        Problem::new(code, message).at(path).into()
    }

    /// Fails if there are any `problems`.
    pub(crate) fn unless_empty(problems: Vec<Problem>) -> Result<()> {
        Self::gather(problems.into_iter().map(|problem| Err::<(), _>(problem.into()))).map(drop)
    }

    /// All the values, or all the problems.
    pub(crate) fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
        let (mut values, mut kind, mut problems) = (Vec::new(), Kind::Refused, Vec::new());
        for result in results {
            match result {
                Ok(value) => values.push(value),
                Err(error) => {
                    kind = if error.kind == Kind::CannotCheck { error.kind } else { kind };
                    problems.extend(error.problems);
                }
            }
        }
        if problems.is_empty() { Ok(values) } else { Err(Self { kind, problems, details: Box::default() }) }
    }

    pub(crate) fn with(mut self, fields: impl Serialize) -> Self {
        self.details.extend(json!(fields).as_object().cloned().unwrap_or_default());
        self
    }

    /// This error, with the problems of its `cause` after its own.
    pub(crate) fn after(mut self, cause: Self) -> Self {
        self.problems.extend(cause.problems);
        self.with(cause.details)
    }

    pub fn code(&self) -> Code {
        self.problems.first().map_or(Code::CannotCheck, |problem| problem.code)
    }

    pub fn message(&self) -> &str {
        self.problems.first().map_or("", |problem| &problem.message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code(), self.message())
    }
}

impl std::error::Error for Error {}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        let kind = if FAILURES.contains(&problem.code) { Kind::CannotCheck } else { Kind::Refused };
        Self { kind, problems: vec![problem], details: Box::default() }
    }
}

impl From<saf_engine::CommandError> for Error {
    fn from(error: saf_engine::CommandError) -> Self {
        Self { kind: error.kind, problems: error.problems, details: Box::default() }
    }
}

impl From<saf_engine::Error> for Error {
    fn from(error: saf_engine::Error) -> Self {
        saf_engine::CommandError::from(error).into()
    }
}

impl From<saf_store::Error> for Error {
    fn from(error: saf_store::Error) -> Self {
        match error {
            saf_store::Error::Io { .. } => Self::new(Code::IoError, error),
            _ => saf_engine::CommandError::from(error).into(),
        }
    }
}

/// Names the file on which the operating system failed.
pub(crate) fn io_error(path: impl fmt::Display) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::at(Code::IoError, &path.to_string(), error)
}
