//! How a step of a run ends without success, and what the journal keeps of that.

use saf_engine::{CommandError, CommandResult};
use saf_report::{Problem, run_problem};
use saf_rules::code::Code;
use saf_rules::secrets::redact;
use saf_rules::violation::RunViolation;
use serde::{Deserialize, Serialize};

const MAX_CAUSES: usize = 20;

pub type StepResult<T> = Result<T, StepError>;

/// Why a step could not be carried out.
pub enum StepError {
    Failed(FailureRecord),
    /// Nothing is wrong with the work, and the step may succeed once the run is resumed.
    Interrupted(CommandError),
}

impl<E: Into<CommandError>> From<E> for StepError {
    fn from(error: E) -> Self {
        Self::Interrupted(error.into())
    }
}

impl StepError {
    pub fn violated(violation: RunViolation) -> Self {
        Self::Failed(violation.into())
    }

    /// Another part of saf refused, such as `saf check`, the ledger or the guard.
    pub fn refused(failure_class: Code, mut causes: Vec<Problem>) -> Self {
        causes.truncate(MAX_CAUSES);
        for cause in &mut causes {
            // These refer to a worktree that is gone by the time anyone reads them.
            (cause.fix, cause.alternatives, cause.commit) = (None, Vec::new(), None);
        }
        let output = match causes.first() {
            Some(Problem { path: Some(path), message, .. }) => format!("`{path}`: {message}"),
            Some(cause) => cause.message.clone(),
            None => String::new(),
        };
        Self::Failed(FailureRecord { failure_class, output: redact(output.trim_end()), fails_on_base: None, causes })
    }

    /// What to store for a step that failed. An interruption is returned as the error.
    pub fn into_record(self) -> CommandResult<FailureRecord> {
        match self {
            Self::Failed(failure) => Ok(failure),
            Self::Interrupted(error) => Err(error),
        }
    }
}

/// Fails the step if a rule has found a violation.
pub fn fail_on(violation: Option<RunViolation>) -> StepResult<()> {
    violation.map_or(Ok(()), |violation| Err(StepError::violated(violation)))
}

/// A failed step as the journal stores it, already worded. It is the next attempt's feedback, and holds no secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailureRecord {
    pub failure_class: Code,
    /// A line that says why, and then perhaps a command's output.
    pub output: String,
    /// Whether the tests that failed do so without the change too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fails_on_base: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    causes: Vec<Problem>,
}

impl From<RunViolation> for FailureRecord {
    fn from(violation: RunViolation) -> Self {
        let problem = run_problem(&violation);
        Self {
            failure_class: problem.code,
            output: problem.message.trim_end().to_owned(),
            fails_on_base: None,
            causes: Vec::new(),
        }
    }
}

impl FailureRecord {
    /// Adds a second violation, which tells the user more.
    pub fn with_cause(mut self, cause: &RunViolation) -> Self {
        self.causes.push(run_problem(cause));
        self
    }

    /// The failure and its causes for the user, with only the last line of any output. `subject` is what failed.
    pub fn problems(&self, subject: &str) -> Vec<Problem> {
        let mut lines = self.output.lines();
        let mut message = format!("{subject}: {}", lines.next().unwrap_or_default());
        if let Some(last) = lines.next_back() {
            message += &format!(": {last}");
        }
        [&[Problem::new(self.failure_class, message)], &self.causes[..]].concat()
    }
}
