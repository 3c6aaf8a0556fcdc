//! The expected results that every implementation of the format shares.

use pretty_assertions::assert_eq;
use saf_canon::{Value, canonicalize, canonicalize_text, digest, parse};

#[test]
fn shared_vectors_give_the_same_bytes_and_digests() {
    for line in include_str!("../../../tests/vectors/canonical.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let name = &case["name"];
        let input = case["input"].as_str().unwrap().as_bytes();
        let parsed = parse(input);
        assert_eq!(canonicalize_text(input), parsed.clone().and_then(|value| canonicalize(&value)), "{name}");
        if case["rejected"] == true {
            assert!(parsed.is_err(), "{name}");
        } else {
            let value = parsed.unwrap();
            assert_eq!(canonicalize(&value).unwrap(), case["canonical"], "{name}");
            assert_eq!(digest(&value).unwrap(), case["digest"], "{name}");
        }
    }
}
