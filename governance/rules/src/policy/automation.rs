//! `.safrs/automation-policy.json`: what a contract may ask for.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file::PolicyFile;
use crate::document::{self, Version1};
use crate::risk::Risk;

#[derive(Clone, Debug, Deserialize)]
pub struct AutomationPolicy {
    #[serde(default)]
    version: Version1,
    pub max_expiry_hours: NonZeroU32,
    pub operations: BTreeMap<String, Operation>,
    pub data_classification_risk: BTreeMap<String, Risk>,
    pub capability_risk: BTreeMap<String, Risk>,
    pub budgets: BudgetPolicy,
    pub approval_defaults: BTreeMap<Risk, Approval>,
    pub verification_checks: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Operation {
    pub min_risk: Risk,
}

#[derive(Clone, Debug, Deserialize)]
pub struct BudgetPolicy {
    pub maximums: BTreeMap<String, NonZeroU64>,
    pub spend_unmetered_allowed: bool,
}

/// Who must agree to a change, from the weakest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    None,
    AutomaticGatesOnly,
    IndependentOrCodeOwner,
    ProtectedEnvironmentHuman,
}

impl AutomationPolicy {
    pub fn longest_lease_seconds(&self) -> i64 {
        i64::from(self.max_expiry_hours.get()) * 3600
    }

    /// Returns everything that makes an automation policy unreadable, or weaker than the formats allow.
    pub fn verify(value: &Value) -> Vec<String> {
        let policy: Self = match document::from_value(value) {
            Ok(policy) => policy,
            Err(error) => return vec![error.0],
        };
        let missing = Risk::ALL.into_iter().filter(|tier| !policy.approval_defaults.contains_key(tier));
        let mut faults: Vec<_> = missing.map(|tier| format!("`approval_defaults.{tier}` is missing")).collect();
        let standard: Value = PolicyFile::Automation.built_in();
        let fixed =
            ["/version", "/risk_order", "/budgets/required_dimensions", "/verification_checks"].map(str::to_owned);
        let r3 = standard["r3"].as_object().into_iter().flatten().map(|(key, _)| format!("/r3/{key}"));
        for pointer in fixed.into_iter().chain(r3) {
            let expected = standard.pointer(&pointer).unwrap_or(&Value::Null);
            let is_the_same = match (value.pointer(&pointer), expected) {
                (Some(Value::Array(given)), Value::Array(all)) if pointer != "/risk_order" => {
                    given.len() == all.len() && all.iter().all(|item| given.contains(item))
                }
                (given, expected) => given == Some(expected),
            };
            if !is_the_same {
                faults.push(format!("`{}` must be {expected}", pointer[1..].replace('/', ".")));
            }
        }
        faults
    }

    pub(super) fn stricter(&self, other: &Self) -> Self {
        let extra_checks = other.verification_checks.iter().filter(|check| !self.verification_checks.contains(check));
        Self {
            version: self.version,
            max_expiry_hours: self.max_expiry_hours.min(other.max_expiry_hours),
            operations: granted_by_both(&self.operations, &other.operations),
            data_classification_risk: granted_by_both(&self.data_classification_risk, &other.data_classification_risk),
            capability_risk: asked_by_either(&self.capability_risk, &other.capability_risk, Ord::max),
            budgets: BudgetPolicy {
                maximums: asked_by_either(&self.budgets.maximums, &other.budgets.maximums, Ord::min),
                spend_unmetered_allowed: self.budgets.spend_unmetered_allowed && other.budgets.spend_unmetered_allowed,
            },
            approval_defaults: asked_by_either(&self.approval_defaults, &other.approval_defaults, Ord::max),
            verification_checks: self.verification_checks.iter().chain(extra_checks).cloned().collect(),
        }
    }
}

/// For maps in which a key is a permission: the keys that both have, each with the higher value.
fn granted_by_both<V: Ord + Copy>(a: &BTreeMap<String, V>, b: &BTreeMap<String, V>) -> BTreeMap<String, V> {
    a.iter().filter_map(|(key, value)| Some((key.clone(), *value.max(b.get(key)?)))).collect()
}

/// For maps in which a key is a restriction: the keys that either has. `pick` chooses where both have one.
fn asked_by_either<K: Ord + Clone, V: Copy>(
    a: &BTreeMap<K, V>,
    b: &BTreeMap<K, V>,
    pick: fn(V, V) -> V,
) -> BTreeMap<K, V> {
    let mut both = a.clone();
    for (key, value) in b {
        both.entry(key.clone()).and_modify(|kept| *kept = pick(*kept, *value)).or_insert(*value);
    }
    both
}
