//! What the reader accepts, and what it says when it does not.

use pretty_assertions::assert_eq;
use saf_canon::{ErrorKind, MAX_DEPTH, MAX_DOCUMENT_BYTES, Value, parse};
use serde_json::json;

fn outcome(text: &str) -> Result<Value, ErrorKind> {
    parse(text.as_bytes()).map_err(|error| error.kind())
}

#[test]
fn numbers_are_checked_by_their_digits() {
    use ErrorKind::{Fraction, UnsafeInteger};
    let cases: &[(&str, Result<i64, ErrorKind>)] = &[
        ("-0", Ok(0)),
        ("-0.0e-7", Ok(0)),
        ("0e999999999999", Ok(0)),
        ("0e99999999999999999999999", Ok(0)),
        ("1.0", Ok(1)),
        ("1E+2", Ok(100)),
        ("-1200e-2", Ok(-12)),
        ("0.00000000000000000000012e23", Ok(12)),
        ("1000000000000000000000000e-24", Ok(1)),
        ("1e000000000000000000000001", Ok(10)),
        ("9.007199254740991e15", Ok(9_007_199_254_740_991)),
        ("-9007199254740991.000", Ok(-9_007_199_254_740_991)),
        ("0.5", Err(Fraction)),
        ("120e-2", Err(Fraction)),
        ("1.0000000000000000001", Err(Fraction)),
        ("9007199254740991.4", Err(Fraction)),
        ("1e-400", Err(Fraction)),
        ("1.5e-99999999999999999999999", Err(Fraction)),
        ("-9007199254740992", Err(UnsafeInteger)),
        ("1e16", Err(UnsafeInteger)),
        ("18446744073709551617", Err(UnsafeInteger)),
        ("10e99999999999999999999999", Err(UnsafeInteger)),
    ];
    for (text, expected) in cases {
        assert_eq!(outcome(text), expected.map(Value::from), "{text}");
    }
}

#[test]
fn malformed_documents_are_rejected() {
    let numbers = ["01", "-", "+1", "1.", ".5", "1e", "1e+-1", "0x1", "Infinity"];
    let strings = ["\"a", "\"\t\"", r#""\x""#, r#""\u+123""#, r#""\é""#, "'a'"];
    let arrays = ["[", "[,]", "[1 2]", "[1,]", "[1}", "[] []", "[\u{c}]"];
    let objects = ["{", "{,}", "{a:1}", r#"{"a"}"#, r#"{"a":}"#, r#"{"a":1,}"#];
    let others = [" ", "tru", "nulll", "// c\n1", "\u{feff}\u{feff}1", "1\0"];
    for text in [&numbers[..], &strings, &arrays, &objects, &others].concat() {
        assert!(outcome(text).is_err(), "{text:?}");
    }
}

#[test]
fn surrogates_must_pair_up() {
    assert_eq!(outcome(r#""\uD83D\ude00""#), Ok(json!("😀")));
    for text in [r"\ud83d", r"\ude00", r"\ud83d\u0041", r"\ude00\ud83d"] {
        let quoted = format!("\"{text}\"");
        assert_eq!(outcome(&quoted), Err(ErrorKind::LoneSurrogate), "{text}");
    }
}

#[test]
fn a_byte_order_mark_and_crlf_read_like_a_clean_file() {
    assert_eq!(outcome("\u{feff}{\r\n\"a\": 1}\r\n"), Ok(json!({"a": 1})));
}

#[test]
fn limits_are_exact() {
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    assert!(outcome(&nested(MAX_DEPTH)).is_ok());
    assert_eq!(outcome(&nested(MAX_DEPTH + 1)), Err(ErrorKind::TooDeep));
    assert_eq!(outcome(&"{\"a\":".repeat(99_999)), Err(ErrorKind::TooDeep));

    let oversized = vec![0; MAX_DOCUMENT_BYTES + 1];
    assert_eq!(parse(&oversized).unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn a_duplicate_is_found_among_many_keys() {
    let members: String = (0..100_000).map(|n| format!("\"{n}\":0,")).collect();
    let text = format!("{{{members}\"0\":0}}");
    assert_eq!(outcome(&text), Err(ErrorKind::DuplicateKey));
}

#[test]
fn errors_name_the_place_and_the_expectation() {
    let cases: &[(&[u8], &str)] = &[
        (b"{\"a\": [0, 1,\r\n  2.5]}", "line 2, column 3, at `$.a[2]`: fraction, expected an integer"),
        (br#"{"a":1,"\u0061":2}"#, "line 1, column 8, at `$.a`: duplicate key, expected each key once"),
        (
            br#"{"\u001b[2J\n\u202e": x}"#,
            r#"line 1, column 23, at `$["\u{1b}[2J\n\u{202e}"]`: unexpected character, expected a value"#,
        ),
        ("[\"é hunter2".as_bytes(), "line 1, column 12, at `$[0]`: unexpected end of input, expected a closing `\"`"),
        (b"{\"a\":\"caf\xe9\"}", "line 1, column 10, at `$.a`: invalid byte, expected utf-8"),
        (b"\xff\xfe{\0}\0", "line 1, column 1, at `$`: invalid byte, expected utf-8"),
    ];
    for (input, message) in cases {
        assert_eq!(parse(input).unwrap_err().to_string(), *message);
    }
}

#[test]
fn errors_stay_short() {
    let long_key = format!("{{\"{}\":x}}", "é".repeat(10_000));
    for text in [long_key, "[".repeat(200)] {
        assert!(parse(text.as_bytes()).unwrap_err().to_string().len() < 250);
    }
}
