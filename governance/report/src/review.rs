//! What a gate and a publication print. The field names are a stable format.

use saf_rules::ids::GitId;
use saf_rules::review::{Eligibility, Gate, GateStatus};
use saf_rules::risk::Risk;
use saf_rules::secrets::redact;
use saf_rules::violation::RecordViolation;
use serde::Serialize;

use crate::problem::Problem;
use crate::wording::record_messages;

/// A longer list is cut, with a count.
const MAX_PROBLEMS: usize = 100;

/// One gate's result. Its text holds no secret.
#[derive(Clone, Debug, Serialize)]
pub struct GateResult {
    pub check_id: String,
    #[serde(rename = "verdict")]
    pub status: GateStatus,
    /// One line, fit for a summary.
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    checked: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<&'static str>,
}

impl GateResult {
    /// The result of a gate that has looked at `checked` things. It passes if it has found no `violations` of its
    /// own, and no `problems` in the commits.
    pub fn new(gate: Gate, checked: usize, violations: &[RecordViolation], problems: &[Problem]) -> Self {
        let mut errors = record_messages(violations);
        errors.extend(problems.iter().take(MAX_PROBLEMS).map(one_line));
        if problems.len() > MAX_PROBLEMS {
            errors.push(format!("and {} more", problems.len() - MAX_PROBLEMS));
        }
        let first_line = errors.first().and_then(|error| error.lines().next()).unwrap_or_default();
        let reason = match (errors.len(), checked) {
            (0, 0) => format!("no {} to check", what_is_counted(gate)),
            (0, _) => format!("{} checked: {checked}", what_is_counted(gate)),
            (1, _) => first_line.to_owned(),
            (count, _) => format!("{first_line} (and {} more)", count - 1),
        };
        let passed = violations.is_empty() && problems.is_empty();
        Self {
            check_id: gate.to_string(),
            status: if passed { GateStatus::Pass } else { GateStatus::Fail },
            reason,
            checked: passed.then_some(checked),
            state: (passed && checked == 0).then_some("not_applicable"),
            errors,
        }
    }

    pub fn passed(&self) -> bool {
        self.status == GateStatus::Pass
    }
}

fn what_is_counted(gate: Gate) -> &'static str {
    match gate {
        Gate::Contract => "contracts and policy changes",
        Gate::Lease => "commits",
        Gate::Risk => "commits and contracts",
        Gate::Budgets => "tasks",
        Gate::Verification => "`verify` commands",
        Gate::Review => "risky commits and approval files",
        Gate::Evidence => "manifests",
        Gate::Platform => "attestations",
    }
}

fn one_line(problem: &Problem) -> String {
    let path = problem.path.as_ref().map(|path| format!(" {path}")).unwrap_or_default();
    let commit = problem.commit.as_ref().map(|commit| format!(" in commit {commit:.12}")).unwrap_or_default();
    redact(&format!("{}{path}{commit}: {}", problem.code, problem.message))
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PublicationResult {
    pub eligible: bool,
    risk: Option<Risk>,
    /// Everything that is missing, not only gates.
    missing_gates: Vec<String>,
    head_sha: Option<GitId>,
    action: &'static str,
}

impl From<Eligibility> for PublicationResult {
    fn from(Eligibility { head_sha, risk, violations }: Eligibility) -> Self {
        let missing_gates = record_messages(&violations);
        Self { eligible: violations.is_empty(), risk, missing_gates, head_sha, action: "enable_auto_merge" }
    }
}
