//! The contract and lease vectors, and the schemas against both.

#![expect(clippy::unwrap_used, reason = "a test stops at the first surprise")]

mod schema_kit;

use pretty_assertions::assert_eq;
use saf_rules::contract::{Contract, compile};
use saf_rules::lease::{Lease, reconcile, verify_chain};
use saf_rules::policy::{Policy, PolicyFile};
use saf_rules::violation::ContractViolation;
use serde_json::{Value, json};

use self::schema_kit::{damaged, schema_check};

fn rows(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn contract_rows() -> Vec<Value> {
    rows(include_str!("../../../tests/vectors/contracts.jsonl"))
}

fn lease_rows() -> Vec<Value> {
    rows(include_str!("../../../tests/vectors/leases.jsonl"))
}

fn policy() -> Policy {
    let policy = Policy::from_files(&[
        (PolicyFile::Automation, include_bytes!("../../../tests/vectors/policy/automation-policy.json").to_vec()),
        (PolicyFile::SensitivePaths, include_bytes!("../../../tests/vectors/policy/sensitive-paths.json").to_vec()),
        (PolicyFile::Tools, include_bytes!("../../../tests/vectors/policy/tool-inventory.json").to_vec()),
    ]);
    assert_eq!(policy.faults, []);
    policy
}

#[test]
fn contracts_compile_as_the_vectors_say() {
    let fits_schema = schema_check("task-contract");
    for row in contract_rows() {
        let compiled = compile(&row["input"], &policy()).map(|contract| json!(contract));
        assert_eq!(compiled.as_ref().ok(), row.get("contract"), "{}: {compiled:?}", row["name"]);
        if let Ok(mut contract) = compiled {
            assert!(fits_schema(&contract) && Contract::from_value(&contract).is_ok(), "{}", row["name"]);
            contract.as_object_mut().unwrap().remove("contract_digest");
            assert_eq!(json!(compile(&contract, &policy()).unwrap()), row["contract"]);
        }
    }
}

#[test]
fn a_rejected_secret_is_not_quoted() {
    let row = contract_rows().into_iter().find(|row| row["name"] == "nested secret").unwrap();
    let violations = compile(&row["input"], &policy()).unwrap_err().0;
    assert_eq!(violations, [ContractViolation::SecretLike { place: "$.rollback.revert".into() }]);
}

#[test]
fn chains_verify_replay_and_reconcile_as_the_vectors_say() {
    let fits_schema = schema_check("lease-event");
    let now = "2027-01-04T09:00:00Z".parse().unwrap();
    for row in lease_rows() {
        let events = row["events"].as_array().unwrap();
        assert!(events.iter().all(&fits_schema));
        let chain = verify_chain(events);
        assert_eq!(chain.is_ok(), row["valid"], "{}: {chain:?}", row["name"]);
        if let Ok(chain) = chain {
            let lease = Lease::replay(&chain);
            assert_eq!(json!(lease), row["state"]);
            let local = serde_json::from_value(row["local"].clone()).unwrap();
            assert_eq!(reconcile(lease.as_ref(), &local, &now).is_ok(), row["decision"] == "allow", "{}", row["name"]);
        }
    }
}

#[test]
fn the_schemas_and_the_readers_reject_the_same_damage() {
    let resealed = |mut value: Value, field: &str| {
        if value[field].is_string() {
            value[field] = json!(saf_canon::digest_without(&value, field).unwrap());
        }
        value
    };
    let fits_schema = schema_check("lease-event");
    for event in damaged(&lease_rows()[0]["events"][0]) {
        let event = resealed(event, "event_digest");
        assert!(!fits_schema(&event) && verify_chain(std::slice::from_ref(&event)).is_err(), "{event}");
    }
    let fits_schema = schema_check("task-contract");
    for contract in damaged(&contract_rows()[0]["contract"]) {
        let contract = resealed(contract, "contract_digest");
        let accepted = Contract::from_value(&contract).is_ok() && compile(&contract, &policy()).is_ok();
        assert!(!fits_schema(&contract) && !accepted, "{contract}");
    }
}
