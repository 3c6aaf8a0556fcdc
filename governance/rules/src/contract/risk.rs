//! The computed risk of a contract, with a reason for each dimension.

use super::Contract;
use crate::policy::{PathRisk, Policy};
use crate::risk::Risk;
use crate::scope::Scope;

pub(super) fn assess(contract: &Contract, policy: &Policy) -> (Risk, Vec<String>) {
    let automation = &policy.automation;
    let operations = contract.operations.iter().filter_map(|name| automation.operations.get(name));
    let operation = operations.map(|operation| operation.min_risk).max().unwrap_or_default();
    let class = &contract.data_classification;
    let data = automation.data_classification_risk.get(class).copied().unwrap_or_default();

    let mut dimensions = vec![
        ("path", path_risk(&contract.write_scopes, policy)),
        ("operation", (operation, format!("operations require {operation}"))),
        ("data", (data, format!("data classification {class}"))),
        ("capability", capability_risk(contract, policy)),
    ];
    dimensions.retain(|(_, (risk, _))| *risk > Risk::R0);
    let declared = contract.declared_risk;
    if dimensions.is_empty() && declared > Risk::R0 {
        dimensions.push(("declared", (declared, format!("requester declared {declared}"))));
    }
    let computed = dimensions.iter().map(|(_, (risk, _))| *risk).fold(declared, Risk::max);
    (computed, dimensions.iter().map(|(dimension, (risk, why))| risk.reason(dimension, why)).collect())
}

fn path_risk(scopes: &[Scope], policy: &Policy) -> (Risk, String) {
    match PathRisk::highest(scopes.iter().map(|scope| (scope.as_str(), policy.sensitive.classify_as_safrs(scope)))) {
        None => Default::default(),
        Some((_, PathRisk::Ordinary)) => (Risk::R1, "write scopes grant reversible mutation".to_owned()),
        Some((scope, class)) => (class.risk(), format!("write scope {scope} {}", class.why())),
    }
}

/// The risk to declare for a claim of `scopes`: `asked`, or more if commits there will need more.
/// Commits are classified more strictly than the scopes of a contract, so compiling alone may give too little.
pub(super) fn to_declare(asked: Risk, scopes: &[Scope], policy: &Policy) -> Risk {
    let needed =
        scopes.iter().map(|scope| policy.sensitive.classify(&scope.as_path()).risk()).max().unwrap_or_default();
    // R0 is not raised: with a write scope it is a mistake, which compiling reports.
    if asked > Risk::R0 && needed > path_risk(scopes, policy).0 { asked.max(needed) } else { asked }
}

fn capability_risk(contract: &Contract, policy: &Policy) -> (Risk, String) {
    let disposable = !contract.isolation_profile.disposable_resources.is_empty();
    [
        (!contract.network.grants().is_empty(), "network_egress", "explicit network egress requested"),
        (disposable, "disposable_resources", "disposable resources requested"),
    ]
    .into_iter()
    .filter(|(requested, ..)| *requested)
    .map(|(_, name, why)| (policy.automation.capability_risk.get(name).copied().unwrap_or(Risk::R1), why.to_owned()))
    .min_by_key(|(risk, _)| std::cmp::Reverse(*risk))
    .unwrap_or_default()
}
