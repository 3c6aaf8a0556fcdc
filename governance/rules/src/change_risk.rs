//! How risky a change is.

use std::collections::BTreeSet;

use crate::change::Change;
use crate::contract::Contract;
use crate::path::RepoPath;
use crate::policy::{PathRisk, Policy};
use crate::risk::Risk;
use crate::secrets::without_tokens;

/// The effective risk of a change, and what gives it that.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChangeRisk {
    pub risk: Risk,
    pub path: Option<RepoPath>,
    pub why: String,
}

impl ChangeRisk {
    /// The higher of the real diff's risk and the contract's. A change of nothing is R0.
    pub fn assess(changes: &[Change], contract: Option<&Contract>, policy: &Policy) -> Self {
        let classified = changes.iter().map(|change| (&change.path, policy.sensitive.classify_change(change)));
        let Some((path, class)) = PathRisk::highest(classified) else {
            return Self::default();
        };
        match contract.filter(|contract| contract.effective_risk > class.risk()) {
            Some(Contract { task_id, effective_risk: risk, .. }) => {
                Self { risk: *risk, path: None, why: format!("the contract of {task_id} is {risk}") }
            }
            None if class == PathRisk::Ordinary => Self { risk: Risk::R1, path: None, why: "files change".to_owned() },
            None => Self { risk: class.risk(), path: Some(path.clone()), why: format!("{path} {}", class.why()) },
        }
    }

    /// The highest risk among `work`, and the reasons for it.
    pub fn highest(work: &[Self]) -> (Risk, Vec<String>) {
        let risk = work.iter().map(|work| work.risk).max().unwrap_or_default();
        let reasons = BTreeSet::from_iter(work.iter().filter(|work| work.risk == risk).filter_map(Self::reason));
        (risk, reasons.into_iter().map(without_tokens).collect())
    }

    /// The entry for `risk_reasons`; none for R0.
    pub fn reason(&self) -> Option<String> {
        let dimension = if self.path.is_none() && self.risk > Risk::R1 { "declared" } else { "actual_diff" };
        (self.risk > Risk::R0).then(|| self.risk.reason(dimension, &self.why))
    }
}
