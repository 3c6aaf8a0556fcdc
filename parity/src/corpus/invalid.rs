//! Invalid documents, each with exactly one error.

use super::Random;
use super::documents::{self, MAX_DEPTH, MAX_INTEGER};

pub fn number(rng: &mut Random) -> String {
    let number = match rng.number(0..=3) {
        0 => format!("{}.{}", rng.number(0..=999), rng.number(1..=999)),
        1 => {
            let excess = rng.pick([1, 2, MAX_INTEGER, (1 << 63) - MAX_INTEGER, u64::MAX - MAX_INTEGER]);
            documents::spell_integer(rng, MAX_INTEGER + excess)
        }
        // A double rounds each of these to a whole number, or to infinity.
        2 => rng
            .pick(["1.0000000000000000001", "9007199254740990.5", "1e-400", "1e400", "1e99999999999999999999"])
            .to_owned(),
        _ => {
            rng.pick(["NaN", "Infinity", "-Infinity", "01", "-", "+1", "1.", ".5", "1e", "0x10", "1_0", "١"]).to_owned()
        }
    };
    among_valid(rng, &number)
}

pub fn string(rng: &mut Random) -> String {
    let (high, low) = (rng.number(0xd800..=0xdbff), rng.number(0xdc00..=0xdfff));
    let fault = match rng.number(0..=5) {
        0 => format!("\\u{high:x}"),
        1 => format!("\\u{low:x}"),
        2 => format!("\\u{low:x}\\u{high:x}"),
        3 => format!("\\u{high:x}{}", rng.pick(["\\u0041", "\\n", "\u{1f600}", "\\ud83d\\ude00"])),
        4 => char::from(rng.number(0..=0x1f) as u8).to_string(),
        _ => rng.pick(["\\x41", "\\'", "\\0", "\\u12", "\\u+123", "\\u{41}", "\\U00000041"]).to_owned(),
    };
    let value = if rng.one_in(2) { format!("\"a{fault}z\"") } else { format!("{{\"{fault}\":0}}") };
    among_valid(rng, &value)
}

pub fn encoding(rng: &mut Random) -> Vec<u8> {
    if rng.one_in(6) {
        return format!("\u{feff}{}", documents::any(rng)).encode_utf16().flat_map(u16::to_le_bytes).collect();
    }
    let fault: &[u8] = rng.pick([
        b"\x80",
        b"\xe9",
        b"\xc0\xaf",
        b"\xe2\x82",
        b"\xed\xa0\x80",
        b"\xed\xa0\xbd\xed\xb8\x80",
        b"\xf4\x90\x80\x80",
    ]);
    [b"[", documents::any(rng).as_bytes(), b",\"", fault, b"\"]"].concat()
}

/// The two keys may be spelled differently, and their values may be equal.
pub fn duplicate_key(rng: &mut Random) -> String {
    let key = rng.text(0..=3);
    let (first, second) = (documents::quoted(rng, &key), documents::quoted(rng, &key));
    let object = format!("{{{first}:0,\"between\":0,{second}:{}}}", rng.number(0..=1));
    among_valid(rng, &object)
}

pub fn syntax(rng: &mut Random) -> String {
    let (before, after) = rng.pick([
        ("[", ",]"),
        ("[,", "]"),
        ("[", ""),
        ("[", "}"),
        ("[1 ", "]"),
        ("{\"a\":", ",}"),
        ("{\"a\" ", "}"),
        ("{a:", "}"),
        ("{'a':", "}"),
        ("[True,", "]"),
        ("/**/", ""),
        ("", " null"),
        ("", "\0"),
        ("", "\u{1a}"),
        ("\u{c}", ""),
        ("\u{a0}", ""),
        ("\u{feff}\u{feff}", ""),
        (" \u{feff}", ""),
        ("", "\u{feff}"),
    ]);
    format!("{before}{}{after}", documents::any(rng))
}

pub fn too_deep(rng: &mut Random) -> String {
    let depth = rng.pick([MAX_DEPTH + 1, MAX_DEPTH + 1, MAX_DEPTH + 2, 3000]);
    documents::nested(rng, depth)
}

fn among_valid(rng: &mut Random, fault: &str) -> String {
    match rng.number(0..=2) {
        0 => fault.to_owned(),
        1 => format!("[{},{fault}]", documents::any(rng)),
        _ => format!("{{\"b\":{fault},\"a\":{}}}", documents::any(rng)),
    }
}
