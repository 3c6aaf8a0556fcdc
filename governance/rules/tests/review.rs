//! The evidence and publication vectors.

#![expect(clippy::unwrap_used, reason = "a test stops at the first surprise")]

use pretty_assertions::assert_eq;
use saf_rules::review::{Manifest, Record, evaluate_publication};
use serde_json::{Value, json};

fn rows(lines: &str) -> impl Iterator<Item = Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap())
}

#[test]
fn manifests_verify_as_the_vectors_say() {
    for row in rows(include_str!("../../../tests/vectors/evidence.jsonl")) {
        let faults = Manifest::verify(&row["manifest"]);
        assert_eq!(faults.is_empty(), row["valid"], "{}: {faults:?}", row["name"]);
    }
}

#[test]
fn a_manifest_is_verified_by_the_redaction_version_that_it_names() {
    let mut manifest = rows(include_str!("../../../tests/vectors/evidence.jsonl")).next().unwrap()["manifest"].take();
    manifest["recovery_events"] = json!(["ran with --password hunter2hunter2"]);
    assert!(Manifest::seal_value(manifest.clone()).is_ok());
    manifest["redaction_version"] = json!(2);
    assert_eq!(Manifest::seal_value(manifest).unwrap_err(), ["`$.recovery_events[0]` holds secret-like text"]);
}

#[test]
fn publication_is_decided_as_the_vectors_say() {
    let now = "2027-01-04T09:00:00Z".parse().unwrap();
    for row in rows(include_str!("../../../tests/vectors/publication.jsonl")) {
        let verdict = evaluate_publication(&row["pull_request"], &row["evidence"], &row["platform"], &now);
        assert_eq!(verdict.eligible, row["eligible"], "{}: {:?}", row["name"], verdict.missing_gates);
    }
}
