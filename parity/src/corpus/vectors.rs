//! The shared vectors, as cases with their expected results.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::case::{Case, Expected, Operation, sorted_text};
use super::reviews::digest_field;

macro_rules! vector_file {
    ($name:literal) => {
        include_str!(concat!("../../../tests/vectors/", $name))
    };
}

pub const POLICY: [(&str, &str); 3] = [
    ("automation-policy.json", vector_file!("policy/automation-policy.json")),
    ("sensitive-paths.json", vector_file!("policy/sensitive-paths.json")),
    ("tool-inventory.json", vector_file!("policy/tool-inventory.json")),
];
const CONTRACTS: &str = vector_file!("contracts.jsonl");

#[derive(Deserialize)]
struct CanonicalVector {
    name: String,
    input: String,
    canonical: Option<String>,
    digest: Option<String>,
}

#[derive(Deserialize)]
struct ContractVector {
    name: String,
    input: Value,
    contract: Option<Value>,
}

#[derive(Deserialize)]
struct LeaseVector {
    name: String,
    events: Vec<Value>,
    valid: bool,
    #[serde(default)]
    state: Value,
}

pub fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let mut add = |kind: &str, name: &str, operation, input: String, output: Option<String>| {
        let expected = output.map_or(Expected::Rejected, Expected::Output);
        let name = format!("vectors/{kind}/{name}");
        cases.push(Case { name, operation, input: input.into(), expected, may_batch: false });
    };
    for CanonicalVector { name, input, canonical, digest } in read(vector_file!("canonical.jsonl"))? {
        let output = canonical.zip(digest).map(|(canonical, digest)| format!("{canonical}\n{digest}\n"));
        add("canonical", &name, Operation::Canon, input, output);
    }
    for ContractVector { name, input, contract } in read(CONTRACTS)? {
        let stored = contract.clone().map(|contract| sorted_text(contract) + "\n");
        add("requests", &name, Operation::Compile, input.to_string(), stored.clone());
        if let Some(contract) = contract {
            add("contracts", &name, Operation::Seal, without_digest(contract)?.to_string(), stored);
        }
    }
    for LeaseVector { name, events, valid, state } in read(vector_file!("leases.jsonl"))? {
        let lines = events.iter().map(|event| format!("{event}\n")).collect();
        add("leases", &name, Operation::Replay, lines, valid.then(|| sorted_text(state)));
    }
    Ok(cases)
}

/// Each distinct manifest, attestation and approval of the evidence and publication vectors.
pub fn review_cases() -> Result<Vec<Case>> {
    let mut rows: Vec<Value> = read(vector_file!("evidence.jsonl"))?;
    rows.extend(read(vector_file!("publication.jsonl"))?);
    let (mut cases, mut seen) = (Vec::new(), BTreeSet::new());
    for row in &rows {
        let name = row["name"].as_str().context("a vector has no name")?;
        for (schema, place) in [
            ("evidence-manifest", "/manifest"),
            ("evidence-manifest", "/evidence"),
            ("platform-attestation", "/platform"),
            ("approval-record", "/pull_request/approvals/0"),
        ] {
            let found = row.pointer(place).filter(|record| record.is_object() && seen.insert(record.to_string()));
            let (Some(record), Some(field)) = (found, digest_field(schema)) else { continue };
            let mut hashed = record.clone();
            let digest = hashed.as_object_mut().and_then(|fields| fields.shift_remove(field));
            let digest = digest.as_ref().and_then(Value::as_str).context("a vector's record has no digest")?;
            let output = |value: &Value| Expected::Output(format!("{}\n{digest}\n", sorted_text(value.clone())));
            // `safrs_canon` also validates a record, and the other encoders do not. So a record that may be invalid is
            // sent as a plain document.
            let (operation, input, expected) = if row["valid"] == true || row["eligible"] == true {
                (Operation::Record, json!([schema, hashed]), output(record))
            } else if name.ends_with("edited after sealing") {
                (Operation::Canon, hashed, Expected::Accepted)
            } else {
                (Operation::Canon, hashed.clone(), output(&hashed))
            };
            let name = format!("vectors/{schema}/{name}");
            cases.push(Case { name, operation, input: input.to_string().into(), expected, may_batch: false });
        }
    }
    Ok(cases)
}

/// The first compiled contract of the vectors, an R1 one, without its digest.
pub fn plain_contract() -> Result<Value> {
    let contract = read::<ContractVector>(CONTRACTS)?.into_iter().find_map(|vector| vector.contract);
    without_digest(contract.context("the vectors hold no contract")?)
}

fn without_digest(mut contract: Value) -> Result<Value> {
    contract.as_object_mut().context("a vector's contract is not an object")?.shift_remove("contract_digest");
    Ok(contract)
}

fn read<T: DeserializeOwned>(lines: &str) -> Result<Vec<T>> {
    lines.lines().map(serde_json::from_str).collect::<Result<_, _>>().context("a vector is malformed")
}
