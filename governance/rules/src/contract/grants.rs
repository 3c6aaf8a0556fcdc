//! The rules for a contract that depend on the policy. `verify` has those that hold under any policy.

use super::{Contract, Limit};
use crate::budget::SPEND;
use crate::policy::{AutomationPolicy, Policy, ReviewStatus, ToolInventory};
use crate::violation::ContractViolation;

/// Returns what the contract asks for and `policy` does not grant.
pub fn check_grants(contract: &Contract, policy: &Policy) -> Vec<ContractViolation> {
    let automation = &policy.automation;
    let mut violations = Vec::new();
    for name in contract.operations.iter().filter(|name| !automation.operations.contains_key(*name)) {
        violations.push(ContractViolation::UnknownOperation(name.clone()));
    }
    if !automation.data_classification_risk.contains_key(&contract.data_classification) {
        violations.push(ContractViolation::UnknownDataClass(contract.data_classification.clone()));
    }
    check_tools(contract, &policy.tools, &mut violations);
    check_budgets(contract, automation, &mut violations);
    check_review(contract, automation, &mut violations);
    violations
}

fn check_tools(contract: &Contract, inventory: &ToolInventory, violations: &mut Vec<ContractViolation>) {
    let mut endpoints = Vec::new();
    for grant in &contract.tools {
        let id = &grant.id;
        match inventory.find(id) {
            None => violations.push(ContractViolation::UnknownTool(id.clone())),
            Some(tool) if tool.review_status == ReviewStatus::Disabled => {
                violations.push(ContractViolation::DisabledTool(id.clone()))
            }
            Some(tool) => {
                endpoints.extend(&tool.network_endpoints);
                for name in grant.subcommands.iter().filter(|name| !tool.allowed_operations.contains(name)) {
                    violations.push(ContractViolation::UnknownSubcommand { tool: id.clone(), name: name.clone() });
                }
            }
        }
    }
    for grant in contract.network.grants() {
        if !endpoints.iter().any(|host| host.eq_ignore_ascii_case(grant.host.as_str())) {
            violations.push(ContractViolation::UnregisteredHost(grant.host.clone()));
        }
    }
}

fn check_budgets(contract: &Contract, policy: &AutomationPolicy, violations: &mut Vec<ContractViolation>) {
    for (name, limit) in &contract.budgets {
        match (limit, policy.budgets.maximums.get(name)) {
            (Limit::Unmetered, _) if name == SPEND && !policy.budgets.spend_unmetered_allowed => {
                violations.push(ContractViolation::UnmeteredSpend);
            }
            (Limit::Amount(amount), Some(maximum)) if *amount > maximum.get() => {
                violations.push(ContractViolation::BudgetAboveMaximum {
                    name: name.clone(),
                    amount: *amount,
                    maximum: maximum.get(),
                });
            }
            _ => {}
        }
    }
}

fn check_review(contract: &Contract, policy: &AutomationPolicy, violations: &mut Vec<ContractViolation>) {
    for (tier, asked) in &contract.approval_policy {
        if Some(asked) < policy.approval_defaults.get(tier) {
            violations.push(ContractViolation::WeakApprovalTier(*tier));
        }
    }
    for check in policy.verification_checks.iter().filter(|check| !contract.verification_profile.contains(check)) {
        violations.push(ContractViolation::MissingCheck(check.clone()));
    }
}
