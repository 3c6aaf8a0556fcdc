//! The eight gates, and what each answers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::secrets::redact;
use crate::violation::ViolationKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    Contract,
    Lease,
    Risk,
    Budgets,
    Verification,
    Review,
    Evidence,
    Platform,
}

impl Gate {
    pub const ALL: [Self; 8] = [
        Self::Contract,
        Self::Lease,
        Self::Risk,
        Self::Budgets,
        Self::Verification,
        Self::Review,
        Self::Evidence,
        Self::Platform,
    ];

    /// The gate that reports a violation of this kind.
    pub fn of(kind: &ViolationKind) -> Self {
        match kind {
            ViolationKind::PolicyBroken(_) | ViolationKind::PolicyUnusable(_) => Self::Contract,
            ViolationKind::OutOfScope { .. }
            | ViolationKind::ScopeHeld { .. }
            | ViolationKind::LeaseExpired(_)
            | ViolationKind::LeaseLost(_)
            | ViolationKind::TaskRequired { .. } => Self::Lease,
            ViolationKind::RiskExceeds { .. } | ViolationKind::SecretFound { .. } => Self::Risk,
            ViolationKind::BudgetExceeded { .. } => Self::Budgets,
            ViolationKind::Task(_) | ViolationKind::Ledger(_) | ViolationKind::Action(_) | ViolationKind::Run(_) => {
                Self::Lease
            }
            ViolationKind::ApprovalRequired { .. }
            | ViolationKind::ApprovalInvalid(_)
            | ViolationKind::ProtectedRef { .. }
            | ViolationKind::ReplacesProtectedBranch { .. }
            | ViolationKind::Record(_) => Self::Review,
        }
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("safrs.{self:?}").to_lowercase())
    }
}

impl FromStr for Gate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let id = format!("safrs.{}", text.trim_start_matches("safrs."));
        let unknown = || format!("expected one of {}", Self::ALL.map(|gate| gate.to_string()).join(", "));
        Self::ALL.into_iter().find(|gate| gate.to_string() == id).ok_or_else(unknown)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Fail,
    Skipped,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One gate's answer. Its text holds no secret.
#[derive(Clone, Debug, Serialize)]
pub struct GateResult {
    pub check_id: String,
    pub verdict: Verdict,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<&'static str>,
}

impl GateResult {
    /// The answer after `checked` of what `things` names were looked at. An error's first line is fit for a summary.
    pub fn new(gate: Gate, checked: usize, things: &str, errors: &[String]) -> Self {
        let errors: Vec<_> = errors.iter().map(|error| redact(error)).collect();
        let first_line = errors.first().and_then(|error| error.lines().next()).unwrap_or_default();
        let reason = match (errors.len(), checked) {
            (0, 0) => format!("no {things} to check"),
            (0, _) => format!("{things} checked: {checked}"),
            (1, _) => first_line.to_owned(),
            (count, _) => format!("{first_line} (and {} more)", count - 1),
        };
        Self {
            check_id: gate.to_string(),
            verdict: if errors.is_empty() { Verdict::Pass } else { Verdict::Fail },
            reason,
            checked: errors.is_empty().then_some(checked),
            state: (errors.is_empty() && checked == 0).then_some("not_applicable"),
            errors,
        }
    }

    pub fn passed(&self) -> bool {
        self.verdict == Verdict::Pass
    }
}
