//! Seeded random documents, with `serde_json` and real UTF-16 as the oracles.

use fastrand::Rng;
use pretty_assertions::assert_eq;
use saf_canon::{MAX_SAFE_INTEGER, Value, canonicalize, canonicalize_text, compare_utf16, parse};

const AWKWARD: &str = "aZ0 \"\\/\0\u{8}\n\u{1f}\u{7f}é\u{2028}\u{d7ff}\u{e000}\u{ffff}😀\u{10ffff}";

fn random_text(rng: &mut Rng) -> String {
    let awkward: Vec<char> = AWKWARD.chars().collect();
    let plain_run = "a".repeat(if rng.bool() { 0 } else { rng.usize(..40) });
    let tail = (0..rng.usize(..5)).filter_map(|_| rng.choice(&awkward).copied());
    plain_run.chars().chain(tail).collect()
}

fn random_value(rng: &mut Rng, depth: u32) -> Value {
    let limit = MAX_SAFE_INTEGER as i64;
    match rng.u8(..if depth == 0 { 4 } else { 8 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => (rng.i64(-limit..=limit) >> rng.u8(..53)).into(),
        3 => random_text(rng).into(),
        4 | 5 => (0..rng.u8(..5)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..5)).map(|_| (random_text(rng), random_value(rng, depth - 1))).collect(),
    }
}

#[test]
fn keys_sort_as_their_utf16_does() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..20_000 {
        let (left, right) = (random_text(&mut rng), random_text(&mut rng));
        let expected = left.encode_utf16().cmp(right.encode_utf16());
        assert_eq!(compare_utf16(&left, &right), expected, "{left:?} {right:?}");
    }
}

#[test]
fn documents_survive_a_round_trip() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..2_000 {
        let value = random_value(&mut rng, 3);
        assert_eq!(parse(format!("{value:#}").as_bytes()).unwrap(), value);

        let canonical = canonicalize(&value).unwrap();
        assert_eq!(canonicalize_text(format!("{value:#}").as_bytes()).unwrap(), canonical);
        let reread = parse(canonical.as_bytes()).unwrap();
        assert_eq!(reread, value);
        assert_eq!(reread.to_string(), canonical);
    }
}

#[test]
fn a_damaged_document_is_accepted_only_if_it_is_still_json() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..10_000 {
        let mut bytes = random_value(&mut rng, 2).to_string().into_bytes();
        let place = rng.usize(..bytes.len());
        match rng.u8(..3) {
            0 => bytes.truncate(place),
            1 => bytes[place] = rng.u8(..),
            _ => bytes.insert(place, *rng.choice(b"\"\\,:[]{}0.eu- ").unwrap()),
        }
        assert_eq!(canonicalize_text(&bytes).ok(), parse(&bytes).and_then(|value| canonicalize(&value)).ok());
        if let Ok(value) = parse(&bytes) {
            let lenient: Value = serde_json::from_slice(&bytes).unwrap();
            assert_eq!(canonicalize(&value), canonicalize(&lenient));
        }
    }
}
