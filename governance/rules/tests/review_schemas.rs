//! The schemas of the five review records accept what their readers accept.

#![expect(clippy::unwrap_used, reason = "a test stops at the first surprise")]

mod schema_kit;

use pretty_assertions::assert_eq;
use saf_rules::review::{Approval, Attestation, Manifest, Operation, Record, RunContract};
use saf_rules::secrets::{redact, redact_value, scan};
use serde_json::{Value, json};

use self::schema_kit::{damaged, schema_check};

/// Fields whose members may have any name.
const OPEN_FIELDS: [&str; 4] = ["artifact_hashes", "budget_snapshot", "budget_usage", "parameters"];

/// One record of each kind, by its schema's name, with words and ids that could be mistaken for secrets.
fn examples() -> Value {
    serde_json::from_str(include_str!("records.json")).unwrap()
}

/// The name of each vector that has a record at one of `places`, and that record.
fn vectors(places: &[&str]) -> Vec<(String, Value)> {
    let files = [
        include_str!("../../../tests/vectors/evidence.jsonl"),
        include_str!("../../../tests/vectors/publication.jsonl"),
    ];
    let rows = files.into_iter().flat_map(str::lines).map(|line| serde_json::from_str::<Value>(line).unwrap());
    let named = |row: Value| {
        let record = places.iter().find_map(|place| row.pointer(place)).filter(|record| !record.is_null())?;
        Some((row["name"].as_str()?.to_owned(), record.clone()))
    };
    rows.filter_map(named).collect()
}

/// The names of the vectors that the schema refuses, and of those that the reader does.
fn refused<R: Record>(schema: &str, places: &[&str]) -> [Vec<String>; 2] {
    let (fits_schema, vectors) = (schema_check(schema), vectors(places));
    assert!(!vectors.is_empty());
    let failing = |accepts: &dyn Fn(&Value) -> bool| {
        vectors.iter().filter(|(_, record)| !accepts(record)).map(|(name, _)| name.clone()).collect()
    };
    [failing(&fits_schema), failing(&|record| R::read(record).is_ok())]
}

#[test]
fn the_vectors_are_accepted_unless_they_are_meant_to_be_faulty() {
    let [by_schema, by_reader] = refused::<Manifest>("evidence-manifest", &["/manifest", "/evidence"]);
    assert_eq!(by_schema, ["field missing"]);
    assert_eq!(by_reader, ["edited after sealing", "field missing", "secret left in", "risk edited after sealing"]);

    let [by_schema, by_reader] = refused::<Approval>("approval-record", &["/pull_request/approvals/0"]);
    assert_eq!(by_schema, ["unreadable approval expiry"]);
    assert_eq!(
        by_reader,
        ["self-review", "approval revoked", "self-review in other letter case", "unreadable approval expiry"]
    );

    assert_eq!(refused::<Attestation>("platform-attestation", &["/platform"]), [[""; 0]; 2]);
}

fn check_damage<R: Record>(schema: &str, places: &[&str]) {
    let fits_schema = schema_check(schema);
    let from_vectors = vectors(places).into_iter().take(1).map(|(_, record)| record);
    for record in from_vectors.chain([examples()[schema].take()]) {
        assert!(fits_schema(&record), "{record}");
        assert_eq!(R::verify(&record), []);
        // A damaged record is sealed again, or its stale digest alone would fail it. That is skipped if the damage
        // is to the digest, which sealing would repair.
        let is_read = |changed: &Value| match R::DIGEST_FIELD {
            Some(field) if changed[field] == record[field] => R::seal_value(changed.clone()).is_ok(),
            _ => R::read(changed).is_ok(),
        };
        for changed in damaged(&record) {
            let is_inside_open =
                OPEN_FIELDS.iter().any(|field| changed[field].is_object() && changed[field] != record[field]);
            assert!(is_inside_open || !fits_schema(&changed), "the schema accepts {changed}");
            // A schema cannot see that `parameters_digest` has gone stale.
            let expected = fits_schema(&changed) && changed["parameters"] == record["parameters"];
            assert_eq!(is_read(&changed), expected, "{changed}");
        }
        for field in record.as_object().unwrap().keys().filter(|field| !field.starts_with("parameters")) {
            for other in [json!(null), json!(" "), json!("other"), json!(0), json!([]), json!([" "])] {
                let mut changed = record.clone();
                changed[field] = other;
                assert_eq!(is_read(&changed), fits_schema(&changed), "`{field}` of {changed}");
            }
        }
    }
}

#[test]
fn the_schemas_and_the_readers_reject_the_same_damage() {
    check_damage::<Approval>("approval-record", &["/pull_request/approvals/0"]);
    check_damage::<Manifest>("evidence-manifest", &["/manifest"]);
    check_damage::<Attestation>("platform-attestation", &["/platform"]);
    check_damage::<RunContract>("run-contract", &[]);
    check_damage::<Operation>("operation-contract", &[]);
}

#[test]
fn honest_records_come_through_redaction_and_the_secret_scan_unchanged() {
    let examples = examples();
    assert_eq!(redact_value(&examples), examples);
    for text in
        [saf_canon::write_form(&examples).unwrap(), format!("{examples:#}"), json!(examples.to_string()).to_string()]
    {
        assert_eq!(redact(&text), text);
        assert_eq!(scan(text.as_bytes()).len(), 0);
    }
}
