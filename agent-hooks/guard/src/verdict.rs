//! The guard's answer.

use saf_report::{Problem, Situation, Undo, message_for_agent};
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
}

impl Verdict {
    /// `problem` is the reason for the decision. An action with nothing wrong has none.
    pub(crate) fn new(decision: Decision, problem: Option<Problem>) -> Self {
        let (reason_code, message) = match problem {
            Some(problem) => (problem.code, message_for_agent(problem.code, &problem)),
            None => (Code::Ok, "no objection".to_owned()),
        };
        Self { decision, reason_code, message, read_only: false, skips_prompt: false, hosts: Vec::new() }
    }

    /// Denies an action that could not be checked.
    pub(crate) fn cannot_check(cause: &Problem) -> Self {
        let message = message_for_agent(Code::CannotCheck, cause);
        Self { reason_code: Code::CannotCheck, message, ..Self::new(Decision::Deny, None) }
    }
}

/// Words a violation whose fixes do not depend on the worktree.
pub(crate) fn to_problem(violation: &Violation) -> Problem {
    saf_report::to_problem(&violation.kind, &Situation::new(saf_store::now(), Undo::Nothing))
}
