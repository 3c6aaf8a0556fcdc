//! The strict reader agrees with `serde_json`, and the canonical form is a fixed point.

#![no_main]

use saf_canon::{ErrorKind, Value, canonicalize, canonicalize_text, digest, parse, sha256_hex, strip_bom};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let lenient = serde_json::from_slice::<Value>(strip_bom(bytes));
    assert_eq!(canonicalize_text(bytes).ok(), parse(bytes).and_then(|value| canonicalize(&value)).ok());
    match parse(bytes) {
        Ok(value) => {
            let form = canonicalize(&value).unwrap();
            let again = parse(form.as_bytes()).unwrap();
            assert_eq!(again, value);
            assert_eq!(canonicalize(&again).unwrap(), form);
            assert_eq!(digest(&value).unwrap(), sha256_hex(form.as_bytes()));
            match lenient {
                Ok(lenient) => assert_eq!(canonicalize(&lenient).unwrap(), form),
                // serde_json allows one level fewer.
                Err(error) => assert!(error.to_string().starts_with("recursion limit"), "{error}"),
            }
        }
        Err(error) => {
            use ErrorKind::{InvalidUtf8, LoneSurrogate, UnexpectedCharacter, UnexpectedEnd};
            let is_syntax =
                matches!(error.kind(), UnexpectedCharacter(_) | UnexpectedEnd(_) | InvalidUtf8 | LoneSurrogate);
            assert!(!is_syntax || lenient.is_err(), "valid JSON was refused: {error}");
            assert!(error.position().unwrap().line <= bytes.split(|&byte| byte == b'\n').count());
            assert!(!error.to_string().contains(['\n', '\u{1b}']), "{error:?}");
        }
    }
});
