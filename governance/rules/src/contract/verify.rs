//! What must hold of a contract under any policy.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::compile::normalize;
use super::{Contract, Limit, grants};
use crate::budget::{DIMENSIONS, SPEND};
use crate::document::{DocumentError, first_few};
use crate::policy::Policy;
use crate::risk::Risk;
use crate::secrets::{self, RedactionVersion};

/// Returns everything that is wrong with a compiled contract: its fields, digest and risk.
pub fn verify(value: &Value) -> Vec<String> {
    let mut contract = match check_for_secrets(value).and_then(|()| Contract::from_value(value)) {
        Ok(contract) => contract,
        Err(error) => return vec![error.0],
    };
    let mut faults = check_terms(&contract);
    normalize(&mut contract);
    if json!(contract) != *value {
        faults.push("its scopes, operations or subcommands are not normalized".to_owned());
    }
    faults.extend(contract.risk_faults());
    first_few(faults)
}

impl Contract {
    /// Where its risk is lower than its own terms give, or has no reason.
    pub fn risk_faults(&self) -> Vec<String> {
        let mut faults = Vec::new();
        let explained = |tier: &Risk| self.risk_reasons.iter().any(|reason| reason.ends_with(&format!("({tier})")));
        let writes = if self.write_scopes.is_empty() { Risk::R0 } else { Risk::R1 };
        let least = Risk::ALL.into_iter().filter(explained).fold(self.declared_risk.max(writes), Risk::max);
        if self.computed_risk < least || self.effective_risk < self.computed_risk {
            faults.push(format!("its risk has been lowered: it must be at least {}", least.max(self.computed_risk)));
        }
        if self.computed_risk > Risk::R0 && self.risk_reasons.is_empty() {
            faults.push("`risk_reasons` does not explain its risk".to_owned());
        }
        faults
    }

    /// What it asks for that `policy` does not grant.
    pub fn excess_over(&self, policy: &Policy) -> Vec<String> {
        grants::check(self, policy)
    }
}

pub(super) fn check_for_secrets(value: &Value) -> Result<(), DocumentError> {
    let Some(place) = secrets::find_secret_like(value, RedactionVersion::V2) else { return Ok(()) };
    Err(DocumentError(format!(
        "`{place}` holds secret-like text, such as a token, or a value given to a name like key or auth"
    )))
}

pub(super) fn check_terms(contract: &Contract) -> Vec<String> {
    let mut faults = Vec::new();
    if contract.expires_at <= contract.created_at {
        faults.push(format!(
            "`expires_at` ({}) is not after `created_at` ({})",
            contract.expires_at, contract.created_at
        ));
    }
    if contract.declared_risk == Risk::R0 && !contract.write_scopes.is_empty() {
        faults.push("an R0 task is read-only and cannot have a write scope".to_owned());
    }
    let mut seen = HashMap::new();
    for scope in &contract.write_scopes {
        if let Some(earlier) = seen.insert(scope.as_path().folded().to_owned(), scope) {
            faults.push(format!("write scopes `{earlier}` and `{scope}` differ only in case"));
        }
    }
    for grant in contract.network.grants().iter().filter(|grant| grant.port != 443) {
        faults.push(format!("network host `{}` asks for port {}; only 443 is allowed", grant.host, grant.port));
    }
    for tier in Risk::ALL.iter().filter(|tier| !contract.approval_policy.contains_key(tier)) {
        faults.push(format!("`approval_policy.{tier}` is missing"));
    }
    for name in contract.budgets.keys().filter(|name| !DIMENSIONS.contains(&name.as_str())) {
        faults.push(format!("`budgets.{name}` is not a known budget"));
    }
    for name in DIMENSIONS {
        match contract.budgets.get(name) {
            None => faults.push(format!("`budgets.{name}` is missing")),
            Some(Limit::Unmetered | Limit::Amount(0)) if name != SPEND => {
                faults.push(format!("`budgets.{name}` must be a number from 1 up"))
            }
            Some(_) => {}
        }
    }
    faults
}
