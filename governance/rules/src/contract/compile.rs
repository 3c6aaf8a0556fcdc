//! Turns a request into a contract, or says everything that is wrong with it.

use serde_json::{Value, json};

use super::verify::{check_for_secrets, check_terms};
use super::{Contract, DIGEST_FIELD, grants, risk};
use crate::document::{self, DocumentError};
use crate::policy::Policy;
use crate::risk::Risk;

/// Every reason that a contract was rejected.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("; "))]
pub struct ContractError(pub Vec<String>);

impl From<DocumentError> for ContractError {
    fn from(error: DocumentError) -> Self {
        Self(vec![error.0])
    }
}

/// Compiles `input` under `policy`. It does not read the clock.
pub fn compile(input: &Value, policy: &Policy) -> Result<Contract, ContractError> {
    // First, so that no later message can quote a secret.
    check_for_secrets(input)?;
    let mut contract: Contract = read_with_derived_fields(input, policy)?;
    normalize(&mut contract);

    let mut faults = check_terms(&contract);
    let (created, expires, hours) =
        (&contract.created_at, &contract.expires_at, policy.automation.max_expiry_hours.get());
    if expires.is_beyond(created, hours) {
        faults
            .push(format!("`expires_at` ({expires}) is more than {hours} hours (`max_expiry_hours`) after {created}"));
    }
    faults.extend(grants::check(&contract, policy));

    let (computed, reasons) = risk::assess(&contract, policy);
    for (field, given) in [("computed_risk", contract.computed_risk), ("effective_risk", contract.effective_risk)] {
        if input.get(field).is_some() && given < computed {
            faults.push(format!("`{field}` is {given}, below the computed {computed}"));
        }
    }
    contract.effective_risk = computed.max(contract.computed_risk).max(contract.effective_risk);
    contract.computed_risk = computed;
    contract.risk_reasons = reasons;

    let digest = document::digest_without(&contract, DIGEST_FIELD)?;
    if faults.is_empty() && input.get(DIGEST_FIELD).is_some_and(|given| *given != digest) {
        faults.push(format!("`{DIGEST_FIELD}` does not match the contract as this policy compiles it"));
    }
    contract.contract_digest = digest;
    if faults.is_empty() { Ok(contract) } else { Err(ContractError(document::first_few(faults))) }
}

/// Fills in the fields that a request may leave to the compiler.
fn read_with_derived_fields(input: &Value, policy: &Policy) -> Result<Contract, DocumentError> {
    let derived = [
        ("schema_version", json!(1)),
        ("computed_risk", json!(Risk::R0)),
        ("effective_risk", json!(Risk::R0)),
        ("risk_reasons", json!([])),
        ("verification_profile", json!(policy.automation.verification_checks)),
        ("approval_policy", json!(policy.automation.approval_defaults)),
        (DIGEST_FIELD, json!("")),
    ];
    document::from_value_or(input, &derived)
}

pub(super) fn normalize(contract: &mut Contract) {
    let subcommands = contract.tools.iter_mut().map(|tool| &mut tool.subcommands);
    for names in subcommands.chain([&mut contract.operations]) {
        names.sort_by(|a, b| saf_canon::compare_utf16(a, b));
        names.dedup();
    }
    for scopes in [&mut contract.read_scopes, &mut contract.write_scopes] {
        let mut seen = std::collections::HashSet::new();
        scopes.retain(|scope| seen.insert(scope.to_string()));
    }
}
