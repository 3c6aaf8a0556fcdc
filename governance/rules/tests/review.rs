//! The evidence and publication vectors.

#![expect(clippy::unwrap_used, reason = "a test stops at the first surprise")]

use pretty_assertions::assert_eq;
use saf_rules::review::{Manifest, Record, evaluate_publication};
use saf_rules::violation::{FormViolation, RecordKind, RecordViolation};
use serde_json::{Value, json};

fn rows(lines: &str) -> impl Iterator<Item = Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap())
}

#[test]
fn manifests_verify_as_the_vectors_say() {
    for row in rows(include_str!("../../../tests/vectors/evidence.jsonl")) {
        let violations = Manifest::verify(&row["manifest"]);
        assert_eq!(violations.is_empty(), row["valid"], "{}: {violations:?}", row["name"]);
    }
}

#[test]
fn a_manifest_is_verified_by_the_redaction_version_that_it_names() {
    let mut manifest = rows(include_str!("../../../tests/vectors/evidence.jsonl")).next().unwrap()["manifest"].take();
    manifest["recovery_events"] = json!(["ran with --password hunter2hunter2"]);
    assert!(Manifest::seal_value(manifest.clone()).is_ok());
    manifest["redaction_version"] = json!(2);
    let secret = FormViolation::SecretLike { place: "$.recovery_events[0]".into() };
    assert_eq!(Manifest::seal_value(manifest).unwrap_err(), [RecordViolation::Malformed(RecordKind::Manifest, secret)]);
}

#[test]
fn publication_is_decided_as_the_vectors_say() {
    let now = "2027-01-04T09:00:00Z".parse().unwrap();
    for row in rows(include_str!("../../../tests/vectors/publication.jsonl")) {
        let violations =
            evaluate_publication(&row["pull_request"], &row["evidence"], &row["platform"], &now).violations;
        assert_eq!(violations.is_empty(), row["eligible"], "{}: {violations:?}", row["name"]);
    }
}
