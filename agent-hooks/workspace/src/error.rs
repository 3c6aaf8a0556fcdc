//! How an operation ends without success.
//!
//! As in the rest of saf, a function that can only fail to check returns the engine's `Result`, and one that can also
//! refuse returns `CommandResult`. [`WorkspaceError`] adds what the JSON output tells about the transaction.

use std::fmt;

use saf_engine::{CommandError, CommandResult, Error, Kind};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document::DocumentError;
use saf_rules::policy::PolicyFile;
use serde::Serialize;
use serde_json::{Map, Value, json};

pub type WorkspaceResult<T> = Result<T, WorkspaceError>;

#[derive(Clone, Debug)]
pub struct WorkspaceError {
    pub cause: CommandError,
    /// More fields for the JSON output: the transaction, once there is one, and what a command printed.
    pub details: Box<Map<String, Value>>,
}

impl WorkspaceError {
    /// The code of the first problem, which is the main one.
    pub fn code(&self) -> Code {
        self.cause.problems.first().map_or(Code::CannotCheck, |problem| problem.code)
    }

    pub(crate) fn with_details(mut self, fields: impl Serialize) -> Self {
        self.details.extend(json!(fields).as_object().cloned().unwrap_or_default());
        self
    }

    /// Appends the problems and details of `other`.
    pub(crate) fn followed_by(mut self, other: Self) -> Self {
        self.cause.problems.extend(other.cause.problems);
        self.with_details(other.details)
    }
}

impl<E: Into<CommandError>> From<E> for WorkspaceError {
    fn from(cause: E) -> Self {
        Self { cause: cause.into(), details: Box::default() }
    }
}

impl fmt::Display for WorkspaceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code(), self.cause)
    }
}

impl std::error::Error for WorkspaceError {}

pub(crate) fn invalid_settings(faults: Vec<DocumentError>) -> CommandError {
    let problem =
        |fault| Problem::new(Code::ConfigInvalid, format!("in `workspace`: {fault}")).at(PolicyFile::Settings.path());
    CommandError::refused(faults.into_iter().map(problem))
}

pub(crate) fn refuse_if_any(problems: impl IntoIterator<Item = Problem>) -> CommandResult<()> {
    let refused = CommandError::refused(problems);
    if refused.problems.is_empty() { Ok(()) } else { Err(refused) }
}

/// Returns all the values, or else the problems of all the errors. If one result could not be checked, neither could
/// the whole.
pub(crate) fn collect_all<T>(results: impl IntoIterator<Item = CommandResult<T>>) -> CommandResult<Vec<T>> {
    let mut values = Vec::new();
    let mut combined = CommandError::refused([]);
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(error) => {
                if error.kind == Kind::CannotCheck {
                    combined.kind = Kind::CannotCheck;
                }
                combined.problems.extend(error.problems);
            }
        }
    }
    if combined.problems.is_empty() { Ok(values) } else { Err(combined) }
}

/// A "could not check" error with its own code.
pub(crate) fn coded_error(code: Code, message: impl ToString) -> Error {
    Error::with_problems([Problem::new(code, message)])
}
