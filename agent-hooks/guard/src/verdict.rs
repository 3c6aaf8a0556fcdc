//! The guard's answer.

use std::path::PathBuf;

use saf_report::{Problem, Situation, Steps, Undo, message_for_agent};
pub use saf_rules::action::Decision;
use saf_rules::code::Code;
use saf_rules::violation::Violation;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub decision: Decision,
    pub reason_code: Code,
    /// Why, and what to do instead. It holds no secret.
    pub message: String,
    pub read_only: bool,
    /// Whether the client's own permission prompt may be skipped. Otherwise `allow` is only "no objection".
    #[serde(skip)]
    pub skips_prompt: bool,
    /// The other machines that the action would reach.
    #[serde(skip)]
    pub hosts: Vec<String>,
    /// The commands that would help, until [`Verdict::with_steps`] has put them into the message.
    #[serde(skip)]
    pub fixes: Vec<String>,
    /// Where Git must be told to take its hooks from, for the command to be checked.
    #[serde(skip)]
    pub hooks_directory: Option<PathBuf>,
}

impl Verdict {
    /// `problem` is the reason for the decision. An action with nothing wrong has none.
    pub(crate) fn new(decision: Decision, problem: Option<Problem>) -> Self {
        let fixes = problem.iter().flat_map(Problem::fixes).collect();
        let (reason_code, message) = match problem {
            Some(problem) => (problem.code, message_for_agent(problem.code, &problem)),
            None => (Code::Ok, "no objection".to_owned()),
        };
        Self {
            decision,
            reason_code,
            message,
            read_only: false,
            skips_prompt: false,
            hosts: Vec::new(),
            fixes,
            hooks_directory: None,
        }
    }

    /// Adds the fixes to the message, and says who may run each.
    pub(crate) fn with_steps(mut self, may_run: impl Fn(&str) -> bool) -> Self {
        self.message += &Steps::sort(std::mem::take(&mut self.fixes), may_run).sentences();
        self
    }

    /// Denies an action that could not be checked.
    pub(crate) fn cannot_check(cause: &Problem) -> Self {
        let message = message_for_agent(Code::CannotCheck, cause);
        Self { reason_code: Code::CannotCheck, message, fixes: cause.fixes(), ..Self::new(Decision::Deny, None) }
            .with_steps(|_| false)
    }
}

/// Words a violation whose fixes do not depend on the worktree.
pub(crate) fn to_problem(violation: &Violation) -> Problem {
    saf_report::to_problem(&violation.kind, &Situation::new(saf_store::now(), Undo::Nothing))
}
